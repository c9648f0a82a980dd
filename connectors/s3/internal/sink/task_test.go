package sink

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/sinktest"
)

func TestNullValues(t *testing.T) {
	run(t, nil, func(r *rig) {
		r.worker.Tolerate = true
		r.wantError(r.task.Put(r.Context(), r.batch("")), "offset 0 of t-0", "behavior.on.null.values=ignore")
		r.check(r.revoke(false))
		r.want(connect.NoOffset)
	})
	ignore := connect.Props{"behavior.on.null.values": "ignore", "errors.deadletterqueue.topic.name": "dead"}
	run(t, ignore, func(r *rig) {
		r.put("", "")
		r.flush()
		r.want(2)
		r.put("1", "")
		r.flush()
		r.want(2) // not past a record that is still in memory
	})
	run(t, ignore.With(connect.Props{"errors.tolerance": "all"}), func(r *rig) {
		r.worker.Tolerate = true
		r.put("1", "")
		if !slices.Equal(r.worker.Rejected(), []int64{1}) {
			r.Errorf("reported %v", r.worker.Rejected())
		}
	})
}

func TestBadRecordsAreRejectedAndNameNoObject(t *testing.T) {
	run(t, hourly("RecordField").With(connect.Props{"flush.size": "1"}), func(r *rig) {
		r.worker.Tolerate = true
		batch := r.batch(`{"ts":"soon"}`, atMinute(0), atMinute(0), atMinute(0))
		batch.Records[1].Topic = "../other"
		batch.Records[2].ValueSchema = &connect.Schema{Type: connect.TypeStruct, Fields: []connect.Field{
			{Name: "ts", Schema: &connect.Schema{Type: connect.TypeInt64}},
			{Name: "required", Schema: &connect.Schema{Type: connect.TypeString}},
		}}
		unwritable := batch.Struct(batch.Records[2].ValueSchema)
		unwritable.Values[0] = connect.Int64(0)
		batch.Records[2].Value = unwritable.Value()
		r.check(r.task.Put(r.Context(), batch))
		r.want(4, "1970-01-01-00/t+0+0000000003.json")
		if !slices.Equal(r.worker.Rejected(), []int64{0, 1, 2}) {
			r.Errorf("rejected %v", r.worker.Rejected())
		}
		r.worker.Tolerate = false
		r.wantError(r.task.Put(r.Context(), r.batch("{}")), `"ts" is not in`)
		r.check(r.revoke(false))
		r.want(4, "1970-01-01-00/t+0+0000000003.json")
	})
}

// leavePendingCut records the lines as a cut, and fails to publish it.
func (r *rig) leavePendingCut(lines ...string) connect.Claim {
	r.store.before = func(context.Context, string) error { return connect.Retriable(errNoReply) }
	r.put(lines...)
	if err := r.task.Tick(r.Context()); !connect.IsRetriable(err) {
		r.Fatalf("got %v, want a retriable error", err)
	}
	r.store.before = nil
	return r.worker.Claim(r.tp)
}

func TestReplayKeepsItsRangeAndClock(t *testing.T) {
	run(t, hourly("Wallclock").With(connect.Props{"flush.size": "2"}), func(r *rig) {
		claim := r.leavePendingCut("1", "2")
		time.Sleep(5 * time.Hour)
		r.check(r.restart(hourly("Wallclock").With(connect.Props{"flush.size": "1"}), claim))
		r.put("1")
		r.flush()
		r.want(0)
		r.put("2", "3")
		r.want(3, "2000-01-01-00/t+0+0000000000.json", "2000-01-01-05/t+0+0000000002.json")
	})
}

func TestReplayThatDiffersFailsWithTheRemedy(t *testing.T) {
	const remedy = "PATCH /connectors/warehouse/offsets with kafka_offset 0"
	run(t, connect.Props{"flush.size": "2"}, func(r *rig) {
		claim := r.leavePendingCut("1", "2")
		r.check(r.restart(connect.Props{"topics.dir": "other"}, claim))
		r.wantError(r.task.Put(r.Context(), r.batch("1", "2")), "other objects", remedy)

		claim.Start = 1
		r.check(r.restart(nil, claim))
		r.wantError(r.task.Put(r.Context(), r.batch("2", "3")), "as 2 records, but now give 1", remedy)
		r.check(r.revoke(false))
		r.want(0)

		claim.Start, claim.Committed.Metadata = 0, "" // as the remedy leaves it
		r.check(r.restart(connect.Props{"flush.size": "1"}, claim))
		r.put("1")
		r.want(1, "partition=0/t+0+0000000000.json")
	})
}

// hookedCommitter runs before ahead of each commit.
type hookedCommitter struct {
	connect.Committer
	before func() error
}

func (c hookedCommitter) Commit(ctx context.Context, commits map[connect.TopicPartition]connect.Commit) error {
	if err := c.before(); err != nil {
		return err
	}
	return c.Committer.Commit(ctx, commits)
}

func TestNothingIsPublishedWithoutAKnownCommit(t *testing.T) {
	run(t, connect.Props{"flush.size": "1"}, func(r *rig) {
		r.env.Committer = hookedCommitter{&r.worker, func() error { time.Sleep(time.Second); return connect.ErrPartitionsLost }}
		r.put("1", "2")
		if err := r.revoke(false); !errors.Is(err, connect.ErrPartitionsLost) {
			r.Fatalf("got %v", err)
		}
		r.want(connect.NoOffset)
	})
}

func TestOnlyACleanRevokeFinishesCuts(t *testing.T) {
	for _, lost := range []bool{false, true} {
		run(t, connect.Props{"flush.size": "2"}, func(r *rig) {
			r.env.Committer = hookedCommitter{&r.worker, func() error { time.Sleep(time.Second); return nil }}
			r.put("1", "2", "3", "4", "5")
			r.check(r.revoke(lost))
			if lost {
				r.want(0)
			} else {
				r.want(4, "partition=0/t+0+0000000000.json", "partition=0/t+0+0000000002.json")
			}
		})
	}
}

func TestRecordsOutOfOrderAreNotWritten(t *testing.T) {
	run(t, nil, func(r *rig) {
		r.put("1", "2")
		r.next = 1
		if err := r.task.Put(r.Context(), r.batch("2")); !errors.Is(err, connect.ErrPartitionsLost) {
			r.Fatalf("got %v", err)
		}
	})
}

func TestFailedUploadIsAborted(t *testing.T) {
	for _, failing := range []string{"part", "complete"} {
		run(t, connect.Props{"flush.size": "2", "s3.part.size": "5242880"}, func(r *rig) {
			r.store.before = func(_ context.Context, action string) error {
				time.Sleep(time.Second)
				if action == failing {
					return errNoReply
				}
				return nil
			}
			r.put(strings.Repeat("1", 6<<20), "2")
			r.wantError(r.revoke(false), errNoReply.Error())
			r.want(0) // run checks that no upload is left
		})
	}
}

// stall makes the store wait until the returned function is called.
func (r *rig) stall() (resume func()) {
	open := make(chan struct{})
	r.store.before = func(context.Context, string) error { <-open; return nil }
	return func() { close(open); synctest.Wait() }
}

func TestSlowStorePushesBack(t *testing.T) {
	for _, c := range []struct {
		flushSize    string
		budget, most int64
	}{{"10", 256 << 20, 64 << 10}, {"100000", 1 << 20, 1<<20 + 128<<10}} {
		run(t, connect.Props{"flush.size": c.flushSize, "millrace.spill.max.bytes": "1048576"}, func(r *rig) {
			r.setBudget(c.budget)
			resume, line := r.stall(), strings.Repeat("1", 1000)
			go func() {
				for range 5000 {
					if err := r.task.Put(r.Context(), r.batch(line)); err != nil {
						r.Error(err)
					}
				}
			}()
			synctest.Wait()
			if r.next == 5000 || r.env.Memory.Used() > c.most {
				r.Errorf("took %d records and %d bytes while the store stalled", r.next, r.env.Memory.Used())
			}
			resume()
			landed := int64(0)
			for _, content := range r.store.objects {
				landed += int64(strings.Count(content, "\n"))
			}
			if committed := r.worker.Claim(r.tp).Start; r.next != 5000 || landed != committed || landed < 2500 {
				r.Errorf("read %d records, landed %d and committed %d", r.next, landed, committed)
			}
		})
	}
}

func TestASlashInFileNamesIsSaidToDisableMarkers(t *testing.T) {
	for delimiter, warns := range map[string]bool{"/": true, "+": false} {
		var log strings.Builder
		env := new(sinktest.Worker).Env(1 << 20)
		env.Logger = slog.New(slog.NewTextHandler(&log, nil))
		config := parse(t, hourly("RecordField").With(connect.Props{"file.delim": delimiter, "millrace.success.sources": "shop", "rotate.schedule.interval.ms": "1000"}))
		if err := NewTask(config, newMemoryStore(), env).Close(); err != nil || strings.Contains(log.String(), "file.delim") != warns {
			t.Errorf("file.delim=%s gave %v and logged %q", delimiter, err, log.String())
		}
	}
}
