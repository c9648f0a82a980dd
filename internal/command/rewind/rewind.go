package rewind

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/backoff"
	"github.com/millrace-cdc/millrace/internal/command/pipeline"
	"github.com/millrace-cdc/millrace/internal/command/restclient"
)

const statusTimeout = 2 * time.Minute

// rewinder is one run of the command.
type rewinder struct {
	cluster   *pipeline.Cluster
	connector string
	// forward allows a move that skips changes.
	forward bool
	out     io.Writer
}

// move returns the offsets to set. It is called once the connector has stopped.
type move func(ctx context.Context) ([]connect.SourcePosition, error)

// rewind shows where the connector would start, and moves it there if confirm agrees.
func (r *rewinder) rewind(ctx context.Context, target connect.LogTarget, confirm func() (bool, error)) error {
	connector, err := r.cluster.Connector(ctx, r.connector)
	if err != nil {
		return err
	}
	plan := r.planSource
	if connector.Spec.Sink != nil {
		plan = r.planSink
	}
	planned, err := plan(ctx, connector, target)
	if err != nil || planned == nil {
		return err
	}
	if confirmed, err := confirm(); err != nil || !confirmed {
		fmt.Fprintln(r.out, "Nothing was changed.")
		return err
	}
	return r.carryOut(ctx, planned)
}

// carryOut leaves the connector running, paused or stopped, as it was.
func (r *rewinder) carryOut(ctx context.Context, planned move) error {
	// A connector between workers does not show whether it is paused.
	before, err := r.awaitStatus(ctx, func(s pipeline.Status) bool {
		return s.Connector.State != "UNASSIGNED" && s.Connector.State != "RESTARTING"
	})
	if err != nil {
		return fmt.Errorf("waiting for a worker to take %s: %w", r.connector, err)
	}
	restore, outcome := pipeline.Resume, "resumed"
	switch before.Connector.State {
	case "STOPPED":
		restore, outcome = pipeline.Stop, "left stopped"
	case "PAUSED":
		restore, outcome = pipeline.Pause, "left paused"
	}
	moveErr := r.stopAndMove(ctx, planned)
	// An interrupt must not leave the connector stopped.
	if err := r.cluster.Do(context.WithoutCancel(ctx), r.connector, restore); err != nil {
		path := restclient.ConnectorPath(r.connector, string(restore))
		return errors.Join(moveErr, fmt.Errorf("%s may be left stopped; PUT %s: %w", r.connector, path, err))
	}
	if moveErr == nil {
		fmt.Fprintf(r.out, "%s was moved, and %s.\n", r.connector, outcome)
	}
	return moveErr
}

func (r *rewinder) stopAndMove(ctx context.Context, planned move) error {
	err := r.cluster.Do(ctx, r.connector, pipeline.Stop)
	if err == nil { // A Java worker answers before its tasks have stopped.
		_, err = r.awaitStatus(ctx, func(s pipeline.Status) bool { return s.Connector.State == "STOPPED" && len(s.Tasks) == 0 })
	}
	if err != nil {
		return fmt.Errorf("stopping %s: %w", r.connector, err)
	}
	positions, err := planned(ctx)
	if err != nil || len(positions) == 0 {
		return err
	}
	return r.cluster.SetOffsets(ctx, r.connector, positions)
}

func (r *rewinder) awaitStatus(ctx context.Context, wanted func(pipeline.Status) bool) (pipeline.Status, error) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	for {
		status, err := r.cluster.Status(ctx, r.connector)
		if err != nil || wanted(status) {
			return status, err
		}
		if err := backoff.Sleep(ctx, pipeline.PollInterval); err != nil {
			return status, err
		}
	}
}
