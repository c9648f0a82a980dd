package segment

import (
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
)

// Kafka may hold this text from any earlier release, so it never changes.
const stored = `{"millrace.cut":1,"start":40,"end":44,"records":3,"clock":1700000000000,"layout":"3b8a527a2bf51480740874b421a73a76"}`

func storedExample() Segment {
	var first, second OffsetHash
	first.Add(40)
	second.Add(41)
	first.Add(43)
	return Segment{Start: 40, End: 44, Records: 3, Clock: 1700000000000, Layout: Layout("warehouse", []Object{
		{"topics/t/a/t+0+0000000040.json", first}, {"topics/t/b/t+0+0000000041.json", second},
	})}
}

func resume(committed, start int64, metadata string) (*Tracker[string], error) {
	return Resume[string](connect.Claim{Committed: connect.Commit{Offset: committed, Metadata: metadata}, Start: start, End: 100})
}

func TestStoredFormat(t *testing.T) {
	if got := pendingCommit(storedExample(), Range{}).Metadata; got != stored {
		t.Errorf("wrote %s", got)
	}
	for _, metadata := range []string{stored, strings.Replace(stored, "}", `,"later":[1]}`, 1)} {
		if tracker, err := resume(40, 40, metadata); err != nil || tracker.Replay() == nil || *tracker.Replay() != storedExample() {
			t.Errorf("%s gave %+v, %v", metadata, tracker, err)
		}
	}
}

func TestWhatStartsAfresh(t *testing.T) {
	for _, c := range []struct {
		committed, start int64
		metadata         string
	}{
		{connect.NoOffset, 7, ""}, {40, 40, ""}, {40, 40, "kgo-1"}, {40, 40, `{"start":40,"end":44}`},
		{42, 42, IdleCommit(40, Range{}).Metadata}, {40, 45, IdleCommit(40, Range{}).Metadata},
		{42, 42, stored}, {40, 44, stored}, {40, 0, stored},
	} {
		if tracker, err := resume(c.committed, c.start, c.metadata); err != nil || tracker.Replay() != nil || !tracker.Moved() || tracker.Next().Action != Idle {
			t.Errorf("%v gave %+v, %v", c, tracker, err)
		}
	}
}

func TestUnreadableSegmentIsAnError(t *testing.T) {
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

func TestStaleSpanShrinksAsSegmentsArePublished(t *testing.T) {
	tracker, _ := resume(40, 40, `{"millrace.cut":1,"at":40,"stale":{"from":38,"until":46}}`)
	for _, c := range []struct {
		end  int64
		want Range
	}{{44, Range{44, 46}}, {46, Range{}}} {
		before := tracker.Stale()
		if err := tracker.Enqueue(Segment{End: c.end, Records: 1, Layout: "x"}, ""); err != nil {
			t.Fatal(err)
		}
		for _, want := range []Range{before, before, c.want} { // record, publish, commit
			step := tracker.Next()
			tracker.Done(step)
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
	tracker, _ := resume(40, 40, "")
	second := Segment{Start: 44, End: 45, Records: 1, Layout: "x"}
	if tracker.Enqueue(storedExample(), "first") != nil || tracker.Enqueue(second, "second") != nil {
		t.Fatal("a new segment was refused")
	}
	tracker.Skip(50)
	for i, want := range []Step[string]{
		{Action: Commit, Segment: storedExample(), Commit: connect.Commit{Offset: 40, Metadata: stored}},
		{Action: Publish, Segment: storedExample(), Objects: "first"},
		{Action: Commit, Segment: second, Commit: pendingCommit(second, Range{})},
		{Action: Publish, Segment: second, Objects: "second"},
		{Action: Commit, Commit: connect.Commit{Offset: 50, Metadata: `{"millrace.cut":1,"at":50}`}},
		{Action: Idle},
	} {
		if got := tracker.Next(); got != want {
			t.Fatalf("step %d is %+v, want %+v", i, got, want)
		}
		tracker.Done(want)
	}
}

// The bucket may hold these texts from any earlier release.
func TestStoredObjectMetadata(t *testing.T) {
	const text = "start=40,end=44,objects=2,clock=1700000000000,log=id.1"
	want := ObjectMetadata{Start: 40, End: 44, Objects: 2, Clock: 1700000000000, LogID: "id.1"}
	if got, ok := ParseObjectMetadata(text); !ok || got != want || want.String() != text {
		t.Errorf("read %+v, and wrote %s", got, want)
	}
	if got, ok := ParseObjectMetadata("start=40,end=44,objects=2"); !ok || got != (ObjectMetadata{Start: 40, End: 44, Objects: 2}) {
		t.Errorf("read %+v from a text without a clock", got)
	}
	if got, ok := ParseObjectMetadata("complete"); ok {
		t.Errorf("read %+v from a marker's text", got)
	}
}
