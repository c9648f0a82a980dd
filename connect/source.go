package connect

import (
	"context"
	"time"
)

// SourceConnector reads another system into Kafka.
type SourceConnector interface {
	Connector
	// StartTask is called on an instance filled in from one task config. It
	// connects and checks what it can; the task shows RUNNING once it returns.
	// ctx lasts as long as the task.
	StartTask(ctx context.Context, env *SourceEnv) (SourceTask, error)
}

// SourceTask does one task's part of a source connector's work.
type SourceTask interface {
	// Run emits records until ctx ends. Returning nil earlier means that there is
	// nothing more to read. On a [Retriable] error the worker commits what was
	// emitted and starts a new task; any other error fails the task.
	Run(ctx context.Context, out SourceOutput) error
	// Close is called once, after Run and every fill function have returned.
	Close() error
}

// SourceEnv is what the worker gives a source task.
type SourceEnv struct {
	*TaskEnv
	Offsets OffsetReader
	// Stalled returns how long Kafka has kept a batch waiting, or 0 while it keeps up. It is for a task's own
	// metric of lag, and any goroutine may call it at any time. It is nil outside a worker.
	Stalled func() time.Duration
}

// SourcePartition names a stream that has its own offset. It is flat: it holds
// strings, booleans and numbers. Integers read back as int64 and other numbers as float64.
type SourcePartition map[string]any

// SourceOffset is a position in a [SourcePartition]. It holds the same kinds of value.
type SourceOffset map[string]any

// OffsetReader gives a source task its committed offsets.
type OffsetReader interface {
	// Offset returns nil if none is stored.
	Offset(ctx context.Context, partition SourcePartition) (SourceOffset, error)
}

// SourceOutput takes a source task's records. One goroutine at a time calls it.
type SourceOutput interface {
	// Emit queues a batch, and blocks while the queue is full or the task is paused.
	// fill adds the batch's records and offsets. size is about how many bytes of input
	// fill refers to; some tens of kilobytes make a good batch.
	//
	// The worker calls fill later, on another goroutine, and may run several fill
	// functions at once. So decode in fill, to use all cores. Every fill is called.
	// They start, and their batches reach Kafka, in the order of the calls to Emit.
	//
	// If fill fails, its offsets are not committed and no later batch is produced.
	// A batch with some hundred kilobytes of output may reach Kafka in parts. Under
	// exactly-once, all its parts are in one transaction.
	Emit(ctx context.Context, size int, fill func(*SourceBatch) error) error
	// Sync waits until Kafka has acknowledged every batch emitted so far, and
	// commits their offsets.
	Sync(ctx context.Context) error
}

// SourceBatch collects records, and the offsets that they lead up to.
type SourceBatch struct {
	Arena
	Records []Record
	// Positions are committed only when Kafka has acknowledged this batch and all
	// earlier ones. A batch without records may have them too.
	Positions []SourcePosition
	// Drain is set by the worker, for [SourceBatch.Spill]. It sends the Records on.
	Drain func()
}

// Spill hands the records so far to the worker, if they hold much memory. Call it between
// records in a fill function whose output can be far larger than its input. Do not use
// the batch's earlier records, structs, arrays or maps afterwards.
func (b *SourceBatch) Spill() {
	const spillSize, recordSize = 128 << 10, 256 // Records of this size are encoded while they are in the CPU's cache.
	if b.size+recordSize*len(b.Records) >= spillSize && b.Drain != nil {
		b.Drain()
		positions := b.Positions
		b.Reset()
		b.Positions = positions
	}
}

// SourcePosition is how far one source partition has been read.
type SourcePosition struct {
	Partition SourcePartition
	Offset    SourceOffset
}

// Add appends an empty record for a topic. The pointer is valid until the next Add.
func (b *SourceBatch) Add(topic string) *Record {
	b.Records = append(b.Records, Record{Topic: topic, Partition: NoPartition, Offset: NoOffset, Timestamp: NoTimestamp})
	return &b.Records[len(b.Records)-1]
}

// Advance sets the offset to commit once the batch is in Kafka. Do not change either map afterwards.
func (b *SourceBatch) Advance(partition SourcePartition, offset SourceOffset) {
	b.Positions = append(b.Positions, SourcePosition{partition, offset})
}

// Reset empties the batch for reuse.
func (b *SourceBatch) Reset() {
	b.Arena.Reset()
	clear(b.Records)
	b.Records = b.Records[:0]
	b.Positions = nil
}

// RecordFaultHandler is a source task that decides what happens when one of its records
// cannot be delivered, because a transform or converter failed or the record is too large.
// The batches of such a task are filled and encoded one at a time.
type RecordFaultHandler interface {
	// HandleRecordFault gets the record as the task made it. It returns nil to go on without
	// the record, or the error to fail with. It is not called if errors.tolerance skips the record.
	//
	// It runs at the same time as Run, either inside a call to Spill or before the next fill.
	// It may still change the offsets of the record's batch, for example to record the loss.
	HandleRecordFault(ctx context.Context, r *Record, cause error) error
}

// SkipObserver is a source task that wants to know of each record that errors.tolerance=all skips.
type SkipObserver interface {
	// RecordSkipped gets the record as the task made it, before the offsets of its batch are committed.
	// An error fails the task. It runs at the same time as Run, and as other calls of itself.
	RecordSkipped(ctx context.Context, r *Record) error
}
