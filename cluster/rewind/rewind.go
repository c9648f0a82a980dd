// Package rewind moves a connector's offsets back, for the command millrace rewind and for the console.
// It is part of the millrace program: other modules cannot name the types it takes.
package rewind

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/backoff"
	"github.com/millrace-cdc/millrace/internal/runtime/connectapi"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
)

const (
	statusTimeout = 2 * time.Minute
	pollInterval  = 200 * time.Millisecond
)

// Rewinder moves one connector.
type Rewinder struct {
	Connector connectapi.Connector
	// Forward allows a move that skips changes.
	Forward bool
	// Out is told what will be done, and what was.
	Out io.Writer
}

// Move changes the offsets. It is called once the connector has stopped.
type Move func(ctx context.Context) error

// Plan shows where the connector would start. The move is nil if there is nothing to do. logs opens a source's own topics.
func (r *Rewinder) Plan(ctx context.Context, connector *spec.Connector, logs connect.LogOpener, target connect.LogTarget) (Move, error) {
	if connector.Sink != nil {
		return r.planSink(ctx, connector, target)
	}
	database, err := connector.OpenDatabase(ctx, logs)
	if err != nil {
		return nil, err
	}
	defer database.Close() // The move asks it only what offsets mean, which needs no connection.
	return r.planSource(ctx, database, target)
}

// CarryOut stops the connector and moves it. It leaves it running, paused or stopped, as it was.
func (r *Rewinder) CarryOut(ctx context.Context, move Move) error {
	name := r.Connector.Name
	// A connector between workers does not show whether it is paused.
	before, err := r.awaitStatus(ctx, func(s connectapi.Status) bool {
		return s.Connector.State != "UNASSIGNED" && s.Connector.State != "RESTARTING"
	})
	if err != nil {
		return fmt.Errorf("waiting for a worker to take %s: %w", name, err)
	}
	restore, outcome := connectapi.Resume, "resumed"
	switch before.Connector.State {
	case "STOPPED":
		restore, outcome = connectapi.Stop, "left stopped"
	case "PAUSED":
		restore, outcome = connectapi.Pause, "left paused"
	}
	moveErr := r.stopAndMove(ctx, move)
	// An interrupt must not leave the connector stopped.
	if err := r.Connector.Do(context.WithoutCancel(ctx), restore); err != nil {
		return errors.Join(moveErr, fmt.Errorf("%s may be left stopped; PUT %s: %w", name, connectapi.Path(name, string(restore)), err))
	}
	if moveErr == nil {
		fmt.Fprintf(r.Out, "%s was moved, and %s.\n", name, outcome)
	}
	return moveErr
}

func (r *Rewinder) stopAndMove(ctx context.Context, move Move) error {
	err := r.Connector.Do(ctx, connectapi.Stop)
	if err == nil { // A Java worker answers before its tasks have stopped.
		_, err = r.awaitStatus(ctx, func(s connectapi.Status) bool { return s.Connector.State == "STOPPED" && len(s.Tasks) == 0 })
	}
	if err != nil {
		return fmt.Errorf("stopping %s: %w", r.Connector.Name, err)
	}
	return move(ctx)
}

func (r *Rewinder) awaitStatus(ctx context.Context, wanted func(connectapi.Status) bool) (connectapi.Status, error) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	for {
		status, err := r.Connector.Status(ctx)
		if err != nil || wanted(status) {
			return status, err
		}
		if err := backoff.Sleep(ctx, pollInterval); err != nil {
			return status, err
		}
	}
}
