package task

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/backoff"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
)

// stage is where a record failed, under Connect's name.
type stage string

const (
	stageKey       stage = "KEY_CONVERTER"
	stageValue     stage = "VALUE_CONVERTER"
	stageHeader    stage = "HEADER_CONVERTER"
	stageTransform stage = "TRANSFORMATION"
	stagePut       stage = "TASK_PUT"
	stageProduce   stage = "KAFKA_PRODUCE"
)

// fault is why one record cannot be handled. It does not wrap its cause, since
// a cause that stayed retriable through its retries must fail the task.
type fault struct {
	stage stage
	// class and setting name the plugin that failed, if one did.
	class, setting string
	cause          error
}

func (f *fault) Error() string {
	if f.setting == "" {
		return f.cause.Error()
	}
	return fmt.Sprintf("%s (%s) failed: %v", f.setting, f.class, f.cause)
}

// isOfRecord is false if any record would have failed, so that skipping this one mends nothing.
func (f *fault) isOfRecord() bool { return !connect.IsRetriable(f.cause) && !connect.IsFatal(f.cause) }

const skipSummaryInterval = time.Minute

// faultPolicy applies a connector's errors.* settings. It is safe for concurrent use.
type faultPolicy struct {
	spec.Errors
	logger                   *slog.Logger
	skipped, failed, retried connect.Counter

	mu          sync.Mutex
	skips       int64
	lastSummary time.Time
}

func newFaultPolicy(a *attempt) *faultPolicy {
	return &faultPolicy{
		Errors: a.spec.Errors, logger: a.logger,
		failed:  a.metrics.Counter("kafka_connect_task_error_total_record_errors", "Records that could not be handled."),
		retried: a.metrics.Counter("kafka_connect_task_error_total_retries", "Further attempts at a transform or converter."),
		skipped: a.metrics.Counter("kafka_connect_task_error_total_records_skipped", "Records that errors.tolerance=all let the task skip."),
	}
}

// retry repeats again while its fault is retriable and errors.retry.timeout lasts.
func (p *faultPolicy) retry(ctx context.Context, status *outage, f *fault, again func() *fault) *fault {
	if !connect.IsRetriable(f.cause) {
		return f
	}
	defer status.end()
	if p.RetryTimeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, p.RetryTimeout)
		defer cancel()
	}
	delays := backoff.Backoff{Min: 300 * time.Millisecond, Max: p.RetryMaxDelay}
	for f != nil && p.RetryTimeout != 0 && connect.IsRetriable(f.cause) {
		status.show(f.Error())
		if delays.Wait(ctx) != nil {
			break
		}
		p.retried.Add(1)
		f = again()
	}
	return f
}

// judge returns nil if the record is to be skipped.
func (p *faultPolicy) judge(r *connect.Record, f *fault) error {
	switch {
	case connect.IsRetriable(f.cause):
		return fmt.Errorf("%w\nGave up as errors.retry.timeout says; remove that setting to wait out an outage, and restart the task", f)
	case connect.IsFatal(f.cause):
		return fmt.Errorf("%w\nMend the cause and restart the task", f)
	}
	p.failed.Add(1)
	if p.Log {
		attributes := []any{"stage", f.stage, "topic", r.Topic, "error", f}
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
	p.mu.Lock()
	defer p.mu.Unlock()
	p.skips++
	if time.Since(p.lastSummary) > skipSummaryInterval {
		p.lastSummary = time.Now()
		p.logger.Warn("skipping records that cannot be handled, as errors.tolerance=all says", "so_far", p.skips, "topic", r.Topic, "latest_error", f)
	}
	return nil
}
