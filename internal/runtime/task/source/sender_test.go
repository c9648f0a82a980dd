package source

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
	"github.com/millrace-cdc/millrace/internal/runtime/task"
	"github.com/millrace-cdc/millrace/internal/runtime/task/tasktest"
)

// All tasks of a worker commit through one producer, so an earlier commit that is cancelled makes later ones fail too.
func TestACommitIsRetriedAfterAnEarlierOneWasCancelled(t *testing.T) {
	t.Parallel()
	host, fake := tasktest.NewHostWithKafka(t, connect.Props{"offset.flush.timeout.ms": "60000"})
	offsets := state.SourceOffsets{Connector: "c", Shared: host.Stores.Offsets}
	at := func(pos int64) []connect.SourcePosition {
		return []connect.SourcePosition{{Partition: connect.SourcePartition{"b": 1}, Offset: connect.SourceOffset{"pos": pos}}}
	}

	var down atomic.Bool
	refused := make(chan struct{}, 1)
	fake.ControlKey(int16(kmsg.Produce), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		select {
		case refused <- struct{}{}:
		default:
		}
		return refuse(request, kerr.NotEnoughReplicas), nil, down.Load()
	})
	s := &sender{Attempt: &task.Attempt{Task: &task.Task{Host: host}}, offsets: offsets}
	for i, timeout := range []time.Duration{time.Minute, time.Second} { // It is cancelled, and it times out.
		down.Store(true)
		earlier, giveUp := context.WithTimeout(t.Context(), timeout)
		go func() { _ = offsets.Write(earlier, at(0)) }()
		<-refused
		time.AfterFunc(1500*time.Millisecond, giveUp)
		s.acknowledged = at(int64(i + 1))
		if err := s.commit(t.Context()); !connect.IsRetriable(err) {
			t.Fatalf("the commit gave %v, which would fail the task", err)
		}
		down.Store(false)
		tasktest.Check(t, s.commit(t.Context()))
		<-refused
		offset, err := offsets.Offset(t.Context(), at(0)[0].Partition)
		tasktest.Check(t, err)
		if offset["pos"] != int64(i+1) {
			t.Errorf("the offset is %v", offset)
		}
	}
}

func TestAnAbandonedTaskLearnsThatNothingWasCommitted(t *testing.T) {
	ctx, abandon := context.WithCancel(t.Context())
	abandon()
	s := &sender{acknowledged: []connect.SourcePosition{{Offset: connect.SourceOffset{"pos": 1}}}}
	if err := s.commit(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("the commit gave %v", err)
	}
}

func TestANestedPartitionDoesNotCrashTheWorker(t *testing.T) {
	counter := prometheus.NewCounter(prometheus.CounterOpts{Name: "unused"})
	s := &sender{Attempt: &task.Attempt{Task: new(task.Task)}, records: counter, bytes: counter}
	for pos := range 2 {
		b := newBatch()
		b.positions = []connect.SourcePosition{{Partition: connect.SourcePartition{"shards": []int{1}}, Offset: connect.SourceOffset{"pos": pos}}}
		s.inFlight.push(b)
		if s.finishOldest() != nil || len(s.acknowledged) != 1 || s.acknowledged[0].Offset["pos"] != pos {
			t.Fatalf("after batch %d the offsets to commit are %v", pos, s.acknowledged)
		}
	}
}
