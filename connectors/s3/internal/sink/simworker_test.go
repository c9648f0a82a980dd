package sink

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/sinktest"
)

// process is a worker that runs the real task. It does one thing at a time, when
// the simulation tells it to, and goes on doing so as a zombie.
type process struct {
	*connection
	sim       *simulation
	env       *connect.SinkEnv
	task      *Task
	positions map[connect.TopicPartition]int64
	busy      atomic.Bool
	ended     bool
}

func (s *simulation) startProcess() {
	p := &process{
		connection: &connection{backend: &s.backend, id: len(s.processes)}, sim: s,
		env: (&sinktest.Worker{Tolerate: true}).Env(s.memory), positions: map[connect.TopicPartition]int64{},
	}
	p.env.Committer = p.connection
	p.task = NewTask(s.config, p.connection, p.env)
	s.mu.Lock()
	s.processes = append(s.processes, p)
	s.mu.Unlock()
	p.do(func(ctx context.Context) error { return p.join(ctx, s.partitions) })
}

// do runs a call in the background, and treats its error as the worker would.
func (p *process) do(call func(ctx context.Context) error) {
	p.busy.Store(true)
	go func() {
		defer p.busy.Store(false)
		ctx := context.Background()
		if err := call(ctx); err != nil {
			p.recover(ctx, err)
		}
	}()
}

func (p *process) recover(ctx context.Context, err error) {
	lost := errors.Is(err, connect.ErrPartitionsLost)
	if !lost && !connect.IsRetriable(err) {
		p.mu.Lock()
		p.violate("the task failed: %w", err)
		p.mu.Unlock()
	}
	_ = p.task.Revoke(ctx, p.sim.partitions, lost)
	if !lost {
		p.end()
	} else if err := p.join(ctx, p.sim.partitions); err != nil {
		p.recover(ctx, err)
	}
}

func (p *process) end() {
	_ = p.task.Close()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ended = true
	if used := p.env.Memory.Used(); used != 0 {
		p.violate("a closed task holds %d bytes", used)
	}
}

// join starts a generation, which fences every earlier commit, and opens partitions.
func (p *process) join(ctx context.Context, partitions []connect.TopicPartition) error {
	p.mu.Lock()
	if p.killed || p != p.sim.owner() {
		p.mu.Unlock()
		return connect.Retriable(errors.New("another process has the partitions"))
	}
	p.backend.generation++
	p.generation = p.backend.generation
	var claims []connect.Claim
	for _, tp := range partitions {
		commit, ok := p.commits[tp]
		if !ok {
			commit.Offset = connect.NoOffset
		}
		p.positions[tp] = max(commit.Offset, 0)
		claims = append(claims, connect.Claim{TopicPartition: tp, Committed: commit, Start: p.positions[tp], End: simLogLength})
	}
	p.mu.Unlock()
	return p.task.Open(ctx, claims)
}

func (p *process) consume(tp connect.TopicPartition, most int64) {
	log, from := p.sim.logs[tp], p.positions[tp]
	batch := &connect.SinkBatch{Original: tp, Next: min(from+most, int64(len(log)))}
	for offset := from; offset < batch.Next; offset++ {
		if entry := log[offset]; !entry.marker {
			r := sinktest.Batch(tp, offset, entry.line).Records[0]
			r.Topic = "merged"
			batch.Records = append(batch.Records, r)
			entry.arrivals[hourOf(time.Now())] = true
		}
	}
	p.positions[tp] = batch.Next
	p.do(func(ctx context.Context) error { return p.task.Put(ctx, batch) })
}

func (p *process) flush(ctx context.Context) error {
	_, err := p.task.Flush(ctx, nil)
	return err
}

// handOver gives up a partition cleanly and gets it back.
func (p *process) handOver(tp connect.TopicPartition) {
	p.do(func(ctx context.Context) error {
		limited, cancel := context.WithTimeout(ctx, time.Hour)
		defer cancel()
		if err := p.task.Revoke(limited, []connect.TopicPartition{tp}, false); err != nil {
			return err
		}
		return p.join(ctx, []connect.TopicPartition{tp})
	})
}

func hourOf(t time.Time) string { return t.UTC().Format("/2006-01-02-15/") }
