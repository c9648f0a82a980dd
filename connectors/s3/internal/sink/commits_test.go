package sink

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/connect"
)

func TestWaitingCommitsShareARequestAndItsOutcome(t *testing.T) {
	for _, outcome := range []error{nil, connect.ErrPartitionsLost} {
		run(t, nil, func(r *rig) {
			var requests atomic.Int32
			r.env.Committer = hookedCommitter{&r.worker, func() error { requests.Add(1); time.Sleep(time.Second); return outcome }}
			var all sync.WaitGroup
			for p := range int32(2000) {
				all.Go(func() {
					tp := connect.TopicPartition{Topic: "wide", Partition: p}
					err := r.task.commits.commit(r.Context(), tp, connect.Commit{Offset: 7})
					if !errors.Is(err, outcome) || (r.worker.Claim(tp).Start == 7) != (outcome == nil) {
						r.Errorf("%s got %v, and is at %d", tp, err, r.worker.Claim(tp).Start)
					}
				})
			}
			all.Wait()
			if requests.Load() != maxCommitRequests+2000/maxCommitBatch {
				r.Errorf("it took %d requests", requests.Load())
			}
		})
	}
}
