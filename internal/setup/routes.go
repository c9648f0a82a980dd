package setup

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/table/sqlgen"
)

// router is one RegexRouter of the sink. Together they turn PREFIX.DATABASE.TABLE into the name of a warehouse table.
// Shards merge there and not in the source, so each keeps its own topic, and equal keys never meet.
type router struct{ alias, regex, replacement string }

// A router's alias begins with one of these if it decides about shards.
const apartAlias, databasesAlias, tablesAlias = "apart", "databases", "tables"

func (p *Pipeline) labelRegex() string {
	labels := make([]string, len(p.sources))
	for i, s := range p.sources {
		labels[i] = s.label
	}
	return anyOf(labels)
}

// prefixRegex matches the topic.prefix of each source.
func (p *Pipeline) prefixRegex() string { return p.request.Name + "-" + p.labelRegex() }

// routers lists the stems of the shards and not their numbers, so a later shard joins, and a later look-alike does not.
// The first router takes the prefix off the topics that stay apart, which keeps the others from matching them.
func (p *Pipeline) routers(shards []*shard) (routers []router) {
	prefix := p.prefixRegex()
	if apart := slices.DeleteFunc(slices.Clone(shards), func(s *shard) bool { return !s.apart }); len(apart) > 0 {
		tables := tablesRegex(apart, func(s *shard) string {
			return s.logicalDatabase().topic + when(s.mergedDatabase, s.database.numberRegex())
		})
		regex := p.request.Name + "-(" + p.labelRegex() + `\.` + tables + ")$"
		if len(p.sources) == 1 {
			regex = prefix + `\.(` + tables + ")$"
		}
		routers = append(routers, router{apartAlias, regex, "$1"})
	}
	for i, group := range byNumberForm(shards, func(s *shard) string { return when(s.mergedDatabase, s.database.numberRegex()) }) {
		stems := anyOf(texts(group, logicalDatabaseTopic))
		routers = append(routers, router{alias(databasesAlias, i), "(" + prefix + `\.` + stems + ")" + group[0].database.numberRegex() + `(\..+)`, "$1$2"})
	}
	for i, group := range byNumberForm(shards, func(s *shard) string { return when(s.mergedTable, s.table.numberRegex()) }) {
		stems := tablesRegex(group, logicalDatabaseTopic)
		routers = append(routers, router{alias(tablesAlias, i), "(" + prefix + `\.` + stems + ")" + group[0].table.numberRegex() + "$", "$1"})
	}
	return append(routers, router{"name", prefix + `\.(?:` + regexp.QuoteMeta(p.request.Namespace) + `\.(?!_))?(.+)`, "$1"})
}

func logicalDatabaseTopic(s *shard) string { return s.logicalDatabase().topic }

func alias(kind string, i int) string { return kind + when(i > 0, fmt.Sprint(i+1)) }

// byNumberForm puts bare digits first. Otherwise their router could take the 1 off db1, which another has made of db1_0.
func byNumberForm(shards []*shard, form func(*shard) string) [][]*shard {
	return groupBy(shards, func(s *shard) string { return when(strings.HasPrefix(form(s), "["), " ") + form(s) })
}

// tablesRegex matches the logical names of some shards' tables, each after the regex of its database.
func tablesRegex(shards []*shard, database func(*shard) string) string {
	var alternatives []string
	for _, group := range groupBy(shards, database) {
		alternatives = append(alternatives, database(group[0])+`\.`+anyOf(texts(group, func(s *shard) string { return s.logicalTable().topic })))
	}
	return anyOf(alternatives)
}

// routed returns the topic that the routers give a shard.
func (p *Pipeline) routed(s *shard) string {
	if s.apart {
		return when(s.server != "", s.server+".") + s.database.topic + "." + s.table.topic
	}
	// Hadoop skips a directory whose name starts with an underscore.
	if s.logicalDatabase().topic == p.request.Namespace && !strings.HasPrefix(s.table.topic, "_") {
		return s.logicalTable().topic
	}
	return s.logicalTopic()
}

// nameTables lists the warehouse's tables, merged ones first. SQL ignores letter case and takes no dots, so two topics may
// want one name. The second then gets a number, from a router of its own.
func (p *Pipeline) nameTables(shards []*shard, f *findings) (tables []consoleapi.SetupTable, routers []router) {
	groups, wanted := groupBy(shards, p.routed), map[string]bool{}
	for _, group := range groups {
		wanted[sqlgen.PlainName(p.routed(group[0]))] = true
	}
	var renamed findings
	given := map[string]bool{}
	for _, group := range slices.Backward(groups) { // Lower case sorts last, and keeps its name.
		topic := p.routed(group[0])
		plain := sqlgen.PlainName(topic)
		free := plain
		for n := 2; given[free] || free != plain && wanted[free]; n++ {
			free = fmt.Sprint(plain, "_", n)
		}
		given[free] = true
		for _, s := range group {
			s.landsIn = free
		}
		if free != plain {
			routers = append(routers, router{alias("rename", len(routers)), regexp.QuoteMeta(topic), free})
			renamed.note("", fmt.Sprintf("%s becomes %s, because another table has the name %s.", group[0], free, plain))
		}
		tables = append(tables, consoleapi.SetupTable{Name: free, Shards: len(group), First: group[0].String(), Last: group[len(group)-1].String()})
	}
	f.addSome(renamed, "tables get a number for that reason")
	slices.SortFunc(tables, func(a, b consoleapi.SetupTable) int {
		return cmp.Or(b.Shards-a.Shards, strings.Compare(a.Name, b.Name))
	})
	return tables, routers
}
