package setup

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/java/javaregex"
	"github.com/millrace-cdc/millrace/internal/table/sqlgen"
)

// placement is what the pipeline's earlier configs do with a MySQL table. It is zero if they do not capture the table.
// A plan keeps to it, because a warehouse table that loses its shards stays behind with old rows, and looks healthy.
type placement struct {
	table                              string
	mergedDatabase, mergedTable, apart bool
}

// compiledRouter is a [router] that can be run.
type compiledRouter struct {
	alias       string
	regex       *javaregex.Regex
	replacement javaregex.Replacement
}

// compileRouters leaves out a sink's other transforms, and any router that the worker would refuse.
func compileRouters(sink connect.Props) (routers []compiledRouter) {
	for alias := range strings.SplitSeq(sink.Get("transforms"), ",") {
		alias = strings.TrimSpace(alias)
		regex, err := javaregex.CompileRegex(sink.Get("transforms." + alias + ".regex"))
		if err != nil {
			continue
		}
		replacement, err := javaregex.ParseReplacement(regex, sink.Get("transforms."+alias+".replacement"))
		if err == nil {
			routers = append(routers, compiledRouter{alias, regex, replacement})
		}
	}
	return routers
}

func place(routers []compiledRouter, topic string) (p placement) {
	for _, r := range routers {
		if matches, _ := r.regex.Matches(topic); !matches { // A regex that times out fails the sink too.
			continue
		}
		topic, _ = r.regex.ReplaceFirst(topic, r.replacement)
		p.apart = p.apart || r.alias == apartAlias
		p.mergedDatabase = p.mergedDatabase || strings.HasPrefix(r.alias, databasesAlias)
		p.mergedTable = p.mergedTable || strings.HasPrefix(r.alias, tablesAlias)
	}
	p.table = sqlgen.PlainName(topic)
	return p
}

// passesLists returns a test of a name against a source's include and exclude lists for a database or a table.
func passesLists(source connect.Props, kind string) func(name string) bool {
	inList := func(key string, ifEmpty bool) func(string) bool {
		alternatives := strings.NewReplacer(`\,`, ",", ", ", "|", ",", "|").Replace(source.Get(key))
		regex, err := javaregex.CompileRegex("(?i)" + alternatives)
		return func(name string) bool {
			if alternatives == "" || err != nil {
				return ifEmpty
			}
			matches, _ := regex.Matches(name)
			return matches
		}
	}
	included, excluded := inList(kind+".include.list", true), inList(kind+".exclude.list", false)
	return func(name string) bool { return included(name) && !excluded(name) }
}

// recall gives the shards of one server their earlier placements.
func (p *Pipeline) recall(server int, shards []*shard) {
	source, sink := p.request.Earlier[p.sources[server].name], p.request.Earlier[p.sinkName()]
	if source == nil || sink == nil {
		return
	}
	routers, hasDatabase, hasTable := compileRouters(sink), passesLists(source, "database"), passesLists(source, "table")
	for _, s := range shards {
		if hasDatabase(s.database.text) && hasTable(s.database.text+"."+s.table.text) {
			s.earlier = place(routers, s.definition.Topic)
		}
	}
}

// ownTable objects to a merge if the earlier configs have kept one of the shards apart.
func ownTable(shards []*shard, wasApart func(*shard) bool) string {
	i := slices.IndexFunc(shards, func(s *shard) bool { return s.earlier.table != "" && wasApart(s) })
	if i < 0 {
		return ""
	}
	return fmt.Sprintf("the pipeline already has the table %s for %s", shards[i].earlier.table, shards[i])
}

// checkMoves names the warehouse's tables that lose a shard to another table.
func checkMoves(shards []*shard, f *findings) {
	moves := texts(shards, func(s *shard) string {
		return when(s.earlier.table != "" && s.earlier.table != s.landsIn, s.earlier.table+" to "+s.landsIn)
	})
	moves = slices.DeleteFunc(moves, func(move string) bool { return move == "" })
	if len(moves) > 0 {
		f.add(finding{Severity: consoleapi.SetupWarning, Text: "Shards move to another table: from " + Some(moves) + ". If the pipeline has run, " +
			"the old tables get no more changes of those shards. Change your queries, and drop each table that has no shard left."})
	}
}
