package compare

import "slices"

// The report shows this many examples of each deliberate difference, each of another table, and of each kind of unexplained one in a table.
const maxExamples, maxFindings = 3, 50

// kind is a way in which the two sides differ without a known reason.
type kind string

const (
	changed   kind = "the records differ"
	missing   kind = "only Millrace has this record"
	unwritten kind = "only Millrace has this record, and Java has written nothing since. It may be behind; --wait gives it longer"
	extra     kind = "only Java has this record"
	surplus   kind = "Java has this record more often than Millrace, with no sign of a restart"
	reordered kind = "the records of this key are in another order"
	misplaced kind = "Millrace would put this record in another partition"
)

// finding is a difference to show. Either record may be nil.
type finding struct {
	kind       kind
	table      string
	ours, java *entry
	fields     []fieldDiff
}

type tableCounts struct{ same, deliberate, unexplained int64 }

// deliberateCount is how often one deliberate difference was seen.
type deliberateCount struct {
	records  int64
	examples []finding
}

// tally is the outcome of a comparison.
type tally struct {
	tables      map[string]*tableCounts
	deliberate  map[string]*deliberateCount
	unexplained []finding
	// These count the records that were not compared.
	repeated, fromSnapshot, ofOtherServer, oursAhead int64
	// tableOfTopic has "" for a topic that several tables share.
	tableOfTopic map[string]string
}

func newTally() *tally {
	return &tally{tables: map[string]*tableCounts{}, deliberate: map[string]*deliberateCount{}, tableOfTopic: map[string]string{}}
}

func (t *tally) table(name string) *tableCounts {
	if t.tables[name] == nil {
		t.tables[name] = &tableCounts{}
	}
	return t.tables[name]
}

func (t *tally) noteTable(topic, table string) {
	if known, seen := t.tableOfTopic[topic]; seen && known != table {
		table = ""
	}
	t.tableOfTopic[topic] = table
}

// topicRow names the row of the records that belong to no one table.
func topicRow(topic string) string { return "topic " + topic }

func (t *tally) wantsExample(id, table string) bool {
	count := t.deliberate[id]
	return count == nil || len(count.examples) < maxExamples && !slices.ContainsFunc(count.examples, func(f finding) bool { return f.table == table })
}

func (t *tally) addDeliberate(ours, java *entry) {
	t.table(ours.table).deliberate++
	for _, r := range ours.prediction.reasons {
		if t.deliberate[r.id] == nil {
			t.deliberate[r.id] = &deliberateCount{}
		}
		count := t.deliberate[r.id]
		count.records++
		if r.fields != nil && t.wantsExample(r.id, ours.table) {
			count.examples = append(count.examples, finding{table: ours.table, ours: ours, java: java, fields: r.fields})
		}
	}
}

func (t *tally) addUnexplained(f finding) {
	switch {
	case f.ours != nil:
		f.table = f.ours.table
	case t.tableOfTopic[f.java.partition.Topic] != "":
		f.table = t.tableOfTopic[f.java.partition.Topic]
	default:
		f.table = topicRow(f.java.partition.Topic)
	}
	t.table(f.table).unexplained++
	alike := 0
	for _, shown := range t.unexplained {
		if shown.table == f.table && shown.kind == f.kind {
			alike++
		}
	}
	if alike < maxExamples && len(t.unexplained) < maxFindings {
		t.unexplained = append(t.unexplained, f)
	}
}

func (t *tally) total() (sum tableCounts) {
	for _, counts := range t.tables {
		sum.same += counts.same
		sum.deliberate += counts.deliberate
		sum.unexplained += counts.unexplained
	}
	return sum
}
