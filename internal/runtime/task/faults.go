package task

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/backoff"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
)

// Stage is the step at which a record failed.
type Stage string

// The stages, under the names that Connect writes in a dead letter's headers.
const (
	StageKey       Stage = "KEY_CONVERTER"
	StageValue     Stage = "VALUE_CONVERTER"
	StageHeader    Stage = "HEADER_CONVERTER"
	StageTransform Stage = "TRANSFORMATION"
	StagePut       Stage = "TASK_PUT"
	StageProduce   Stage = "KAFKA_PRODUCE"
)

// Fault is why one record cannot be handled. It has no Unwrap method on purpose:
// a retriable cause whose retries have run out must fail the task, not restart it.
type Fault struct {
	Stage Stage
	// Class and Setting name the plugin that failed, if one did.
	Class, Setting string
	Cause          error
}

func (f *Fault) Error() string {
	if f.Setting == "" {
		return f.Cause.Error()
	}
	return fmt.Sprintf("%s (%s) failed: %v", f.Setting, f.Class, f.Cause)
}

// IsOfRecord reports whether the fault lies in this record. If not, any record would have failed, and skipping this one is no help.
func (f *Fault) IsOfRecord() bool { return !connect.IsRetriable(f.Cause) && !connect.IsFatal(f.Cause) }

const skipSummaryInterval = time.Minute

// FaultPolicy applies a connector's errors.* settings. It is safe for concurrent use.
type FaultPolicy struct {
	spec.Errors
	logger                   *slog.Logger
	skipped, failed, retried connect.Counter
	skips                    *atomic.Int64

	mu          sync.Mutex
	lastSummary time.Time
}

// NewFaultPolicy returns the policy of the attempt's connector.
func NewFaultPolicy(a *Attempt) *FaultPolicy {
	return &FaultPolicy{
		Errors: a.Spec.Errors, logger: a.Logger, skips: &a.Figures.Skipped,
		failed:  a.Metrics.Counter("kafka_connect_task_error_total_record_errors", "Records that could not be handled."),
		retried: a.Metrics.Counter("kafka_connect_task_error_total_retries", "Further attempts at a transform or converter."),
		skipped: a.Metrics.Counter("kafka_connect_task_error_total_records_skipped", "Records that errors.tolerance=all let the task skip."),
	}
}

// Retry calls again while the fault is retriable, for up to errors.retry.timeout, and
// shows the task as RESTARTING meanwhile. It returns the last fault, or nil after a success.
func (p *FaultPolicy) Retry(ctx context.Context, stages *Stages, f *Fault, again func() *Fault) *Fault {
	if !connect.IsRetriable(f.Cause) {
		return f
	}
	defer stages.outage.end()
	if p.RetryTimeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, p.RetryTimeout)
		defer cancel()
	}
	delays := backoff.Backoff{Min: 300 * time.Millisecond, Max: p.RetryMaxDelay}
	for f != nil && p.RetryTimeout != 0 && connect.IsRetriable(f.Cause) {
		stages.outage.show(f.Error())
		if delays.Wait(ctx) != nil {
			break
		}
		p.retried.Add(1)
		f = again()
	}
	return f
}

// Tolerate counts and logs a fault. It returns nil if the record is to be skipped, or else the error that fails the task.
func (p *FaultPolicy) Tolerate(r *connect.Record, f *Fault) error {
	switch {
	case connect.IsRetriable(f.Cause):
		return fmt.Errorf("%w\nGave up as errors.retry.timeout says; remove that setting to wait out an outage, and restart the task", f)
	case connect.IsFatal(f.Cause):
		return fmt.Errorf("%w\nMend the cause and restart the task", f)
	}
	p.failed.Add(1)
	if p.Log {
		attributes := []any{"stage", f.Stage, "topic", r.Topic, "error", f}
		if p.LogRecords {
			attributes = append(attributes, "partition", r.Partition, "offset", r.Offset, "timestamp", r.Timestamp)
		}
		p.logger.Error("a record cannot be handled", attributes...)
	}
	if !p.Tolerated() {
		where := "a record of " + r.Topic
		if r.Offset != connect.NoOffset {
			where = fmt.Sprintf("the record at offset %d of %s-%d", r.Offset, r.Topic, r.Partition)
		}
		return fmt.Errorf("%s: %w\nMend the cause and restart the task, or set errors.tolerance=all to skip such records", where, f)
	}
	p.skipped.Add(1)
	soFar := p.skips.Add(1)
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.lastSummary) > skipSummaryInterval {
		p.lastSummary = time.Now()
		p.logger.Warn("skipping records that cannot be handled, as errors.tolerance=all says", "so_far", soFar, "topic", r.Topic, "latest_error", f)
	}
	return nil
}
