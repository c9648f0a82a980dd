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
func afterReset(t *testing.T, to int64, test func(r *rig)) {
	run(t, connect.Props{"flush.size": "3"}, func(r *rig) {
		r.put("0", "1", "2", "3", "4", "5", "6", "7", "8")
		r.worker.Reset(r.tp, to)
		test(r)
	})
}

// reopen starts a new task as the worker would, when Kafka's records start at oldest.
func (r *rig) reopen(props connect.Props, oldest int64) error {
	claim := func() connect.Claim { c := r.worker.Claim(r.tp); c.Oldest = oldest; return c }
	err := r.restart(props, claim())
	if errors.Is(err, connect.ErrPartitionsLost) {
		return r.restart(props, claim())
	}
	return err
}

func TestNothingIsDeletedUnlessAsked(t *testing.T) {
	afterReset(t, 4, func(r *rig) {
		r.check(r.reopen(connect.Props{"flush.size": "5"}, 0))
		r.put("4", "5", "6", "7", "8")
		r.want(9, named(0, 3, 4, 6)...)
		if r.store.listings != 0 {
			r.Error("the bucket was listed")
		}
	})
}

func TestOldObjectsGoOnlyAsTheirRecordsLandAgain(t *testing.T) {
	afterReset(t, 1, func(r *rig) {
		others := []string{"topics/t/partition=0/t+1+0000000003.json", "topics/t/partition=0/_SUCCESS", "other/t/partition=0/t+0+0000000003.json"}
		for _, key := range others {
			r.store.objects[key] = "kept"
		}
		r.check(r.reopen(replacing("4"), 0))
		r.put("0", "1", "2", "3")
		r.check(r.reopen(replacing("4"), 0))
		if r.store.objects["topics/t/"+named(6)[0]] == "" || r.store.objects["topics/t/"+named(3)[0]] != "" {
			r.Fatalf("after the first cut: %q", r.store.objects)
		}
		r.put("4", "5", "6", "7")
		for _, key := range others {
			if r.store.objects[key] != "kept" {
				r.Errorf("%s is gone", key)
			}
			delete(r.store.objects, key)
		}
		r.want(8, named(0, 4)...)
		listings := r.store.listings
		r.check(r.reopen(replacing("4"), 0))
		if r.store.listings != listings {
			r.Error("a plain restart listed the bucket")
		}
	})
}

func TestTurningReplacingOffStopsTheDeletes(t *testing.T) {
	afterReset(t, 0, func(r *rig) {
		r.check(r.reopen(replacing("2"), 0))
		r.check(r.reopen(connect.Props{"flush.size": "4"}, 0))
		r.put("0", "1", "2", "3")
		r.want(4, named(0, 3, 6)...)
	})
}

func TestACutThatKafkaHasPartlyLostStays(t *testing.T) {
	afterReset(t, 4, func(r *rig) {
		r.check(r.reopen(replacing("1"), 4))
		r.put("6", "7")
		r.want(8, named(0, 3, 6, 7)...)
	})
}

func TestAbandonedUploadsOfClaimedPartitionsAreAborted(t *testing.T) {
	run(t, nil, func(r *rig) {
		_, _ = r.store.Begin(r.Context(), "topics/routed/dt=1/t+0+0000000007.json", "")
		others, _ := r.store.Begin(r.Context(), "topics/routed/dt=1/t+1+0000000007.json", "")
		r.check(r.reopen(nil, 0))
		if len(r.store.uploads) != 1 || !r.store.uploads[others.(*memoryUpload)] {
			r.Errorf("%d uploads are left", len(r.store.uploads))
		}
		r.check(others.Abort(r.Context()))
	})
}
