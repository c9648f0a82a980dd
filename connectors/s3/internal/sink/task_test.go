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
	run(t, nil, func(f *fixture) {
		f.worker.Tolerate = true
		f.wantError(f.task.Put(f.Context(), f.batch("")), "offset 0 of t-0", "behavior.on.null.values=ignore")
		f.check(f.revoke(false))
		f.want(connect.NoOffset)
	})
	ignore := connect.Props{"behavior.on.null.values": "ignore", "errors.deadletterqueue.topic.name": "dead"}
	run(t, ignore, func(f *fixture) {
		f.put("", "")
		f.flush()
		f.want(2)
		f.put("1", "")
		f.flush()
		f.want(2) // not past a record that is still in memory
	})
	run(t, ignore.With(connect.Props{"errors.tolerance": "all"}), func(f *fixture) {
		f.worker.Tolerate = true
		f.put("1", "")
		if !slices.Equal(f.worker.Rejected(), []int64{1}) {
			f.Errorf("reported %v", f.worker.Rejected())
		}
	})
}

func TestBadRecordsAreRejectedAndNameNoObject(t *testing.T) {
	run(t, hourly("RecordField").With(connect.Props{"flush.size": "1"}), func(f *fixture) {
		f.worker.Tolerate = true
		batch := f.batch(`{"ts":"soon"}`, atMinute(0), atMinute(0), atMinute(0))
		batch.Records[1].Topic = "../other"
		batch.Records[2].ValueSchema = &connect.Schema{Type: connect.TypeStruct, Fields: []connect.Field{
			{Name: "ts", Schema: &connect.Schema{Type: connect.TypeInt64}},
			{Name: "required", Schema: &connect.Schema{Type: connect.TypeString}},
		}}
		unwritable := batch.Struct(batch.Records[2].ValueSchema)
		unwritable.Values[0] = connect.Int64(0)
		batch.Records[2].Value = unwritable.Value()
		f.check(f.task.Put(f.Context(), batch))
		f.want(4, "1970-01-01-00/t+0+0000000003.json")
		if !slices.Equal(f.worker.Rejected(), []int64{0, 1, 2}) {
			f.Errorf("rejected %v", f.worker.Rejected())
		}
		f.worker.Tolerate = false
		f.wantError(f.task.Put(f.Context(), f.batch("{}")), `"ts" is not in`)
		f.check(f.revoke(false))
		f.want(4, "1970-01-01-00/t+0+0000000003.json")
	})
}

// leavePendingSegment records the lines as a segment, and fails to publish it.
func (f *fixture) leavePendingSegment(lines ...string) connect.Claim {
	f.store.before = func(context.Context, string) error { return connect.Retriable(errNoReply) }
	f.put(lines...)
	if err := f.task.Tick(f.Context()); !connect.IsRetriable(err) {
		f.Fatalf("got %v, want a retriable error", err)
	}
	f.store.before = nil
	return f.worker.Claim(f.tp)
}

func TestReplayKeepsItsRangeAndClock(t *testing.T) {
	run(t, hourly("Wallclock").With(connect.Props{"flush.size": "2"}), func(f *fixture) {
		claim := f.leavePendingSegment("1", "2")
		time.Sleep(5 * time.Hour)
		f.check(f.restart(hourly("Wallclock").With(connect.Props{"flush.size": "1"}), claim))
		f.put("1")
		f.flush()
		f.want(0)
		f.put("2", "3")
		f.want(3, "2000-01-01-00/t+0+0000000000.json", "2000-01-01-05/t+0+0000000002.json")
	})
}

func TestReplayThatDiffersFailsWithTheRemedy(t *testing.T) {
	const remedy = "millrace rewind warehouse --to t:0:0"
	run(t, connect.Props{"flush.size": "2"}, func(f *fixture) {
		claim := f.leavePendingSegment("1", "2")
		f.check(f.restart(connect.Props{"topics.dir": "other"}, claim))
		f.wantError(f.task.Put(f.Context(), f.batch("1", "2")), "other objects", remedy)

		claim.Start = 1
		f.check(f.restart(nil, claim))
		f.wantError(f.task.Put(f.Context(), f.batch("2", "3")), "as 2 records, but now give 1", remedy)
		f.check(f.revoke(false))
		f.want(0)

		claim.Start, claim.Committed.Metadata = 0, "" // as the remedy leaves it
		f.check(f.restart(connect.Props{"flush.size": "1"}, claim))
		f.put("1")
		f.want(1, "partition=0/t+0+0000000000.json")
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
	run(t, connect.Props{"flush.size": "1"}, func(f *fixture) {
		f.env.Committer = hookedCommitter{&f.worker, func() error { time.Sleep(time.Second); return connect.ErrPartitionsLost }}
		f.put("1", "2")
		if err := f.revoke(false); !errors.Is(err, connect.ErrPartitionsLost) {
			f.Fatalf("got %v", err)
		}
		f.want(connect.NoOffset)
	})
}

func TestOnlyACleanRevokeFinishesSegments(t *testing.T) {
	for _, lost := range []bool{false, true} {
		run(t, connect.Props{"flush.size": "2"}, func(f *fixture) {
			f.env.Committer = hookedCommitter{&f.worker, func() error { time.Sleep(time.Second); return nil }}
			f.put("1", "2", "3", "4", "5")
			f.check(f.revoke(lost))
			if lost {
				f.want(0)
			} else {
				f.want(4, "partition=0/t+0+0000000000.json", "partition=0/t+0+0000000002.json")
			}
		})
	}
}

func TestRecordsOutOfOrderAreNotWritten(t *testing.T) {
	run(t, nil, func(f *fixture) {
		f.put("1", "2")
		f.next = 1
		if err := f.task.Put(f.Context(), f.batch("2")); !errors.Is(err, connect.ErrPartitionsLost) {
			f.Fatalf("got %v", err)
		}
	})
}

func TestFailedUploadIsAborted(t *testing.T) {
	for _, failing := range []string{"part", "complete"} {
		run(t, connect.Props{"flush.size": "2", "s3.part.size": "5242880"}, func(f *fixture) {
			f.store.before = func(_ context.Context, action string) error {
				time.Sleep(time.Second)
				if action == failing {
					return errNoReply
				}
				return nil
			}
			f.put(strings.Repeat("1", 6<<20), "2")
			f.wantError(f.revoke(false), errNoReply.Error())
			f.want(0) // run checks that no upload is left
		})
	}
}

// stall makes the store wait until the returned function is called.
func (f *fixture) stall() (resume func()) {
	open := make(chan struct{})
	f.store.before = func(context.Context, string) error { <-open; return nil }
	return func() { close(open); synctest.Wait() }
}

func TestSlowStoreAppliesBackpressure(t *testing.T) {
	for _, c := range []struct {
		flushSize    string
		budget, most int64
	}{{"10", 256 << 20, 64 << 10}, {"100000", 1 << 20, 1<<20 + 128<<10}} {
		run(t, connect.Props{"flush.size": c.flushSize, "millrace.spill.max.bytes": "1048576"}, func(f *fixture) {
			f.setBudget(c.budget)
			resume, line := f.stall(), strings.Repeat("1", 1000)
			go func() {
				for range 5000 {
					if err := f.task.Put(f.Context(), f.batch(line)); err != nil {
						f.Error(err)
					}
				}
			}()
			synctest.Wait()
			if f.next == 5000 || f.env.Memory.Used() > c.most {
				f.Errorf("took %d records and %d bytes while the store stalled", f.next, f.env.Memory.Used())
			}
			resume()
			landed := int64(0)
			for _, content := range f.store.objects {
				landed += int64(strings.Count(content, "\n"))
			}
			if committed := f.worker.Claim(f.tp).Start; f.next != 5000 || landed != committed || landed < 2500 {
				f.Errorf("read %d records, landed %d and committed %d", f.next, landed, committed)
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
