package mysql

import (
	"context"
	"time"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/internal/backoff"
)

// startEstimates finds the sizes of the tables that wait for a snapshot, whenever a report has lacked one.
// It works beside the snapshot, which thousands of queries would otherwise delay.
func startEstimates(ctx context.Context, source capture.Source) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	ended := make(chan struct{})
	source.Env.Go(func() {
		defer close(ended)
		estimateQueued(ctx, source)
	})
	return func() {
		cancel()
		<-ended
	}
}

func estimateQueued(ctx context.Context, source capture.Source) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-source.Report.EstimatesWanted():
		}
		err := askForEstimates(ctx, source)
		if err != nil && ctx.Err() == nil {
			source.Report.Log.Info("cannot estimate how long the snapshot will take", "cause", err.Error())
			_ = backoff.Sleep(ctx, time.Minute) // The loop checks ctx.
		}
	}
}

func askForEstimates(ctx context.Context, source capture.Source) error {
	ids := source.Report.Unestimated()
	if len(ids) == 0 {
		return nil
	}
	conn, err := source.Server.Dial(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	for _, id := range ids {
		rows, err := conn.EstimateRows(id)
		if err != nil {
			return err
		}
		source.Report.SetEstimate(id, rows)
	}
	return nil
}
