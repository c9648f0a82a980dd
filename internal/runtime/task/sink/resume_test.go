package sink

import (
	"fmt"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

func TestWhereASinkResumes(t *testing.T) {
	const none = connect.NoOffset
	type (
		now  = kafka.PartitionState
		past = state.Progress
	)
	// Unless a case changes it, the sink has committed 200 of 0..400 under the present leader.
	for name, c := range map[string]struct {
		change func(n *now, p *past)
		want   string
	}{
		"nothing has happened":         {func(*now, *past) {}, "200 A unseen 0"},
		"a first start":                {func(n *now, p *past) { n.Committed.Offset, n.Oldest, n.Reset, *p = none, 50, 50, past{Offset: none} }, "50 A unseen 0"},
		"a clean election":             {func(n *now, _ *past) { n.LeaderEpoch, n.EpochEnd = 4, 250 }, "200 A unseen 150"},
		"retention":                    {func(n *now, _ *past) { n.Oldest, n.Reset = 230, 230 }, "230 A unseen 0 retention 200-229"},
		"expired offsets":              {func(n *now, _ *past) { n.Committed.Offset, n.Oldest, n.Reset = none, 230, 230 }, "230 A unseen 0 expiry 150-229"},
		"cut short and refilled":       {func(n *now, _ *past) { n.LeaderEpoch, n.EpochEnd = 4, 100 }, "100 A.1 unseen 0 truncation 100-199"},
		"cut short":                    {func(n *now, _ *past) { n.LeaderEpoch, n.EpochEnd, n.End = 4, 100, 150 }, "100 A.1 unseen 0 truncation 100-199"},
		"cut short, Java's offset":     {func(n *now, _ *past) { n.CommitEpoch, n.End = kafka.NoEpoch, 150 }, "0 A.1 unseen 0 truncation 150-199"},
		"created again":                {func(n *now, _ *past) { n.TopicID, n.Committed.Offset = "B", none }, "0 B.1 unseen 0 recreation 150-150"},
		"a late commit to a new topic": {func(n *now, _ *past) { n.TopicID = "B" }, "0 B.1 unseen 0 recreation 150-150"},
		"created again, with no ids":   {func(n *now, p *past) { n.TopicID, p.TopicID, n.LeaderEpoch = "", "", 0 }, "0 .1 unseen 0 recreation 150-150"},
		"an operator's offset in a new topic": {
			func(n *now, p *past) {
				n.TopicID, n.CommitEpoch, p.Offset, p.SetByOperator = "B", kafka.NoEpoch, none, true
			}, "200 B.1 unseen 0 recreation 0-0",
		},
		"an operator's offset past the end": {
			func(n *now, p *past) { n.End, n.CommitEpoch, p.Offset, p.SetByOperator = 10, kafka.NoEpoch, none, true }, "0 A unseen 0",
		},
		"a broker with an old epoch": {func(n *now, _ *past) { n.LeaderEpoch, n.End = 2, 100 }, "retriable: true"},
		"a broker with an old topic": {func(n *now, p *past) { n.TopicID, p.FormerTopicID = "Z", "Z" }, "retriable: true"},
		"auto.offset.reset=none":     {func(n *now, _ *past) { n.Oldest, n.Reset = 230, none }, "retriable: false"},
	} {
		n := now{TopicID: "A", LeaderEpoch: 3, End: 400, Committed: connect.Commit{Offset: 200}, CommitEpoch: 3, EpochEnd: none}
		p := past{TopicID: "A", Offset: 150, Epoch: 3}
		c.change(&n, &p)
		r, err := resume(n, p)
		got := fmt.Sprint(r.claim.Start, " ", r.claim.LogID, " unseen ", r.claim.Unseen)
		if r.gap != nil {
			got += fmt.Sprintf(" %s %d-%d", r.gap.Cause, r.gap.First, r.gap.Last)
		}
		if err != nil {
			got = fmt.Sprint("retriable: ", connect.IsRetriable(err))
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestWhereASinkResumesFromItsCheckpoint(t *testing.T) {
	const none = connect.NoOffset
	type (
		now  = kafka.PartitionState
		past = state.Progress
	)
	unchanged := func(*now, *past) {}
	// Unless a case changes it, the group has committed 200 of 0..400 in topic A, whose leader has epoch 3.
	// Each case claims twice with the same checkpoint, as when the sink has stored nothing in between.
	for name, c := range map[string]struct {
		checkpoint    connect.Checkpoint
		change        func(n *now, p *past)
		first, second string
	}{
		"ahead of the group": {connect.Checkpoint{Offset: 300, Log: "A:3"}, unchanged, "300 A", "300 A"},
		"behind the group":   {connect.Checkpoint{Offset: 100, Log: "A:3"}, unchanged, "100 A", "100 A"},
		"nothing stored":     {connect.Checkpoint{Offset: none}, func(n *now, _ *past) { n.Oldest, n.Reset = 180, 180 }, "180 A", "180 A"},
		"retention has passed only the group": {
			connect.Checkpoint{Offset: 300, Log: "A:3"}, func(n *now, _ *past) { n.Oldest, n.Reset = 250, none }, "300 A", "300 A",
		},
		"retention": {
			connect.Checkpoint{Offset: 100, Log: "A:3"}, func(n *now, _ *past) { n.Oldest, n.Reset = 130, 130 },
			"130 A gap retention 100-129", "130 A gap retention 100-129",
		},
		"truncated between the group and the checkpoint": {
			connect.Checkpoint{Offset: 300, Log: "A:3"}, func(n *now, _ *past) { n.LeaderEpoch, n.EpochEnd = 4, 250 },
			"250 A.1 gap truncation 250-299", "250 A.1 gap",
		},
		"truncated after the checkpoint": {
			connect.Checkpoint{Offset: 100, Log: "A:3"}, func(n *now, _ *past) { n.LeaderEpoch, n.EpochEnd = 4, 150 }, "100 A", "100 A",
		},
		"created again": {
			connect.Checkpoint{Offset: 100, Log: "A:3"}, func(n *now, _ *past) { n.TopicID = "B" }, "0 B.1 gap recreation 100-100", "0 B.1 gap",
		},
		"created again, and the cluster is new too": {
			connect.Checkpoint{Offset: 100, Log: "A:3"}, func(n *now, p *past) { n.TopicID, *p = "B", past{Offset: none} },
			"0 B.1 gap recreation 100-100", "0 B.1 gap",
		},
		"no log":               {connect.Checkpoint{Offset: 100}, unchanged, "100 A", "100 A"},
		"no log, past the end": {connect.Checkpoint{Offset: 500}, unchanged, "0 A.1 gap truncation 400-499", "0 A.1 gap"},
	} {
		checkpoint, err := positionOf(c.checkpoint)
		if err != nil {
			t.Fatal(err)
		}
		n := now{TopicID: "A", LeaderEpoch: 3, End: 400, Committed: connect.Commit{Offset: 200, Metadata: "mine"}, CommitEpoch: 3, EpochEnd: none}
		p := past{TopicID: "A", Offset: 150, Epoch: 3}
		c.change(&n, &p)
		for _, want := range []string{c.first, c.second} {
			r, err := resumeAtCheckpoint(checkpoint, n, p)
			got := fmt.Sprint(r.claim.Start, " ", r.claim.LogID)
			if r.claim.Gap {
				got += " gap"
			}
			if r.gap != nil {
				got += fmt.Sprintf(" %s %d-%d", r.gap.Cause, r.gap.First, r.gap.Last)
			}
			if got != want || err != nil {
				t.Errorf("%s: got %s, %v; want %s", name, got, err, want)
			}
			if r.replacesCommit || r.claim.Committed != n.Committed {
				t.Errorf("%s: the group's commit becomes %v", name, r.claim.Committed)
			}
			p = r.progress
		}
	}
}

func TestOnlyAnOperatorsDeletionOfAnOffsetIsCommitted(t *testing.T) {
	for _, byOperator := range []bool{false, true} {
		r := resumption{claim: connect.Claim{Committed: connect.Commit{Offset: connect.NoOffset}, Start: 7}}
		r.keepDeletion(state.Progress{SetByOperator: byOperator})
		if r.replacesCommit != byOperator || (r.claim.Committed.Offset == 7) != byOperator {
			t.Errorf("deleted by an operator: %v; got %+v", byOperator, r)
		}
	}
}
