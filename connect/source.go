package connect

import "context"

// SourceConnector reads another system into Kafka.
type SourceConnector interface {
	Connector
	// StartTask is called on an instance filled in from one task config. It
	// connects and checks what it can; the task shows RUNNING once it returns.
	// ctx lasts as long as the task.
	StartTask(ctx context.Context, env *SourceEnv) (SourceTask, error)
}

// SourceTask is one running share of a source.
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
}

// SourcePartition names a stream that has its own offset. It is flat: it holds
// strings, booleans and numbers. Integers read back as int64 and other numbers as float64.
type SourcePartition map[string]any

// SourceOffset is a position in a [SourcePartition], and as flat.
type SourceOffset map[string]any

// OffsetReader gives a source task its committed offsets.
type OffsetReader interface {
	// Offset returns nil if none is stored.
	Offset(ctx context.Context, partition SourcePartition) (SourceOffset, error)
}

// SourceOutput takes a source task's records. One goroutine at a time calls it.
type SourceOutput interface {
	// Emit queues a batch, and blocks while the queue is full or the task is
	// paused. size is about how many bytes of input fill holds on to; some tens
	// of kilobytes make a good batch.
	//
	// The worker calls fill later, possibly on another core and beside other
	// fills, so that is the place to decode. Every fill is called. Fills start, and
	// batches reach Kafka, in the order of Emit. If fill fails, no later batch is
	// produced, and its own offsets are not committed. A batch of a megabyte or more of
	// output may reach Kafka in parts, which under exactly-once share a transaction.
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
	// Drain is set by the worker, for [SourceBatch.Spill]. It takes the Records.
	Drain func()
}

// Spill lets the worker take the records so far, if they hold much memory. A fill function
// whose input can make far more output calls it between records. Earlier records, structs,
// arrays and maps of the batch must not be used afterwards.
func (b *SourceBatch) Spill() {
	const spillSize, recordSize = 512 << 10, 256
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

// Add appends an empty record. The pointer is good until the next Add.
func (b *SourceBatch) Add(topic string) *Record {
	b.Records = append(b.Records, Record{Topic: topic, Partition: NoPartition, Offset: NoOffset, Timestamp: NoTimestamp})
	return &b.Records[len(b.Records)-1]
}

// Advance notes the offset that the batch reaches. Neither map may change afterwards.
func (b *SourceBatch) Advance(partition SourcePartition, offset SourceOffset) {
	b.Positions = append(b.Positions, SourcePosition{partition, offset})
}

// Reset empties the batch for reuse.
func (b *SourceBatch) Reset() {
	b.Arena.Reset()
	clear(b.Records)
	b.Records, b.Positions = b.Records[:0], nil
}

// RecordFaultHandler is a source task that has a say when one of its records
// cannot be delivered: a transform or converter failed, or it is too large. Such
// a task's batches are filled and encoded one at a time.
type RecordFaultHandler interface {
	// HandleRecordFault gets the record as the task made it, unless
	// errors.tolerance has skipped it. It returns nil to go on without the record,
	// or the error to fail with. It runs beside Run but before the next fill, or within a Spill, and may
	// still change the offsets of the record's batch, so as to note the loss in them.
	HandleRecordFault(ctx context.Context, r *Record, cause error) error
}
