package table_test

import (
	"fmt"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/table"
)

func TestWhatFollowsFromAShardsGaps(t *testing.T) {
	type input struct {
		policy table.GapPolicy
		shard  table.ShardTraits
		state  table.ShardGaps
	}
	floor := func(order string) connect.Floor { return connect.Floor{Order: order, File: "f" + order} }
	stale := func(in *input, gap connect.Gap) { in.state.Recorded.Stale = append(in.state.Recorded.Stale, gap) }
	// Unless a case changes it, the table was emptied at 2, and its reload from 4 has landed.
	for name, c := range map[string]struct {
		change func(in *input)
		want   string
	}{
		"a reload has landed":    {func(*input) {}, "4 f4"},
		"a reload is on its way": {func(in *input) { in.state.ReloadLanded = false }, "2 f2 awaits landing"},
		"emptied since":          {func(in *input) { in.state.ReloadLanded, in.state.Recorded.Emptied = false, floor("5") }, "5 f5"},
		"stored before":          {func(in *input) { in.state.ReloadLanded, in.state.Stored = false, floor("4") }, "4 f4"},
		"a gap":                  {func(in *input) { stale(in, connect.Gap{}) }, "4 f4 mend mending"},
		"a mend is requested":    {func(in *input) { stale(in, connect.Gap{}); in.state.Recorded.MendRequested = true }, "4 f4 mending"},
		"a mend is refused":      {func(in *input) { stale(in, connect.Gap{}); in.state.Recorded.MendRefused = "no" }, "4 f4 refused"},
		"mending is off":         {func(in *input) { stale(in, connect.Gap{}); in.policy.Mends = false }, "4 f4 blocked"},
		"its own loss":           {func(in *input) { stale(in, connect.Gap{Sink: "us"}); in.state.Stored = floor("3") }, "3 f3 mend mending"},
		"another sink's loss":    {func(in *input) { stale(in, connect.Gap{Sink: "them"}) }, "4 f4"},
		"reads are dropped":      {func(in *input) { stale(in, connect.Gap{}); in.shard.ReadsLand = false }, "2 f2 blocked"},
		"the table is dropped":   {func(in *input) { stale(in, connect.Gap{}); in.shard.Dropped = true }, "4 f4"},
		"rows have no place":     {func(in *input) { in.shard.Comparable, in.state.Stored = false, floor("3") }, " "},
		"removed rows are kept":  {func(in *input) { stale(in, connect.Gap{OnlyRemovesRows: true}); in.shard.KeepsRemovedRows = true }, " "},
		"kept rows are wrong":    {func(in *input) { stale(in, connect.Gap{}); in.shard.KeepsRemovedRows = true }, "  mend mending"},
		"another log":            {func(in *input) { in.state.LogReplaced = true }, "4 "},
		"another log, no order":  {func(in *input) { in.state.LogReplaced, in.shard.HasOrder = true, false }, "4  blocked"},
	} {
		in := input{
			policy: table.GapPolicy{Sink: "us", Mends: true},
			shard:  table.ShardTraits{ReadsLand: true, HasOrder: true, Comparable: true},
			state:  table.ShardGaps{Recorded: connect.TableGaps{Emptied: floor("2"), Reloaded: floor("4")}, ReloadLanded: true},
		}
		c.change(&in)
		d := in.policy.Decide(in.shard, in.state)
		got := d.Floor.Order + " " + d.Floor.File
		if d.AwaitsReload {
			got += " awaits"
		}
		if d.NeedsMend {
			got += " mend"
		}
		if d.Suspicion.Kind != "" {
			got += fmt.Sprint(" ", d.Suspicion.Kind)
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
