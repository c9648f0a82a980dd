package connecttest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/millrace-cdc/millrace/connect"
)

// SourceCase is a source whose one task reads the same records in the same order on every run.
type SourceCase struct {
	Plugin connect.SourcePlugin
	// Config must make the task emit its records in several batches.
	Config connect.Props
	// Count is how many records the task has to read.
	Count int
	// Timeout is how long a run or a stop may take, or 0 for 30 seconds.
	Timeout time.Duration
}

// CheckSource reads a source's records and returns them. It checks that they fit
// their schemas, that the task stops when told to, and that a task which starts
// from any offset that was emitted loses no record and does not start over.
func CheckSource(c SourceCase) ([]connect.Record, error) {
	if err := CheckPlugin(c.Plugin); err != nil {
		return nil, err
	}
	env := NewEnv()
	whole, err := c.run(env, offsets{}, func(records []connect.Record) bool { return len(records) >= c.Count })
	if err != nil {
		return nil, err
	}
	resumed := false
	for _, point := range whole.checkpoints {
		rest := whole.records[point.records:]
		if len(rest) == 0 {
			break
		}
		again, err := c.run(env, point.offsets, func(records []connect.Record) bool {
			return len(records) >= len(rest) && slices.EqualFunc(records[len(records)-len(rest):], rest, sameRecord)
		})
		if err != nil {
			return nil, fmt.Errorf("from the offsets %v, after which %d records are due: %w", point.offsets, len(rest), err)
		}
		if len(again.records) < len(whole.records) {
			resumed = true
		}
	}
	if !resumed {
		return nil, errors.New("the task never resumed past its first record; emit several batches, Advance in each, and read env.Offsets")
	}
	return whole.records, nil
}

// offsets maps the JSON of a partition to its offset.
type offsets map[string]connect.SourceOffset

func (o offsets) Offset(_ context.Context, partition connect.SourcePartition) (connect.SourceOffset, error) {
	key, err := json.Marshal(partition)
	return maps.Clone(o[string(key)]), err
}

// store keeps an offset as it would read back from Kafka.
func (o offsets) store(position connect.SourcePosition) error {
	stored := connect.SourceOffset{}
	for name, value := range position.Offset {
		switch v := reflect.ValueOf(value); {
		case v.CanInt():
			stored[name] = v.Int()
		case v.CanUint():
			stored[name] = int64(v.Uint())
		case v.CanFloat():
			stored[name] = v.Float()
		case value == nil || v.Kind() == reflect.String || v.Kind() == reflect.Bool:
			stored[name] = value
		default:
			return fmt.Errorf("the offset's %q is a %T; offsets hold only strings, booleans and numbers", name, value)
		}
	}
	key, err := json.Marshal(position.Partition)
	o[string(key)] = stored
	return err
}

// checkpoint holds the offsets that would be committed after a number of records.
type checkpoint struct {
	records int
	offsets offsets
}

// sourceRun is the output of one task. Like the worker, it fills batches on another goroutine.
type sourceRun struct {
	fills       chan func(*connect.SourceBatch) error
	unfilled    sync.WaitGroup
	records     []connect.Record
	committed   offsets
	checkpoints []checkpoint
}

func (r *sourceRun) Emit(ctx context.Context, _ int, fill func(*connect.SourceBatch) error) error {
	r.unfilled.Add(1)
	select {
	case r.fills <- fill:
		return nil
	case <-ctx.Done():
		r.unfilled.Done()
		return ctx.Err()
	}
}

func (r *sourceRun) Sync(context.Context) error {
	r.unfilled.Wait()
	return nil
}

func (r *sourceRun) take(batch *connect.SourceBatch) error {
	for _, record := range batch.Records {
		if err := checkRecord(&record); err != nil {
			return fmt.Errorf("record %d: %w", len(r.records), err)
		}
		r.records = append(r.records, record.Clone())
	}
	for _, position := range batch.Positions {
		if err := r.committed.store(position); err != nil {
			return err
		}
	}
	if len(batch.Positions) > 0 {
		r.checkpoints = append(r.checkpoints, checkpoint{len(r.records), maps.Clone(r.committed)})
	}
	return nil
}

// run runs a task until it has emitted enough.
func (c SourceCase) run(env *connect.TaskEnv, from offsets, enough func([]connect.Record) bool) (*sourceRun, error) {
	timeout := cmp.Or(c.Timeout, defaultTimeout)
	connector, err := firstTask(c.Plugin, c.Config)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithTimeout(context.Background(), timeout)
	defer stop()
	task, err := connector.StartTask(ctx, &connect.SourceEnv{TaskEnv: env, Offsets: from})
	if err != nil {
		return nil, fmt.Errorf("StartTask: %w", err)
	}
	run := &sourceRun{fills: make(chan func(*connect.SourceBatch) error, 4), committed: maps.Clone(from)}
	var runErr error
	go func() {
		defer close(run.fills)
		if err := guard(func() error { return task.Run(ctx, run) }); err != nil && !errors.Is(err, ctx.Err()) {
			runErr = fmt.Errorf("Run: %w", err)
		}
	}()
	var done bool
	for stuck := time.After(2 * timeout); ; {
		select {
		case <-stuck:
			return nil, errors.New("Run does not return when its context ends")
		case fill, running := <-run.fills:
			if !running {
				err = errors.Join(err, runErr, task.Close())
				if err == nil && !done {
					err = fmt.Errorf("the task emitted %d records, which are not those that are due", len(run.records))
				}
				return run, err
			}
			var batch connect.SourceBatch
			fillErr := guard(func() error { return fill(&batch) }) // As in the worker, every fill is called.
			if err == nil && !done {
				err = cmp.Or(fillErr, run.take(&batch))
				done = enough(run.records)
			}
			endBatch(&batch.Arena, batch.Records)
			run.unfilled.Done()
			if done || err != nil {
				stop()
			}
		}
	}
}
