package connect

import "context"

// TakeoverChecker is a sink connector whose Java counterpart commits a record's offset before it has finished with the record.
// The command millrace check asks it whether its tasks could go on from those offsets.
type TakeoverChecker interface {
	// CheckTakeover is called on an instance filled in from the connector's config. It only reads.
	// It returns an error, with the remedy, if a takeover at this moment would lose records.
	CheckTakeover(ctx context.Context, kafka PendingReader) error
}

// PendingReader reads other topics with the connection and the login of a sink's consumer. It is safe for concurrent use.
type PendingReader interface {
	// ReadPending visits the records of a topic that come after a consumer group's offsets, leaving out aborted ones.
	// It reports whether the group has any offset there. A missing topic is empty. It joins no group and commits nothing.
	// An error that [IsRetriable] does not report means that Kafka has refused, as for want of an ACL.
	ReadPending(ctx context.Context, group, topic string, visit func(LogRecord)) (hasOffsets bool, err error)
}
