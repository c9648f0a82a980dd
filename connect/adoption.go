package connect

import "context"

// ShadowSource is a source that can run beside a live copy of itself, so that millrace compare can compare their records.
type ShadowSource interface {
	// Shadow is called on an instance filled in from the connector's config.
	Shadow() Shadow
}

// Shadow is a source that writes nothing to its server, takes no lock there, and does not disturb the live copy.
// The caller keeps what it appends to a [Log] out of Kafka.
type Shadow interface {
	TableSource
	// StartTask returns a task that only reads the log of changes, from the offset that env gives it.
	StartTask(ctx context.Context, env *SourceEnv) (ShadowTask, error)
}

// ShadowTask is the task of a [Shadow].
type ShadowTask interface {
	SourceTask
	// OmittedTopics names the topics that the live copy writes and this task does not, such as that of heartbeats.
	OmittedTopics() []string
	// JavaDifferences lists the deliberate differences from the Java connector that show in single records under this config.
	JavaDifferences() []JavaDifference
}

// JavaDifference is one deliberate difference between a plugin's records and its Java original's.
type JavaDifference struct {
	// ID is the difference's id in the reference on compatibility.
	ID string
	// Java says what Java does, such as "writes the column's default in place of NULL".
	Java string
	// Apply returns the record as Java would make it, and false if that is the same record. It does not change r's values.
	Apply func(r Record) (Record, bool)
}

// MoveChecker is a connector whose offsets are not always enough for another cluster to continue its work.
type MoveChecker interface {
	// CheckMove returns what the move would lose or repeat, and the remedy. It is called on an instance without a config.
	CheckMove(move Move) error
}

// Move describes a connector that millrace move is about to hand to another cluster.
type Move struct {
	// ToJava means that the other cluster's workers are Java's.
	ToJava bool
	// Running means that the connector was at work, and so would get further if it were left alone.
	Running bool
	// Offsets are a source's.
	Offsets []SourcePosition
	// DroppedCommits are those of a sink's commits whose metadata the other cluster will not read.
	DroppedCommits map[TopicPartition]Commit
}

// DryRunner is a [ServiceUser] that can work without changing anything in its service.
type DryRunner interface {
	// DryRun is called once, before the first record. What a converter encodes afterwards, only the same instance can decode.
	DryRun()
}
