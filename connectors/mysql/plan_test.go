package mysql

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/config"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/history"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/resume"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

var (
	offsetPosition = position.Position{File: "binlog.000002", Pos: 400}
	errPurged      = fmt.Errorf("%w: purged", resume.ErrUnavailable)
)

// restartFacts are those of an ordinary restart: the task's own offset, with the binlog and the history intact.
func restartFacts(mode config.SnapshotMode) startFacts {
	return startFacts{
		connector: "shop", historyTopic: "shop-history",
		snapshot:  config.Snapshot{Mode: mode, SkipsBinlog: mode == config.InitialOnly, Renews: mode == config.WhenNeeded || mode == config.Always},
		hasOffset: true, stored: position.Stored{Position: offsetPosition, HasChecksum: true}, watermark: 5000,
		start: resume.Start{Position: offsetPosition}, history: history.Recovery{Records: 9, Applied: 7},
	}
}

func TestDecide(t *testing.T) {
	type edits []func(*startFacts)
	var (
		noOffset         = func(f *startFacts) { f.hasOffset = false }
		edited           = func(f *startFacts) { f.stored.PlaceEdited = true }
		inSnapshot       = func(f *startFacts) { f.stored.InSnapshot = true }
		inChunks         = func(f *startFacts) { f.inResumableSnapshot = true }
		inTransaction    = func(f *startFacts) { f.start.Event = 3 }
		purged           = func(f *startFacts) { f.unavailable = errPurged }
		emptyHistory     = func(f *startFacts) { f.history = history.Recovery{} }
		laterHistory     = func(f *startFacts) { f.history.Applied = 0 }
		truncatedHistory = func(f *startFacts) { f.history.Truncated = true }
		recovers         = func(f *startFacts) { f.snapshot.Recovers = true }
		lostDDL          = func(f *startFacts) { f.changedByLostDDL = []tabledef.TableID{{Database: "shop", Name: "items"}} }
	)
	ownOffset := func(first firstStep) plan { return plan{first: first, continuity: capture.OwnOffset, watermark: 5000} }
	for _, c := range []struct {
		name             string
		mode             config.SnapshotMode
		edits            edits
		want             plan
		warning, failure string
	}{
		{name: "first start", mode: config.Initial, edits: edits{noOffset}, want: plan{first: takeSnapshot}},
		{name: "first start without a snapshot", mode: config.Never, edits: edits{noOffset}},
		{name: "recovery without an offset", mode: config.Recovery, edits: edits{noOffset}, failure: "needs a stored offset"},
		{name: "restart", mode: config.Initial, want: ownOffset(noFirstStep)},
		{name: "restart inside a transaction", mode: config.Initial, edits: edits{inTransaction},
			want: plan{continuity: capture.OwnOffset, watermark: 5000, resumesTransaction: true}},
		{name: "edited offset loses its watermark", mode: config.Initial, edits: edits{edited}, want: plan{continuity: capture.ForeignOffset}},
		{name: "always ignores the offset", mode: config.Always, want: plan{first: takeSnapshot}},
		{name: "always finishes a resumable snapshot", mode: config.Always, edits: edits{inChunks}, want: ownOffset(noFirstStep)},
		{name: "initial_only is done", mode: config.InitialOnly},
		{name: "initial_only was interrupted", mode: config.InitialOnly, edits: edits{inSnapshot}, want: plan{first: takeSnapshot}},

		{name: "interrupted snapshot", mode: config.Initial, edits: edits{inSnapshot}, want: ownOffset(repeatSnapshot)},
		{name: "interrupted snapshot under never", mode: config.Never, edits: edits{inSnapshot}, want: ownOffset(noFirstStep)},
		{name: "interrupted snapshot, purged binlog", mode: config.Initial, edits: edits{inSnapshot, purged},
			want: plan{first: takeSnapshot}, warning: "calls for a new snapshot"},
		{name: "interrupted snapshot, empty history", mode: config.Initial, edits: edits{inSnapshot, emptyHistory},
			want: plan{first: takeSnapshot, watermark: 5000}, warning: "lacks the unfinished snapshot"},

		{name: "purged binlog", mode: config.Initial, edits: edits{purged}, failure: "purged. To snapshot again"},
		{name: "purged binlog under when_needed", mode: config.WhenNeeded, edits: edits{purged},
			want: plan{first: takeSnapshot}, warning: "calls for a new snapshot"},

		{name: "empty history", mode: config.WhenNeeded, edits: edits{emptyHistory}, failure: "shop-history holds no definitions for the offset binlog.000002:400"},
		{name: "truncated history", mode: config.Initial, edits: edits{truncatedHistory}, failure: "has lost its first records"},
		{name: "offset before the history", mode: config.Initial, edits: edits{laterHistory}, failure: "begins after the offset"},
		{name: "never needs no history", mode: config.Never, edits: edits{emptyHistory}, want: ownOffset(noFirstStep)},
		{name: "never with a truncated history", mode: config.Never, edits: edits{truncatedHistory}, failure: "has lost its first records"},
		{name: "recovery of an empty history", mode: config.Recovery, edits: edits{emptyHistory}, want: ownOffset(rebuildHistory)},
		{name: "recovery keeps a usable history", mode: config.Recovery, want: ownOffset(noFirstStep)},
		{name: "on.schema.error with a lost history", mode: config.NoData, edits: edits{recovers, truncatedHistory}, want: ownOffset(rebuildHistory)},
		{name: "on.schema.error with an early offset", mode: config.NoData, edits: edits{recovers, laterHistory}, failure: "begins after the offset"},

		{name: "offset past lost DDL", mode: config.Initial, edits: edits{edited, lostDDL}, failure: "the columns of [shop.items] were changed"},
		{name: "offset past lost DDL under never", mode: config.Never, edits: edits{edited, lostDDL}, failure: "the columns of"},
		{name: "offset past lost DDL with on.schema.error", mode: config.NoData, edits: edits{edited, lostDDL, recovers}, failure: "the columns of"},
		{name: "recovery past lost DDL", mode: config.Recovery, edits: edits{edited, lostDDL}, want: plan{first: rebuildHistory, continuity: capture.ForeignOffset}},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := restartFacts(c.mode)
			for _, edit := range c.edits {
				edit(&f)
			}
			got, err := decide(f)
			if (err != nil) != (c.failure != "") || err != nil && !strings.Contains(err.Error(), c.failure) {
				t.Fatalf("got the error %v, want %q", err, c.failure)
			}
			if (got.gap.message != "") != (c.warning != "") || !strings.Contains(got.gap.message, c.warning) {
				t.Errorf("got the warning %q, want %q", got.gap.message, c.warning)
			}
			got.gap, got.start = gapWarning{}, resume.Start{} // TestPlansAreSafe checks the start.
			if !reflect.DeepEqual(got, c.want) {
				t.Errorf("got %+v, want %+v", got, c.want)
			}
		})
	}
}

// drawFacts draws every fact, including those that start-up would not gather.
func drawFacts(t *rapid.T) startFacts {
	flag := func(name string) bool { return rapid.Bool().Draw(t, name) }
	f := restartFacts(rapid.SampledFrom([]config.SnapshotMode{
		config.Initial, config.InitialOnly, config.WhenNeeded, config.Always, config.NoData, config.Recovery, config.Never,
	}).Draw(t, "mode"))
	if (f.snapshot.Mode == config.NoData || f.snapshot.Mode == config.Always) && flag("configuration_based") {
		f.snapshot.SkipsBinlog = flag("skips binlog")
		f.snapshot.Renews = f.snapshot.Renews || flag("renews")
		f.snapshot.Recovers = flag("recovers")
	}
	f.hasOffset = rapid.IntRange(0, 5).Draw(t, "has offset") > 0
	f.inResumableSnapshot = f.hasOffset && flag("in resumable snapshot")
	f.stored.InSnapshot = flag("in snapshot")
	f.stored.HasChecksum = flag("has checksum")
	f.stored.GTIDsEdited = flag("edited")
	f.start.Event = rapid.Int64Range(0, 1).Draw(t, "event")
	if flag("purged") {
		f.unavailable = errPurged
	}
	f.history.Records = rapid.IntRange(0, 2).Draw(t, "records")
	f.history.Applied = rapid.IntRange(0, f.history.Records).Draw(t, "applied")
	f.history.Truncated = flag("truncated")
	if f.mayHaveSkippedDDL() && flag("lost DDL") {
		f.changedByLostDDL = []tabledef.TableID{{Database: "shop", Name: "items"}}
	}
	return f
}

// gathered keeps the facts that gatherFacts would have read.
func gathered(f startFacts) startFacts {
	if !f.foundOffset() {
		f.history = history.Recovery{}
		if !f.readsFromOldest() {
			f.start = resume.Start{}
		}
	}
	if !f.seeksOffset() {
		f.unavailable = nil
	}
	if !f.usesOffset() {
		f.stored, f.watermark = position.Stored{}, 0
	}
	return f
}

func TestPlansAreSafe(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 30 { // There are many combinations, and each is cheap.
			checkPlan(t, drawFacts(t))
		}
	})
}

func checkPlan(t *rapid.T, f startFacts) {
	p, err := decide(gathered(f))
	must := func(holds bool, rule string) {
		if !holds {
			t.Fatalf("%s: %+v gave %+v, %v", rule, f, p, err)
		}
	}
	informed, informedErr := decide(f)
	must(reflect.DeepEqual(p, informed) && fmt.Sprint(err) == fmt.Sprint(informedErr), "facts that are not gathered must not matter")
	if err != nil {
		must(strings.Contains(err.Error(), "snapshot.mode="), "an error names a remedy")
		return
	}
	mode, streams := f.snapshot.Mode, !f.snapshot.SkipsBinlog
	snapshots := p.first == takeSnapshot || p.first == repeatSnapshot
	must(mode != config.Never || !snapshots, "snapshot.mode=never takes no snapshot")
	must(mode == config.Never || !f.hasOffset || !f.stored.InSnapshot || snapshots, "an interrupted snapshot is taken again")
	must(p.first != rebuildHistory || mode == config.Recovery || f.snapshot.Recovers, "the history is rebuilt only on request")
	must(p.first != takeSnapshot || p.continuity == capture.FreshStart, "a snapshot that skips changes begins a new epoch")
	must(p.watermark == 0 && p.continuity != capture.OwnOffset || f.stored.Untouched(), "only the task's own offset is trusted")
	if !streams || !f.hasOffset {
		return
	}
	if p.first == takeSnapshot {
		must(p.gap.message != "" || mode == config.Always, "an offset is dropped only with a warning")
		return
	}
	must(f.unavailable == nil && reflect.DeepEqual(p.start, f.start), "the stream goes on exactly at the offset")
	knowsTables := !f.history.Truncated && len(f.changedByLostDDL) == 0 && (f.history.Applied > 0 || mode == config.Never)
	must(knowsTables || p.first == rebuildHistory, "rows are not read under doubtful definitions")
}
