package setup

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/setup/survey"
)

// shard is one MySQL table, and what has been decided about it.
type shard struct {
	definition *survey.Table
	// server is the source's label, or "" if the pipeline has only one.
	server          string
	database, table name
	// shape is the same for tables with the same columns and key.
	shape string
	// mergedDatabase and mergedTable mean that the name loses its number.
	mergedDatabase, mergedTable bool
	// apart means that the table stays apart from those with the same name in other databases or on other servers.
	apart bool
}

func newShard(server string, t *survey.Table) *shard {
	parts := append(strings.Split(t.Topic, "."), "", "") // A topic that is cut short may lack its last part.
	return &shard{
		definition: t, server: server, database: newName(t.Database, parts[1]), table: newName(t.Name, parts[2]),
		shape: fmt.Sprintf("%q %q", slices.Sorted(slices.Values(t.Columns)), t.Key),
	}
}

func (s *shard) String() string {
	return s.database.text + "." + s.table.text + when(s.server != "", " on "+s.server)
}

func (s *shard) logicalDatabase() name {
	if s.mergedDatabase {
		return s.database.stem()
	}
	return s.database
}

func (s *shard) logicalTable() name {
	if s.mergedTable {
		return s.table.stem()
	}
	return s.table
}

func (s *shard) logicalName() string { return s.logicalDatabase().text + "." + s.logicalTable().text }

func (s *shard) logicalTopic() string {
	return s.logicalDatabase().topic + "." + s.logicalTable().topic
}

// groupBy returns the groups in the order of their keys. It leaves out the shards whose key is empty.
func groupBy(shards []*shard, key func(*shard) string) (groups [][]*shard) {
	byKey := map[string][]*shard{}
	for _, s := range shards {
		k := key(s)
		byKey[k] = append(byKey[k], s)
	}
	delete(byKey, "")
	for _, k := range slices.Sorted(maps.Keys(byKey)) {
		groups = append(groups, byKey[k])
	}
	return groups
}

// texts returns the distinct texts of some shards, in order.
func texts(shards []*shard, text func(*shard) string) []string {
	all := make([]string, len(shards))
	for i, s := range shards {
		all[i] = text(s)
	}
	return distinct(all)
}

func databaseText(s *shard) string { return s.database.text }

// merger decides which tables are shards of one table.
type merger struct {
	merge, separate overrules
	// merged and keptApart are the notes on its decisions.
	merged, keptApart findings
}

// overrules are the user's own decisions. Each has a flag for whether it has met a case.
type overrules struct {
	names    []string
	matchers []*regexp.Regexp
	used     []bool
}

func newOverrules(names []string) overrules {
	o := overrules{names: names, used: make([]bool, len(names))}
	for _, regex := range wildcards(names) {
		o.matchers = append(o.matchers, matcher(regex))
	}
	return o
}

func (o *overrules) match(subject string) (found bool) {
	for i, m := range o.matchers {
		if m.MatchString(subject) {
			o.used[i], found = true, true
		}
	}
	return found
}

func (o *overrules) reportUnused(field string, f *findings) {
	for i, text := range o.names {
		if !o.used[i] {
			f.problem(field, fmt.Sprintf("%q is not the name of any shards. Write it without their numbers, as DATABASE or DATABASE.TABLE.", text))
		}
	}
}

// findShards marks the databases and tables that merge, and those that stay apart.
func findShards(shards []*shard, request *consoleapi.SetupRequest, f *findings) {
	m := merger{merge: newOverrules(request.Merge), separate: newOverrules(request.Separate)}
	m.mergeDatabases(shards)
	m.mergeTables(shards)
	for _, group := range groupBy(shards, (*shard).logicalTopic) {
		isDecided := slices.ContainsFunc(group, func(s *shard) bool { return s.mergedTable })
		if len(group) == 1 || isDecided || m.decide(group[0].logicalName(), fmt.Sprintf("The %d tables named %s", len(group), group[0].logicalName()), difference(group)) {
			continue
		}
		for _, s := range group {
			s.apart = true
		}
	}
	m.merge.reportUnused("merge", f)
	m.separate.reportUnused("separate", f)
	f.addSome(m.merged, "sets of numbered databases or tables merge")
	f.addSome(m.keptApart, "sets of databases or tables with similar names stay apart")
}

// decide reports whether some databases or tables merge under a name. objection is the reason against that, or "".
func (m *merger) decide(subject, members, objection string) bool {
	merge, separate := m.merge.match(subject), m.separate.match(subject)
	if objection != "" && !merge && !separate {
		m.keptApart.add(finding{Severity: consoleapi.SetupNote, Field: "merge", Value: subject, Text: members + " stay apart, because " + objection + "."})
	}
	return !separate && (merge || objection == "")
}

func (m *merger) noteMerged(subject, members string) {
	m.merged.add(finding{
		Severity: consoleapi.SetupNote, Field: "separate", Value: subject,
		Text: members + " merge as " + subject + ", and so will later ones that are numbered alike.",
	})
}

func (m *merger) mergeDatabases(shards []*shard) {
	existing := texts(shards, databaseText)
	for _, family := range groupBy(shards, func(s *shard) string { return when(s.database.number != "", s.database.stem().topic) }) {
		names, stem := texts(family, databaseText), family[0].database.stem().text
		if len(names) == 1 {
			continue
		}
		objection := namesake(existing, stem)
		if objection == "" && !mostHaveTwins(family) {
			objection = "most of their tables differ"
		}
		members := "The databases " + Some(names)
		if !m.decide(stem, members, objection) {
			continue
		}
		m.noteMerged(stem, members)
		for _, s := range family {
			s.mergedDatabase = true
		}
	}
}

func (m *merger) mergeTables(shards []*shard) {
	existing := texts(shards, (*shard).logicalName)
	for _, family := range groupBy(shards, func(s *shard) string {
		return when(s.table.number != "", s.logicalDatabase().topic+"."+s.table.stem().topic)
	}) {
		names, stem := texts(family, (*shard).logicalName), family[0].logicalDatabase().text+"."+family[0].table.stem().text
		if len(names) == 1 {
			continue
		}
		objection := namesake(existing, stem)
		if objection == "" {
			objection = difference(family)
		}
		members := "The tables " + Some(names)
		if !m.decide(stem, members, objection) {
			continue
		}
		m.noteMerged(stem, members)
		for _, s := range family {
			s.mergedTable = true
		}
	}
}

// namesake objects to a merge if the name without a number is among the sorted names that exist.
func namesake(existing []string, stem string) string {
	_, exists := slices.BinarySearch(existing, stem)
	return when(exists, stem+" exists too, so they may be copies of it")
}

// mostHaveTwins reports whether at least half of the tables have one like them in another database.
// Unrelated databases may share a few, such as the table of a migration tool.
func mostHaveTwins(family []*shard) bool {
	twins := 0
	for _, alike := range groupBy(family, func(s *shard) string { return s.table.stem().topic + " " + s.shape }) {
		if len(texts(alike, databaseText)) > 1 {
			twins += len(alike)
		}
	}
	return 2*twins >= len(family)
}

// difference names the first way in which some tables differ, or is "".
func difference(shards []*shard) string {
	a := shards[0]
	other := slices.IndexFunc(shards, func(s *shard) bool { return s.shape != a.shape })
	if other < 0 {
		return ""
	}
	b := shards[other]
	for _, pair := range [][2]*shard{{b, a}, {a, b}} {
		for _, column := range pair[0].definition.Columns {
			if !slices.Contains(pair[1].definition.Columns, column) {
				return fmt.Sprintf("%s has the column %q and %s does not", pair[0], column, pair[1])
			}
		}
	}
	return fmt.Sprintf("%s and %s have different keys", a, b)
}
