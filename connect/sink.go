package connect

import (
	"context"
	"errors"
	"time"
)

// SinkConnector writes Kafka's records to another system.
type SinkConnector interface {
	Connector
	// StartTask is called on an instance filled in from one task config. It
	// connects and checks what it can; the task shows RUNNING once it returns.
	// ctx lasts as long as the task.
	StartTask(ctx context.Context, env *SinkEnv) (SinkTask, error)
}

// SinkTask is one running task of a sink. One goroutine calls its methods. It may also
// implement [CheckpointKeeper], [PartitionGrouper] and [ShortcutsDeclarer].
//
// After an error that wraps [ErrPartitionsLost], the worker revokes every
// partition and rejoins the group. After a [Retriable] one it starts a new task.
// Either way records come again from the last commit. Any other error fails the task.
type SinkTask interface {
	// Open hands over partitions, before any of their records. Partitions that are already open stay open.
	Open(ctx context.Context, claims []Claim) error
	// Put delivers the next records of one partition.
	Put(ctx context.Context, batch *SinkBatch) error
	// Tick is called several times a second, even if no records arrive or the task is paused.
	Tick(ctx context.Context) error
	// Flush is called at each offset.flush.interval.ms and before partitions are
	// given up, with the next offset to be delivered for each. It returns the
	// offsets that are safe to commit. A sink that uses [Committer] returns nil.
	Flush(ctx context.Context, delivered map[TopicPartition]int64) (map[TopicPartition]int64, error)
	// Revoke takes some or all partitions back. Commits still work unless lost is
	// true, which means that another task may have them already.
	Revoke(ctx context.Context, partitions []TopicPartition, lost bool) error
	// Close is called once, after the last Revoke.
	Close() error
}

// SinkEnv is what the worker gives a sink task.
type SinkEnv struct {
	*TaskEnv
	Committer Committer
	Rejecter  Rejecter
	// Upstream is nil outside a worker.
	Upstream    Upstream
	Seeker      Seeker
	TopicRouter TopicRouter
	// Pending is nil outside a worker.
	Pending PendingReader
	// Stopping is closed when the task is asked to stop. Its contexts last until the graceful timeout, so that it can commit.
	// It is nil outside a worker.
	Stopping <-chan struct{}
}

// Claim is a partition that a sink task has been given.
type Claim struct {
	TopicPartition
	// Committed has Offset [NoOffset] if the group has committed nothing.
	Committed Commit
	// Start is where reading begins. That is the task's [Checkpoint], or else the committed
	// offset, unless there is neither or the partition no longer holds that offset.
	Start int64
	// The partition held the offsets from Oldest up to End when it was claimed.
	Oldest, End int64
	// LogID changes when offsets come to name other records: when the topic is created again, or an
	// unclean leader election truncates the partition. It is short ASCII text, and may be empty before Kafka 2.8.
	LogID string
	// Reused means that the connector has read the partition under another LogID.
	Reused bool
	// Unseen counts the offsets just before End that were written by a later leader than the one at the commit.
	// If an earlier task read any of those offsets before it committed, it saw other records there.
	Unseen int64
	// Gap means that reading cannot go on where the sink left off, so the sink may miss records:
	// retention or an unclean leader election has removed them, or the topic was created again.
	Gap bool
}

// Commit is a consumer offset, which is the next one to read, with any text that the sink stores beside it.
type Commit struct {
	Offset int64
	// Metadata holds at most 4,096 bytes.
	Metadata string
}

// SinkBatch is a run of records from one partition, converted and transformed.
type SinkBatch struct {
	Arena
	// Original is where the records were read. Transforms may have given them
	// another Topic and Partition, but never another Offset.
	Original TopicPartition
	// Records may be empty.
	Records []Record
	// Next is the consumer's position after this batch. It also covers dropped
	// records and transaction markers.
	Next int64
	// InKafkaBy is when the worker first knew that the partition reached Next. Whatever a source
	// had stored before it wrote these records can be read from then on.
	InKafkaBy time.Time
}

// ErrPartitionsLost means that a commit was refused or that its outcome is not
// known, so another task may own the partitions.
var ErrPartitionsLost = errors.New("the task may no longer own its partitions")

// Committer commits a sink's offsets. It is safe for concurrent use.
type Committer interface {
	// Commit returns nil only when Kafka has stored every commit, while this
	// task was a current member of the group. It stores an unchanged offset too.
	// It first waits until Kafka has acknowledged all earlier dead letters.
	Commit(ctx context.Context, commits map[TopicPartition]Commit) error
}

// Rejecter takes the records that a sink cannot write.
type Rejecter interface {
	// Reject reports a record of the batch that is being Put. It returns nil if
	// errors.tolerance lets the sink skip it, and otherwise the error to fail with.
	Reject(ctx context.Context, r *Record, cause error) error
}

// Shortcuts name work that a sink does not need. The worker skips that work only
// if every transform and predicate has [Traits.IgnoresContent].
type Shortcuts struct {
	// RawJSON allows schemaless keys and values to arrive as [TypeRawJSON].
	RawJSON bool
	// NoHeaders allows records to arrive without their headers.
	NoHeaders bool
}

// ShortcutsDeclarer is a sink task that has [Shortcuts].
type ShortcutsDeclarer interface {
	Shortcuts() Shortcuts
}
