package state

import (
	"context"

	"github.com/millrace-cdc/millrace/connect"
)

// ReadConnectors reads a config topic once, for a program that is no worker.
func ReadConnectors(ctx context.Context, topic connect.Log) (map[string]Connector, error) {
	log := newConfigLog()
	_, err := topic.Read(ctx, 0, func(r connect.LogRecord) error {
		_ = log.apply(r.Offset, string(r.Key), r.Value) // Workers pass over such a record too.
		return nil
	})
	return log.snapshot().Connectors, err
}
