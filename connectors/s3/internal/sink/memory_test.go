package sink

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/sinktest"
)

// fillWide gives 2,000 partitions 80 records each, in two interleaved hours: 74 MB in all.
func (r *rig) fillWide(budget int64) {
	const partitions = 2000
	r.setBudget(budget)
	wide := func(p int32) connect.TopicPartition { return connect.TopicPartition{Topic: "wide", Partition: p} }
	var claims []connect.Claim
	for p := range int32(partitions) {
		claims = append(claims, r.worker.Claim(wide(p)))
	}
	r.check(r.task.Open(r.Context(), claims))
	lines := slices.Repeat([]string{wideLine(0), wideLine(1)}, 4)
	for round := range int64(10) {
		for p := range int32(partitions) {
			if err := r.task.Put(r.Context(), sinktest.Batch(wide(p), 8*round, lines...)); err != nil || r.env.Memory.Used() > budget {
				r.Fatalf("%d bytes are held: %v", r.env.Memory.Used(), err)
			}
		}
	}
	r.tick()
}

func wideLine(hour int) string {
	return fmt.Sprintf(`{"ts":%d,"pad":"%s"}`, hour*3_600_000, strings.Repeat("x", 450))
}

func TestShortMemoryLeavesObjectsTheirSize(t *testing.T) {
	run(t, hourly("RecordField").With(connect.Props{"flush.size": "80"}), func(r *rig) {
		r.fillWide(16 << 20)
		if len(r.store.objects) != 4000 {
			r.Errorf("got %d objects", len(r.store.objects))
		}
		for key, content := range r.store.objects {
			if content != strings.Repeat(wideLine(strings.Count(key, "01-01-01"))+"\n", 40) {
				r.Fatalf("%s has %d bytes, or wrong ones", key, len(content))
			}
		}
	})
}

func TestWithoutDiskTheLargestDraftsAreSealed(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	run(t, hourly("RecordField"), func(r *rig) {
		r.fillWide(32 << 20)
		// An even share of the budget is 8 KiB an object, and half of that may be slack.
		objects, bytes := r.worker.Figure("millrace_s3_objects_total"), r.worker.Figure("millrace_s3_bytes_total")
		if objects == 0 || bytes/objects < 4<<10 {
			r.Errorf("%v bytes went into %v objects", bytes, objects)
		}
	})
}

func TestAReplayLargerThanMemoryAndDiskLimitStillFits(t *testing.T) {
	run(t, connect.Props{"flush.size": "40"}, func(r *rig) {
		lines := slices.Repeat([]string{strings.Repeat("1", 100_000)}, 40)
		claim := r.leavePendingCut(lines...)
		r.setBudget(1 << 20)
		r.check(r.restart(connect.Props{"millrace.spill.max.bytes": "1"}, claim))
		for _, line := range lines {
			r.put(line)
			if r.env.Memory.Exceeded() {
				r.Fatalf("%d bytes are held", r.env.Memory.Used())
			}
		}
		r.want(40, "partition=0/t+0+0000000000.json")
	})
}

func TestRotationByBytes(t *testing.T) {
	run(t, connect.Props{"millrace.rotate.bytes": "10"}, func(r *rig) {
		r.put("1234", "123", "1", "1234567890", "1")
		r.want(4, "partition=0/t+0+0000000000.json", "partition=0/t+0+0000000003.json")
	})
}

func TestShortMemorySendsPartsBeforeItSeals(t *testing.T) {
	run(t, connect.Props{"flush.size": "30"}, func(r *rig) {
		r.setBudget(8 << 20)
		line := strings.Repeat("1", 1<<20)
		for range 30 {
			r.put(line)
		}
		r.want(30, "partition=0/t+0+0000000000.json")
		if got := r.store.objects["topics/t/partition=0/t+0+0000000000.json"]; got != strings.Repeat(line+"\n", 30) {
			r.Errorf("got %d bytes", len(got))
		}
	})
}

func TestAnotherTasksHoardDoesNotShrinkObjects(t *testing.T) {
	run(t, connect.Props{"flush.size": "3"}, func(r *rig) {
		r.env.Memory.Take(r.env.Memory.Limit())
		defer r.env.Memory.Release(r.env.Memory.Limit())
		for range 3 {
			r.put("1")
			if r.task.pool.Usage().Memory > objectOverhead {
				r.Errorf("%v is held", r.task.pool.Usage())
			}
			time.Sleep(time.Minute)
			r.tick()
		}
		r.want(3, "partition=0/t+0+0000000000.json")
	})
}

func TestWithoutDiskASmallHolderLetsOthersMakeRoomFirst(t *testing.T) {
	run(t, connect.Props{"millrace.spill.max.bytes": "0"}, func(r *rig) {
		r.env.Memory.Take(r.env.Memory.Limit())
		defer r.env.Memory.Release(r.env.Memory.Limit())
		r.put("1")
		r.put("2")
		r.want(connect.NoOffset)
		time.Sleep(minorPatience)
		r.tick()
		r.want(2, "partition=0/t+0+0000000000.json")
	})
}
