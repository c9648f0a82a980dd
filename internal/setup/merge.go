package setup

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/millrace-cdc/millrace/internal/consoleapi"
)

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
	for _, s := range m.mergeNumbered(shards, level{
		noun: "databases", name: func(s *shard) name { return s.database }, parent: func(*shard) string { return "" }, objection: fewTwins,
		wasMerged: func(s *shard) bool { return s.earlier.mergedDatabase },
		wasApart:  func(s *shard) bool { return !s.earlier.mergedDatabase && !s.earlier.apart }, // The router of a table that stays apart comes first.
	}) {
		s.mergedDatabase = true
	}
	for _, s := range m.mergeNumbered(shards, level{
		noun: "tables", name: func(s *shard) name { return s.table }, parent: func(s *shard) string { return s.logicalDatabase().text + "." }, objection: difference,
		wasMerged: func(s *shard) bool { return s.earlier.mergedTable },
		wasApart:  func(s *shard) bool { return !s.earlier.mergedTable },
	}) {
		s.mergedTable = true
	}
	for _, group := range groupBy(shards, (*shard).logicalTopic) {
		isDecided := slices.ContainsFunc(group, func(s *shard) bool { return s.mergedTable })
		if isDecided || m.mergeNamesakes(group) {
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

// mergeNamesakes reports whether the tables with one name, in several databases or on several servers, merge.
func (m *merger) mergeNamesakes(group []*shard) bool {
	subject := group[0].logicalName()
	members := fmt.Sprintf("The %d tables named %s", len(group), subject)
	wereApart := ownTable(group, func(s *shard) bool { return s.earlier.apart })
	if len(group) == 1 {
		return wereApart == "" || m.merge.match(subject)
	}
	objection := difference(group)
	hadOneTable := wereApart == "" && len(groupBy(group, func(s *shard) string { return s.earlier.table })) == 1
	if hadOneTable && objection != "" && !m.isOverruled(subject) {
		m.noteMerge(subject, members+" stay merged, although "+objection+".")
		return true
	}
	return m.decide(subject, members, cmp.Or(objection, wereApart))
}

func (m *merger) isOverruled(subject string) bool {
	return m.merge.match(subject) || m.separate.match(subject)
}

func (m *merger) noteMerge(subject, text string) {
	m.merged.add(finding{Severity: consoleapi.SetupNote, Field: "separate", Value: subject, Text: text})
}

// decide reports whether some databases or tables merge under a name. objection is the reason against that, or "".
func (m *merger) decide(subject, members, objection string) bool {
	merge, separate := m.merge.match(subject), m.separate.match(subject)
	if objection != "" && !merge && !separate {
		m.keptApart.add(finding{Severity: consoleapi.SetupNote, Field: "merge", Value: subject, Text: members + " stay apart, because " + objection + "."})
	}
	return !separate && (merge || objection == "")
}

// level is what differs between numbered databases and numbered tables.
type level struct {
	noun string
	// name is the shard's name at this level, and parent is what goes before it in a message.
	name   func(*shard) name
	parent func(*shard) string
	// objection is the reason against merging some shards, or "".
	objection func([]*shard) string
	// wasMerged and wasApart say what the earlier configs do at this level.
	wasMerged, wasApart func(*shard) bool
}

func (l level) text(s *shard) string { return l.parent(s) + l.name(s).text }

func (l level) stem(s *shard) string { return l.parent(s) + l.name(s).stem().text }

func (l level) list(shards []*shard) string {
	return "The " + l.noun + " " + Some(texts(shards, l.text))
}

// mergeNumbered returns the shards whose name at a level loses its number.
func (m *merger) mergeNumbered(shards []*shard, l level) (merged []*shard) {
	existing := texts(shards, l.text)
	for _, family := range groupBy(shards, func(s *shard) string { return when(l.name(s).number != "", l.stem(s)) }) {
		stem := l.stem(family[0])
		forms := groupBy(family, func(s *shard) string { return l.name(s).numberRegex() })
		kept := slices.Concat(slices.DeleteFunc(slices.Clone(forms), func(form []*shard) bool { return !slices.ContainsFunc(form, l.wasMerged) })...)
		if len(kept) > 0 && !m.isOverruled(stem) {
			objection := cmp.Or(namesake(existing, stem), l.objection(kept))
			m.noteMerge(stem, l.list(kept)+" stay merged as "+stem+when(objection != "", ", although "+objection)+".")
			merged = append(merged, kept...)
			continue
		}
		if len(texts(family, l.text)) == 1 {
			continue
		}
		slices.SortStableFunc(forms, func(a, b []*shard) int { return len(texts(b, l.text)) - len(texts(a, l.text)) })
		members, others := forms[0], slices.Concat(forms[1:]...)
		if len(others) > 0 && m.decide(stem, l.list(others), "they are numbered unlike "+l.text(members[0])+", so they may be copies") {
			members = family
		}
		if len(texts(members, l.text)) == 1 || !m.decide(stem, l.list(members), cmp.Or(namesake(existing, stem), l.objection(members), ownTable(members, l.wasApart))) {
			continue
		}
		m.noteMerge(stem, l.list(members)+" merge as "+stem+", and so will later ones that are numbered alike.")
		merged = append(merged, members...)
	}
	return merged
}

// namesake objects to a merge if the name without a number is among the sorted names that exist.
func namesake(existing []string, stem string) string {
	_, exists := slices.BinarySearch(existing, stem)
	return when(exists, stem+" exists too, so they may be copies of it")
}

// fewTwins objects to merging databases unless at least half of the tables have one like them in another database.
// Unrelated databases may share a few, such as the table of a migration tool.
func fewTwins(family []*shard) string {
	twins := 0
	for _, alike := range groupBy(family, func(s *shard) string { return s.table.stem().topic + " " + s.shape }) {
		if len(texts(alike, func(s *shard) string { return s.database.text })) > 1 {
			twins += len(alike)
		}
	}
	return when(2*twins < len(family), "most of their tables differ")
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
