package connect

import "context"

// Checkpoint is a sink's place in a partition, for a sink that stores it in its destination along with the data.
// Get one from [Seeker.Checkpoint], and store both fields unchanged.
type Checkpoint struct {
	// Offset is the next offset to read. [NoOffset] means that the destination holds nothing of the
	// partition, so reading starts where the consumer's auto.offset.reset says.
	Offset int64
	// Log is short ASCII text that identifies the topic and the leader that Offset came from. With it the
	// worker notices a topic that was created again, and records that an unclean leader election removed.
	// If it is empty, Offset is taken to refer to the partition as it is today.
	Log string
}

// DeletedByOperator is the Metadata of a missing commit that an operator has deleted through the REST API, in a call of
// [CheckpointKeeper.Checkpoints]. Any other missing commit was never made, or Kafka has dropped it.
const DeletedByOperator = "deleted by an operator"

// CheckpointKeeper is a sink task that keeps its offsets in its destination, and so chooses where reading starts.
//
// The task should still commit offsets to Kafka once it has stored them, since lag metrics and
// [Upstream] go by those. A task that has lost its partitions may not know it yet, so the
// destination itself must refuse a write that is based on an outdated checkpoint.
type CheckpointKeeper interface {
	// Checkpoints is called before each Open, with the consumer group's commits for the partitions that are
	// about to be opened. A commit has Offset [NoOffset] if the group has none. A partition that is left
	// out of the result starts at the group's commit. That is how a sink obeys an operator's change of offsets.
	//
	// If the partition no longer holds a checkpoint, the worker treats that as it treats such a
	// commit: it shows the gap in the task's status, and sets [Claim.Gap] and [Claim.Start].
	Checkpoints(ctx context.Context, commits map[TopicPartition]Commit) (map[TopicPartition]Checkpoint, error)
}

// Seeker lets a sink task remember a place in a partition and go back to it. It is safe for concurrent use.
type Seeker interface {
	// Checkpoint returns the checkpoint for an offset of an open partition, from its [Claim.Start] up
	// to the latest [SinkBatch.Next].
	Checkpoint(partition TopicPartition, offset int64) Checkpoint
	// Reopen has the worker flush and revoke partitions, and then open them again on the same task. So reading
	// starts again where [CheckpointKeeper] then says, or else at the group's commit. Reopen does not wait for
	// that. If one of the task's methods calls it, no other batch of those partitions is put in the meantime.
	// It ignores partitions that are not open.
	Reopen(partitions ...TopicPartition)
}

// PartitionGrouper is a sink task that needs some partitions to be together, such as all that feed one table.
//
// The worker gives each group of partitions to one task, and spreads the groups evenly over the tasks. Before
// a task opens any partition of a group, every other task has finished revoking its partitions of that
// group. The exception is a task that Kafka has dropped from the consumer group, as after a long pause:
// it learns of that later, from a Revoke with lost set to true.
//
// Other consumers would split the groups, so such tasks never share a consumer group with tasks that
// lack this interface, which includes all of Java's. While one of those is a member, this task waits
// and says why in its status. While this task is a member, Kafka refuses the others, and they fail.
type PartitionGrouper interface {
	// PartitionGroup names the group of a partition, or returns "" if the partition may go to any task. During
	// a rebalance one task is asked about every partition, so the answer must be quick, and the same from
	// every task. It must not commit offsets.
	PartitionGroup(partition TopicPartition) (string, error)
}

// TopicRouter tells a sink where its transforms send the records of a topic. It is safe for concurrent use.
type TopicRouter interface {
	// RoutedTopic applies only the transforms and predicates that have both [Traits], such as RegexRouter, and
	// fails if one of them needs a timestamp. Any other transform is taken to leave the topic alone, so a
	// sink that relies on the answer should check that each record's Topic matches it.
	RoutedTopic(original string) (string, error)
}
