package cut

import (
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
)

// Kafka may hold this text from any earlier release, so it never changes.
const stored = `{"millrace.cut":1,"start":40,"end":44,"records":3,"clock":1700000000000,"layout":"3b8a527a2bf51480740874b421a73a76"}`

func storedExample() Cut {
	var first, second Offsets
	first.Add(40)
	second.Add(41)
	first.Add(43)
	return Cut{Start: 40, End: 44, Records: 3, Clock: 1700000000000, Layout: Layout("warehouse", []Object{
		{"topics/t/a/t+0+0000000040.json", first}, {"topics/t/b/t+0+0000000041.json", second},
	})}
}

func resume(committed, start int64, metadata string) (*Ledger[string], error) {
	return Resume[string](connect.Claim{Committed: connect.Commit{Offset: committed, Metadata: metadata}, Start: start, End: 100})
}

func TestStoredFormat(t *testing.T) {
	if got := pendingCommit(storedExample(), Span{}).Metadata; got != stored {
		t.Errorf("wrote %s", got)
	}
	for _, metadata := range []string{stored, strings.Replace(stored, "}", `,"later":[1]}`, 1)} {
		if l, err := resume(40, 40, metadata); err != nil || l.Replay() == nil || *l.Replay() != storedExample() {
			t.Errorf("%s gave %+v, %v", metadata, l, err)
		}
	}
}

func TestWhatStartsAfresh(t *testing.T) {
	for _, c := range []struct {
		committed, start int64
		metadata         string
	}{
		{connect.NoOffset, 7, ""}, {40, 40, ""}, {40, 40, "kgo-1"}, {40, 40, `{"start":40,"end":44}`},
		{42, 42, RestingCommit(40, Span{}).Metadata}, {40, 45, RestingCommit(40, Span{}).Metadata},
		{42, 42, stored}, {40, 44, stored}, {40, 0, stored},
	} {
		if l, err := resume(c.committed, c.start, c.metadata); err != nil || l.Replay() != nil || !l.Moved() || l.Next().Action != Rest {
			t.Errorf("%v gave %+v, %v", c, l, err)
		}
	}
}

func TestUnreadableCutIsAnError(t *testing.T) {
	for metadata, want := range map[string]string{
		`{"millrace.cut":2,"start":"new"}`: "newer release",
		`{"millrace.cut":1}`:               "damaged",
		stored[:30]:                        "damaged",
		strings.Replace(stored, `"end":44`, `"end":4`, 1): "damaged",
	} {
		if _, err := resume(40, 40, metadata); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", metadata, err)
		}
	}
}

func TestStaleSpanShrinksAsCutsArePublished(t *testing.T) {
	l, _ := resume(40, 40, `{"millrace.cut":1,"at":40,"stale":{"from":38,"until":46}}`)
	for _, c := range []struct {
		end  int64
		want Span
	}{{44, Span{44, 46}}, {46, Span{}}} {
		before := l.Stale()
		if err := l.Seal(Cut{End: c.end, Records: 1, Layout: "x"}, ""); err != nil {
			t.Fatal(err)
		}
		for _, want := range []Span{before, before, c.want} { // record, publish, commit
			step := l.Next()
			l.Done(step)
			if step.Action == Commit {
				successor, _ := resume(step.Commit.Offset, step.Commit.Offset, step.Commit.Metadata)
				if successor.Stale() != want || successor.Moved() {
					t.Errorf("%v does not carry %v", step.Commit, want)
				}
			}
		}
	}
}

func TestOrderOfSteps(t *testing.T) {
	l, _ := resume(40, 40, "")
	second := Cut{Start: 44, End: 45, Records: 1, Layout: "x"}
	if l.Seal(storedExample(), "first") != nil || l.Seal(second, "second") != nil {
		t.Fatal("a new cut was refused")
	}
	l.Skip(50)
	for i, want := range []Step[string]{
		{Action: Commit, Cut: storedExample(), Commit: connect.Commit{Offset: 40, Metadata: stored}},
		{Action: Publish, Cut: storedExample(), Objects: "first"},
		{Action: Commit, Cut: second, Commit: pendingCommit(second, Span{})},
		{Action: Publish, Cut: second, Objects: "second"},
		{Action: Commit, Commit: connect.Commit{Offset: 50, Metadata: `{"millrace.cut":1,"at":50}`}},
		{Action: Rest},
	} {
		if got := l.Next(); got != want {
			t.Fatalf("step %d is %+v, want %+v", i, got, want)
		}
		l.Done(want)
	}
}
