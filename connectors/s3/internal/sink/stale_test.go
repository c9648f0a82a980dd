package sink

import (
	"errors"
	"fmt"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/replace"
)

func named(offsets ...int) (keys []string) {
	for _, offset := range offsets {
		keys = append(keys, fmt.Sprintf("partition=0/t+0+%010d.json", offset))
	}
	return keys
}

func replacing(flushSize string) connect.Props {
	return connect.Props{"flush.size": flushSize, replace.Setting: "true"}
}

// afterReset lands offsets 0 to 8 in threes, and resets the partition.
func afterReset(t *testing.T, to int64, test func(f *fixture)) {
	run(t, connect.Props{"flush.size": "3"}, func(f *fixture) {
		f.put("0", "1", "2", "3", "4", "5", "6", "7", "8")
		f.worker.Reset(f.tp, to)
		test(f)
	})
}

// reopen starts a new task as the worker would, when Kafka's records start at oldest.
func (f *fixture) reopen(props connect.Props, oldest int64) error {
	claim := func() connect.Claim { c := f.worker.Claim(f.tp); c.Oldest = oldest; return c }
	err := f.restart(props, claim())
	if errors.Is(err, connect.ErrPartitionsLost) {
		return f.restart(props, claim())
	}
	return err
}

func TestNothingIsDeletedUnlessAsked(t *testing.T) {
	afterReset(t, 4, func(f *fixture) {
		f.check(f.reopen(connect.Props{"flush.size": "5"}, 0))
		f.put("4", "5", "6", "7", "8")
		f.want(9, named(0, 3, 4, 6)...)
		if f.store.listings != 0 {
			f.Error("the bucket was listed")
		}
	})
}

func TestOldObjectsGoOnlyAsTheirRecordsLandAgain(t *testing.T) {
	afterReset(t, 1, func(f *fixture) {
		others := []string{"topics/t/partition=0/t+1+0000000003.json", "topics/t/partition=0/_SUCCESS", "other/t/partition=0/t+0+0000000003.json"}
		for _, key := range others {
			f.store.objects[key] = "kept"
		}
		f.check(f.reopen(replacing("4"), 0))
		f.put("0", "1", "2", "3")
		f.check(f.reopen(replacing("4"), 0))
		if f.store.objects["topics/t/"+named(6)[0]] == "" || f.store.objects["topics/t/"+named(3)[0]] != "" {
			f.Fatalf("after the first segment: %q", f.store.objects)
		}
		f.put("4", "5", "6", "7")
		for _, key := range others {
			if f.store.objects[key] != "kept" {
				f.Errorf("%s is gone", key)
			}
			delete(f.store.objects, key)
		}
		f.want(8, named(0, 4)...)
		listings := f.store.listings
		f.check(f.reopen(replacing("4"), 0))
		if f.store.listings != listings {
			f.Error("a plain restart listed the bucket")
		}
	})
}

func TestTurningReplacingOffStopsTheDeletes(t *testing.T) {
	afterReset(t, 0, func(f *fixture) {
		f.check(f.reopen(replacing("2"), 0))
		f.check(f.reopen(connect.Props{"flush.size": "4"}, 0))
		f.put("0", "1", "2", "3")
		f.want(4, named(0, 3, 6)...)
	})
}

func TestASegmentThatKafkaHasPartlyLostStays(t *testing.T) {
	afterReset(t, 4, func(f *fixture) {
		f.check(f.reopen(replacing("1"), 4))
		f.put("6", "7")
		f.want(8, named(0, 3, 6, 7)...)
	})
}

func TestAbandonedUploadsOfClaimedPartitionsAreAborted(t *testing.T) {
	run(t, nil, func(f *fixture) {
		_, _ = f.store.Begin(f.Context(), "topics/routed/dt=1/t+0+0000000007.json", "")
		others, _ := f.store.Begin(f.Context(), "topics/routed/dt=1/t+1+0000000007.json", "")
		f.check(f.reopen(nil, 0))
		if len(f.store.uploads) != 1 || !f.store.uploads[others.(*memoryUpload)] {
			f.Errorf("%d uploads are left", len(f.store.uploads))
		}
		f.check(others.Abort(f.Context()))
	})
}
