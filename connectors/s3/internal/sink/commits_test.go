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
		run(t, nil, func(f *fixture) {
			var requests atomic.Int32
			f.env.Committer = hookedCommitter{&f.worker, func() error { requests.Add(1); time.Sleep(time.Second); return outcome }}
			var all sync.WaitGroup
			for p := range int32(2000) {
				all.Go(func() {
					tp := connect.TopicPartition{Topic: "wide", Partition: p}
					err := f.task.commits.commit(f.Context(), tp, connect.Commit{Offset: 7})
					if !errors.Is(err, outcome) || (f.worker.Claim(tp).Start == 7) != (outcome == nil) {
						f.Errorf("%s got %v, and is at %d", tp, err, f.worker.Claim(tp).Start)
					}
				})
			}
			all.Wait()
			if requests.Load() != maxCommitRequests+2000/maxCommitBatch {
				f.Errorf("it took %d requests", requests.Load())
			}
		})
	}
}
