package appender

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/config"
)

// Java's tasks announce their files on a control topic, in the transaction that commits their offsets. Its coordinator adds the
// files to the tables later, and then moves its own offset. Files past that offset hold records that no task will read again.

// The types of event on the control topic.
const (
	dataWritten    = 1
	commitComplete = 4
)

var errUncommittedFiles = errors.New("Java's sink has moved its offsets past records that are not in their tables yet")

// CheckTakeover fails if going on from the offsets of Java's sink would lose records, or if Kafka does not tell.
func CheckTakeover(ctx context.Context, kafka connect.PendingReader, settings *config.Config) error {
	var (
		written   []int64
		completed int64
	)
	coordinator := settings.ControlGroup + "-coord"
	hasOffsets, err := kafka.ReadPending(ctx, coordinator, settings.ControlTopic, func(r connect.LogRecord) {
		switch e := parseEvent(r.Value); {
		case e.group != settings.ControlGroup:
		case e.kind == dataWritten:
			written = append(written, e.micros)
		case e.kind == commitComplete:
			completed = max(completed, e.micros)
		}
	})
	if err != nil {
		return fmt.Errorf("cannot tell whether Java's sink has left records out of its tables: %w; the sink's consumer must be able to read the topic %s and describe the group %s",
			err, settings.ControlTopic, coordinator)
	}
	if !hasOffsets { // Kafka may have dropped them, long after the last commit.
		written = slices.DeleteFunc(written, func(micros int64) bool { return micros < completed })
	}
	if len(written) == 0 {
		return nil
	}
	return fmt.Errorf("%w: the topic %s announces files that it has not committed. Let it run on Java until its next commit is complete, and stop it then. "+
		"If that cannot be done, move the offsets of the group %s to the end of that topic, and rewind the connector to before its last commit",
		errUncommittedFiles, settings.ControlTopic, coordinator)
}

// awaitTakeover is for offsets that the sink has not committed itself. An operator's cannot be told from Java's,
// so a login that may not read the control topic is no reason to stop.
func awaitTakeover(ctx context.Context, env *connect.SinkEnv, settings *config.Config) error {
	if env.Pending == nil {
		return nil
	}
	err := CheckTakeover(ctx, env.Pending, settings)
	if errors.Is(err, errUncommittedFiles) || connect.IsRetriable(err) {
		return connect.Retriable(err)
	}
	if err != nil {
		env.WarnOnce(err.Error())
	}
	return nil
}

type event struct {
	kind, micros int64
	group        string
}

// parseEvent returns the zero event for other data. An event is two fixed bytes, an Avro schema after
// its length, and a record in Avro that starts with a UUID, the type, the time and the group.
func parseEvent(data []byte) event {
	const idSize = 16
	data, ok := bytes.CutPrefix(data, []byte{0xc2, 0x01})
	if !ok || len(data) < 2 {
		return event{}
	}
	in := bytes.NewBuffer(data[2:])
	in.Next(int(binary.BigEndian.Uint16(data)) + idSize)
	kind, kindErr := binary.ReadVarint(in)
	micros, timeErr := binary.ReadVarint(in)
	length, lengthErr := binary.ReadVarint(in)
	if errors.Join(kindErr, timeErr, lengthErr) != nil || length < 0 || length > int64(in.Len()) {
		return event{}
	}
	return event{kind: kind, micros: micros, group: string(in.Next(int(length)))}
}
