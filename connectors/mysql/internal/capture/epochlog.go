package capture

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/history"
)

const epochServerPrefix = "millrace-order:"

// foreignRecord makes a record in the schema history look like one of another server, which
// Debezium and the history's own recovery skip.
type foreignRecord struct {
	Source struct {
		Server string `json:"server"`
	} `json:"source"`
	Position struct{} `json:"position"`
}

// epochRecord is stored in the schema history, where an edit of the offset cannot change it.
type epochRecord struct {
	foreignRecord
	Epoch epoch `json:"millrace"`
}

// EpochLog keeps a connector's epochs in its schema history. Only a task's start-up uses it.
type EpochLog struct {
	log    connect.Log
	server string
	// last is the latest epoch before the offset next.
	last epoch
	next int64
}

// NewEpochLog returns the epochs of the connector with a topic.prefix.
func NewEpochLog(historyLog connect.Log, prefix string) *EpochLog {
	return &EpochLog{log: historyLog, server: epochServerPrefix + prefix}
}

// observe takes in an entry on the way through the whole log.
func (l *EpochLog) observe(entry connect.LogRecord) {
	l.next = entry.Offset + 1
	if !history.MayBeOf(epochServerPrefix, entry.Value) {
		return
	}
	var r epochRecord
	if json.Unmarshal(entry.Value, &r) == nil && r.Source.Server == l.server {
		l.last = r.Epoch
	}
}

func (l *EpochLog) readLast(ctx context.Context) (epoch, error) {
	_, err := l.log.Read(ctx, l.next, func(entry connect.LogRecord) error {
		l.observe(entry)
		return nil
	})
	return l.last, err
}

func (l *EpochLog) append(ctx context.Context, e epoch) error {
	r := epochRecord{Epoch: e}
	r.Source.Server = l.server
	value, _ := json.Marshal(r) // Strings and numbers always encode.
	if err := l.log.Append(ctx, connect.LogRecord{Value: value}); err != nil {
		return fmt.Errorf("writing the epoch of source.order to the schema history: %w", err)
	}
	return nil
}
