package task

import (
	"context"

	"github.com/millrace-cdc/millrace/connect"
)

// watchedLogs opens logs whose long waits show in the task's trace.
type watchedLogs struct {
	opener connect.LogOpener
	status *Status
}

func (o watchedLogs) OpenLog(ctx context.Context, config connect.LogConfig) (connect.Log, error) {
	log, err := o.opener.OpenLog(ctx, config)
	if err != nil {
		return nil, err
	}
	return watchedLog{log, o.status, config.Topic}, nil
}

type watchedLog struct {
	connect.Log
	status *Status
	topic  string
}

func (l watchedLog) Append(ctx context.Context, records ...connect.LogRecord) error {
	defer l.status.Waiting("Kafka to acknowledge a record for " + l.topic + "; check that topic's brokers")()
	return l.Log.Append(ctx, records...)
}
