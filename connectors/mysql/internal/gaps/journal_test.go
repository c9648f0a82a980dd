package gaps

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connect/connecttest"
)

var items = connect.TableName{Database: "shop", Table: "items"}

type fataler interface{ Fatal(...any) }

func check(t fataler, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

func newLog(t fataler) connect.Log {
	log, err := connecttest.NewEnv().Logs.OpenLog(context.Background(), connect.LogConfig{})
	check(t, err)
	return log
}

func entriesOf(t fataler, log connect.Log) (values [][]byte) {
	_, err := log.Read(context.Background(), 0, func(r connect.LogRecord) error {
		values = append(values, r.Value)
		return nil
	})
	check(t, err)
	return values
}

func readerOf(t fataler, log connect.Log) *connect.Gaps {
	g, err := NewJournal(log, "east").Gaps(context.Background())
	check(t, err)
	return g
}

// at returns a record of the table items. Position 0 stands for no place.
func at(kind Kind, pos int) Record {
	r := Record{Kind: kind, Tables: []connect.TableName{items}, Cause: fmt.Sprint(kind, pos)}
	if pos > 0 {
		r.At = Place{Order: fmt.Sprintf("%03d", pos), File: "binlog.000001", Pos: int64(pos)}
	}
	return r
}

func cascadeAt(pos int) Record {
	r := at(Stale, pos)
	r.Recurs = true
	return r
}

func loss(id string) Record {
	return Record{Kind: Lost, Tables: []connect.TableName{items}, Sink: "lake", LossID: id, Cause: "loss-" + id}
}

func describe(g connect.TableGaps) string {
	text := g.Emptied.Order + "/" + g.Reloaded.Order
	for _, gap := range g.Stale {
		text += " " + gap.Cause
	}
	if g.MendRequested {
		text += " requested"
	}
	return strings.TrimSpace(text + " " + g.MendRefused)
}

func TestStateAfterRecords(t *testing.T) {
	request, refusal := at(MendRequested, 0), at(MendRefused, 0)
	all := Record{Kind: Stale, All: true, Cause: "all"}
	for name, c := range map[string]struct {
		records []Record
		want    string
		entries int
	}{
		"a floor only rises":               {[]Record{at(Emptied, 5), at(Emptied, 3), at(Emptied, 5)}, "005/", 1},
		"a floor covers what is below":     {[]Record{at(Stale, 3), at(Skipped, 0), request, at(Emptied, 5), at(Stale, 4)}, "005/", 4},
		"a gap at the floor stays":         {[]Record{at(Emptied, 5), at(Stale, 5)}, "005/ stale5", 2},
		"a gap is read again":              {[]Record{at(Stale, 3), at(Stale, 4), at(Stale, 3), at(Stale, 4)}, "/ stale3 stale4", 2},
		"a reload covers what is below":    {[]Record{at(Stale, 3), request, refusal, at(ReloadBegan, 5), at(Reloaded, 5)}, "/005", 5},
		"a reload must have begun":         {[]Record{at(Stale, 3), at(ReloadBegan, 4), at(Reloaded, 5)}, "/ stale3", 2},
		"a skip spoils a reload":           {[]Record{at(Skipped, 0), at(ReloadBegan, 5), at(Skipped, 0), at(Skipped, 0), at(Reloaded, 5)}, "/ skipped0 skipped0", 3},
		"a cascade once for each reload":   {[]Record{cascadeAt(1), cascadeAt(2), at(ReloadBegan, 5), cascadeAt(6), cascadeAt(7), at(Reloaded, 5)}, "/005 stale6", 4},
		"a cascade after a truncate":       {[]Record{cascadeAt(1), at(Emptied, 2), cascadeAt(3)}, "002/ stale3", 3},
		"a loss needs a later reload":      {[]Record{loss("a"), at(ReloadBegan, 5), loss("b"), at(Reloaded, 5), at(Emptied, 9)}, "009/005 loss-b", 5},
		"a mended loss is reported again":  {[]Record{loss("a"), at(ReloadBegan, 5), at(Reloaded, 5), loss("a")}, "/005", 3},
		"a dropped table is not stale":     {[]Record{loss("a"), at(Dropped, 5), loss("b"), at(Skipped, 0), all}, "005/", 3},
		"a name is filled after a drop":    {[]Record{at(Dropped, 5), at(Stale, 6), loss("a")}, "005/ stale6 loss-a", 3},
		"a drop is found after a rewind":   {[]Record{at(Stale, 6), at(Dropped, 5), loss("a")}, "005/ stale6 loss-a", 3},
		"a gap of all tables":              {[]Record{all, all, request, request, refusal}, "/ all requested mend_refused0", 3},
		"only a stale table gets requests": {[]Record{request, refusal}, "/", 0},
		"few gaps are kept":                {[]Record{at(Stale, 1), at(Stale, 2), at(Stale, 3), at(Stale, 4), at(Stale, 5), at(Stale, 2)}, "/ stale1 stale3 stale4 stale5", 5},
	} {
		log := newLog(t)
		writer := NewJournal(log, "east")
		for _, r := range c.records {
			check(t, writer.Append(t.Context(), r))
		}
		own, read, entries := describe(writer.Known().Of(items)), describe(readerOf(t, log).Of(items)), len(entriesOf(t, log))
		if own != c.want || read != c.want || entries != c.entries {
			t.Errorf("%s: the writer has %q and a reader %q from %d entries; want %q from %d", name, own, read, entries, c.want, c.entries)
		}
	}
}

// TestRereadingTheBinlog also checks that leaving records out never makes a stale table look right.
func TestRereadingTheBinlog(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		log := newLog(t)
		writer := NewJournal(log, "east")
		var fromBinlog []Record
		var began, lastGap int
		for i, step := range rapid.SliceOfN(rapid.IntRange(0, 5), 1, 30).Draw(t, "steps") {
			pos := i + 1
			r := []Record{at(Emptied, pos), at(Dropped, pos), at(Stale, pos), cascadeAt(pos), at(ReloadBegan, pos), at(Reloaded, began)}[step]
			check(t, writer.Append(t.Context(), r))
			switch r.Kind {
			case ReloadBegan:
				began = pos
			case Stale:
				lastGap = pos
			default:
			}
			if r.Kind != ReloadBegan && r.Kind != Reloaded {
				fromBinlog = append(fromBinlog, r)
			}
			state := readerOf(t, log).Of(items)
			if isUncovered := int64(lastGap) > max(state.Emptied.Pos, state.Reloaded.Pos); isUncovered != (len(state.Stale) > 0) {
				t.Fatalf("the last gap is at %d, and the state is %s", lastGap, describe(state))
			}
		}
		before := len(entriesOf(t, log))
		restarted := NewJournal(log, "east")
		check(t, restarted.Read(t.Context()))
		for _, r := range fromBinlog {
			check(t, restarted.Append(t.Context(), r))
		}
		if after := len(entriesOf(t, log)); after != before {
			t.Fatalf("the log grew from %d to %d entries", before, after)
		}
	})
}

func TestVeryManyTables(t *testing.T) {
	log := newLog(t)
	r := Record{Kind: Stale, Cause: strings.Repeat("x", 2<<20)}
	for i := range 2 * maxTablesPerRecord {
		r.Tables = append(r.Tables, connect.TableName{Database: strings.Repeat("<", 64), Table: fmt.Sprint(strings.Repeat("<", 60), i)})
	}
	check(t, NewJournal(log, "east").Append(t.Context(), r))
	for _, value := range entriesOf(t, log) {
		if len(value) > 1<<19 {
			t.Errorf("an entry has %d bytes", len(value))
		}
	}
	if got := len(readerOf(t, log).ByTable); got != len(r.Tables) {
		t.Errorf("%d of %d tables are stale", got, len(r.Tables))
	}
}

func TestStoredForm(t *testing.T) {
	log := newLog(t)
	for _, value := range []string{
		`{"source":{"server":"east"},"position":{"file":"binlog.000001"},"ddl":"CREATE TABLE items (id INT)"}`,
		`{"source":{"server":"millrace-gap:east"},"position":{},"millrace_tables":[["shop","items"]],` +
			`"millrace_gap":{"kind":"emptied","at":{"order":"005","file":"binlog.000001","pos":5},"recorded":"2001-02-03T04:05:06Z"}}`,
		`{"source":{"server":"millrace-gap:west"},"position":{},"millrace_gap":{"kind":"stale","all":true}}`,
	} {
		check(t, log.Append(t.Context(), connect.LogRecord{Value: []byte(value)}))
	}
	before := readerOf(t, log)
	if state := before.Of(items); describe(state) != "005/" || state.Emptied.File != "binlog.000001" || state.Emptied.Recorded.Year() != 2001 {
		t.Errorf("got %+v", state)
	}
	check(t, NewJournal(log, "east").Append(t.Context(), Record{Kind: LogReplaced}))
	if after := readerOf(t, log); !after.LogReplaced || after.Of(items).Emptied.File != "" || after.Definitions != before.Definitions {
		t.Errorf("after the log was replaced, got %+v", after)
	}
}
