package stream

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/resume"
)

const (
	testFile   = "binlog.000002"
	testSource = "3e11fa47-71ca-11e1-9e33-c80aa9429562"
)

func gtids(t interface{ Fatal(...any) }, numbers string) position.GTIDSet {
	set, err := position.ParseGTIDSet(testSource + ":" + numbers)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

// transactionAt returns a transaction whose BEGIN follows a GTID event of 10 bytes. Number 0 gives it no GTID.
func transactionAt(start, number int64) *binlog.Transaction {
	tx := &binlog.Transaction{Open: true, Begun: true, File: testFile, Start: start, Begin: start + 10}
	if number > 0 {
		tx.GTID = position.GTID{Source: testSource, Number: uint64(number)}
	}
	return tx
}

func eventEndingAt(end int64) *binlog.Event {
	return &binlog.Event{Type: binlog.TypeXID, File: testFile, Start: end - 1, End: end}
}

func startAt(pos int64) resume.Start {
	return resume.Start{Position: position.Position{File: testFile, Pos: pos}}
}

func TestPhaseTransitions(t *testing.T) {
	skip := func(kind binlog.Type) func(*progress) {
		return func(p *progress) { p.skipEvent(&binlog.Event{Type: kind, File: testFile, Start: 200, End: 200}) }
	}
	for _, c := range []struct {
		name       string
		transition func(*progress)
		// want is indexed by the phase before.
		want [3]phase
	}{
		{"heartbeat", skip(binlog.TypeHeartbeat), [3]phase{betweenTransactions, betweenTransactions, betweenTransactions}},
		{"rotation", skip(binlog.TypeRotate), [3]phase{seeking, betweenTransactions, betweenTransactions}},
		{"enter", func(p *progress) { p.enterTransaction(transactionAt(200, 1)) }, [3]phase{inTransaction, inTransaction, inTransaction}},
		{"continue", (*progress).continueTransaction, [3]phase{seeking, inTransaction, inTransaction}},
		{"leave", func(p *progress) { p.leaveTransaction(eventEndingAt(300), transactionAt(200, 1)) },
			[3]phase{betweenTransactions, betweenTransactions, betweenTransactions}},
	} {
		for before, want := range c.want {
			p := newProgress(startAt(100), true)
			p.phase = phase(before)
			c.transition(p)
			if p.phase != want {
				t.Errorf("%s leads from phase %d to %d, want %d", c.name, before, p.phase, want)
			}
			if got := p.isAtBoundary(position.Position{}); got != (want == betweenTransactions) {
				t.Errorf("after %s from phase %d, isAtBoundary is %v", c.name, before, got)
			}
		}
	}
}

func TestNoOffsetWhileSeeking(t *testing.T) {
	p := newProgress(resume.Start{Position: position.Position{File: "other-server.000009", Pos: 900, GTIDs: gtids(t, "1-5")}, ByGTID: true}, true)
	p.skipEvent(&binlog.Event{Type: binlog.TypeFormatDescription, File: testFile, Start: 4, End: 126, Time: 77})
	if offset := p.offset(1); offset != nil {
		t.Fatalf("before the server has skipped the known transactions, the offset is %v", offset)
	}
	p.skipEvent(&binlog.Event{Type: binlog.TypeHeartbeat, File: testFile, Start: 500, End: 500})
	offset := p.offset(1)
	if offset["file"] != testFile || offset["pos"] != int64(500) || offset["gtids"] != testSource+":1-5" || offset[position.KeyFileTime] != int64(77) {
		t.Errorf("after a heartbeat the offset is %v", offset)
	}
}

func TestOffsetsHoldAllGTIDsOrNone(t *testing.T) {
	p, reads := newProgress(startAt(100), false), 0
	readBefore := func(*binlog.Transaction) (position.GTIDSet, error) {
		reads++
		return gtids(t, "1-5"), nil
	}
	for i, step := range []struct {
		number int64
		want   any
	}{{0, nil}, {6, testSource + ":1-6"}, {0, nil}, {0, nil}, {7, testSource + ":1-7"}} {
		tx := transactionAt(int64(100*(i+1)), step.number)
		if err := p.trackGTIDs(tx, readBefore); err != nil {
			t.Fatal(err)
		}
		p.enterTransaction(tx)
		p.leaveTransaction(eventEndingAt(tx.Start+100), tx)
		if got := p.offset(1)["gtids"]; got != step.want {
			t.Errorf("after transaction %d the GTIDs are %v, want %v", i, got, step.want)
		}
	}
	if reads != 1 {
		t.Errorf("the earlier GTIDs were read %d times", reads)
	}
}

func TestCountsOfAnotherTransactionAreDropped(t *testing.T) {
	from := startAt(110)
	from.Event, from.Row = 3, 2
	for start, wantRows := range map[int64]int64{100: 2, 500: 0} {
		p, tx := newProgress(from, true), transactionAt(start, 1)
		tx.Events = 4
		p.checkResumed(tx)
		if got := p.emittedRows(tx); got != wantRows {
			t.Errorf("the transaction at %d skips %d rows, want %d", start, got, wantRows)
		}
	}
}

// TestRestartsEmitEachEventOnce stops after random events, and starts again from the last offset.
func TestRestartsEmitEachEventOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sizes := rapid.SliceOfN(rapid.Int64Range(1, 5), 1, 5).Draw(t, "events of each transaction")
		var want, emitted []string
		for i, size := range sizes {
			for event := range size {
				want = append(want, fmt.Sprint(i, event+1))
			}
		}
		from := startAt(100)
		for range 8 {
			budget := rapid.IntRange(1, 6).Draw(t, "events before the stop")
			if offset := playTransactions(t, sizes, from, budget, &emitted); offset != nil {
				stored, err := position.Parse(offset)
				if err != nil || !stored.Untouched() {
					t.Fatalf("the offset %v reads back as %+v, %v", offset, stored, err)
				}
				from = resume.Start{Position: stored.Position}
			}
		}
		playTransactions(t, sizes, from, len(want), &emitted)
		if !slices.Equal(emitted, want) {
			t.Fatalf("emitted %q, want %q", emitted, want)
		}
	})
}

// playTransactions reads up to budget events of transactions that take 100 bytes each, and returns the offset after them.
func playTransactions(t *rapid.T, sizes []int64, from resume.Start, budget int, emitted *[]string) connect.SourceOffset {
	p := newProgress(from, true)
	for i := int(from.Pos/100) - 1; i < len(sizes) && budget > 0; i++ {
		tx := transactionAt(int64(i+1)*100, int64(i+1))
		p.enterTransaction(tx)
		p.checkResumed(tx)
		for ; tx.Events < sizes[i] && budget > 0; budget-- {
			tx.Events++
			if !p.wasEmitted(tx) {
				*emitted = append(*emitted, fmt.Sprint(i, tx.Events))
			}
			isLast := tx.Events == sizes[i]
			if isLast {
				p.leaveTransaction(eventEndingAt(tx.Start+100), tx)
			} else {
				p.advanceTo(position.Position{Pos: tx.Begin, Event: tx.Events})
			}
			if p.isAtBoundary(position.Position{}) != isLast {
				t.Fatalf("isAtBoundary is wrong after event %d of %d", tx.Events, sizes[i])
			}
		}
	}
	return p.offset(1)
}
