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
func (f *fixture) fillWide(budget int64) {
	const partitions = 2000
	f.setBudget(budget)
	wide := func(p int32) connect.TopicPartition { return connect.TopicPartition{Topic: "wide", Partition: p} }
	var claims []connect.Claim
	for p := range int32(partitions) {
		claims = append(claims, f.worker.Claim(wide(p)))
	}
	f.check(f.task.Open(f.Context(), claims))
	lines := slices.Repeat([]string{wideLine(0), wideLine(1)}, 4)
	for round := range int64(10) {
		for p := range int32(partitions) {
			if err := f.task.Put(f.Context(), sinktest.Batch(wide(p), 8*round, lines...)); err != nil || f.env.Memory.Used() > budget {
				f.Fatalf("%d bytes are held: %v", f.env.Memory.Used(), err)
			}
		}
	}
	f.tick()
}

func wideLine(hour int) string {
	return fmt.Sprintf(`{"ts":%d,"pad":"%s"}`, hour*3_600_000, strings.Repeat("x", 450))
}

func TestShortMemoryLeavesObjectsTheirSize(t *testing.T) {
	run(t, hourly("RecordField").With(connect.Props{"flush.size": "80"}), func(f *fixture) {
		f.fillWide(16 << 20)
		if len(f.store.objects) != 4000 {
			f.Errorf("got %d objects", len(f.store.objects))
		}
		for key, content := range f.store.objects {
			if content != strings.Repeat(wideLine(strings.Count(key, "01-01-01"))+"\n", 40) {
				f.Fatalf("%s has %d bytes, or wrong ones", key, len(content))
			}
		}
	})
}

func TestWithoutDiskTheLargestSegmentsAreClosed(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	run(t, hourly("RecordField"), func(f *fixture) {
		f.fillWide(32 << 20)
		// An even share of the budget is 8 KiB an object, and half of that may be slack.
		objects, bytes := f.worker.Metric("millrace_s3_objects_total"), f.worker.Metric("millrace_s3_bytes_total")
		if objects == 0 || bytes/objects < 4<<10 {
			f.Errorf("%v bytes went into %v objects", bytes, objects)
		}
	})
}

func TestAReplayLargerThanMemoryAndDiskLimitStillFits(t *testing.T) {
	run(t, connect.Props{"flush.size": "40"}, func(f *fixture) {
		lines := slices.Repeat([]string{strings.Repeat("1", 100_000)}, 40)
		claim := f.leavePendingSegment(lines...)
		f.setBudget(1 << 20)
		f.check(f.restart(connect.Props{"millrace.spill.max.bytes": "1"}, claim))
		for _, line := range lines {
			f.put(line)
			if f.env.Memory.Exceeded() {
				f.Fatalf("%d bytes are held", f.env.Memory.Used())
			}
		}
		f.want(40, "partition=0/t+0+0000000000.json")
	})
}

func TestRotationByBytes(t *testing.T) {
	run(t, connect.Props{"millrace.rotate.bytes": "10"}, func(f *fixture) {
		f.put("1234", "123", "1", "1234567890", "1")
		f.want(4, "partition=0/t+0+0000000000.json", "partition=0/t+0+0000000003.json")
	})
}

func TestShortMemorySendsPartsBeforeItClosesSegments(t *testing.T) {
	run(t, connect.Props{"flush.size": "30"}, func(f *fixture) {
		f.setBudget(8 << 20)
		line := strings.Repeat("1", 1<<20)
		for range 30 {
			f.put(line)
		}
		f.want(30, "partition=0/t+0+0000000000.json")
		if got := f.store.objects["topics/t/partition=0/t+0+0000000000.json"]; got != strings.Repeat(line+"\n", 30) {
			f.Errorf("got %d bytes", len(got))
		}
	})
}

func TestAnotherTasksMemoryDoesNotShrinkObjects(t *testing.T) {
	run(t, connect.Props{"flush.size": "3"}, func(f *fixture) {
		f.env.Memory.Take(f.env.Memory.Limit())
		defer f.env.Memory.Release(f.env.Memory.Limit())
		for range 3 {
			f.put("1")
			if f.task.pool.Usage().Memory > objectOverhead {
				f.Errorf("%v is held", f.task.pool.Usage())
			}
			time.Sleep(time.Minute)
			f.tick()
		}
		f.want(3, "partition=0/t+0+0000000000.json")
	})
}

func TestWithoutDiskASmallHolderLetsOthersMakeRoomFirst(t *testing.T) {
	run(t, connect.Props{"millrace.spill.max.bytes": "0"}, func(f *fixture) {
		f.env.Memory.Take(f.env.Memory.Limit())
		defer f.env.Memory.Release(f.env.Memory.Limit())
		f.put("1")
		f.put("2")
		f.want(connect.NoOffset)
		time.Sleep(smallHolderWait)
		f.tick()
		f.want(2, "partition=0/t+0+0000000000.json")
	})
}
