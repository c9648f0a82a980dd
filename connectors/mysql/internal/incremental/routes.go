package incremental

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/report"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/stream"
	"github.com/millrace-cdc/millrace/internal/debezium"
)

var errNotStreaming = errors.New("the task is not reading the binlog; try again once it is running and past its initial snapshot")

// routes serves the task's routes snapshot, signal and repair. Its handlers run on the HTTP
// server's goroutines, and pass their work to the goroutine in run.
type routes struct {
	report  *report.Reporter
	backlog *atomic.Pointer[backlog]
	calls   chan call
	// streaming is closed when run begins to take calls, and closed is closed when the task ends.
	streaming, closed chan struct{}
}

// call is the work of one HTTP request. It runs under the task's context, since a client that
// disconnects must not interrupt a batch.
type call struct {
	run  func(taskCtx context.Context, s *session) (body any, err error)
	done chan response
}

type response struct {
	status int
	body   any
}

func errorResponse(status int, err error) response {
	return response{status, map[string]any{"error_code": status, "message": err.Error()}}
}

// snapshotStatus is the body that the routes snapshot and signal answer with.
type snapshotStatus struct {
	Paused bool `json:"paused"`
	// Waiting are the tables that have yet to be finished.
	Waiting []string          `json:"waiting"`
	Tables  []report.Progress `json:"tables"`
}

func newRoutes(reporter *report.Reporter, backlog *atomic.Pointer[backlog]) *routes {
	return &routes{report: reporter, backlog: backlog, calls: make(chan call), streaming: make(chan struct{}), closed: make(chan struct{})}
}

func (rs *routes) register(router connect.Router) {
	executeSnapshot := post(rs, maxSignalSize, func(ctx context.Context, s *session, data json.RawMessage) (any, error) {
		return rs.sendSignal(ctx, s, signal{Type: debezium.SignalExecuteSnapshot, Data: data})
	})
	router.Handle("snapshot", handler(func(r *http.Request) response {
		if r.Method == http.MethodGet {
			return response{http.StatusOK, rs.status()}
		}
		return executeSnapshot(r)
	}))
	router.Handle("signal", post(rs, maxSignalSize, rs.sendSignal))
	router.Handle("repair", post(rs, maxRepairSize, repairRows))
}

func (rs *routes) sendSignal(ctx context.Context, s *session, sent signal) (any, error) {
	err := s.shared.atAnyBoundary(ctx, func(b *stream.Boundary, st *state) error {
		if err := st.scheduler.handleSignal(ctx, sent); err != nil {
			return fmt.Errorf("the request was not carried out: %w", err)
		}
		return fatal(b.Commit(ctx))
	})
	return rs.status(), err
}

func (rs *routes) status() snapshotStatus {
	backlog := rs.backlog.Load()
	status := snapshotStatus{Paused: backlog.paused, Waiting: []string{}, Tables: rs.report.Scans()}
	for _, t := range slices.Concat(backlog.tables...) {
		status.Waiting = append(status.Waiting, t.id().String())
	}
	for i, progress := range status.Tables {
		// A pause ends the table's scan, and the next one begins only some time after the pause has ended.
		if progress.State == report.Stopped && slices.Contains(status.Waiting, progress.Table) {
			status.Tables[i].State = report.Waiting
		}
	}
	return status
}

type handler func(*http.Request) response

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	answer := h(r)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(answer.status)
	_ = json.NewEncoder(w).Encode(answer.body) // This fails only if the client has disconnected.
}

// post returns a handler that parses a JSON body and has the routes' goroutine call run with it.
func post[Body any](rs *routes, maxSize int, run func(context.Context, *session, Body) (any, error)) handler {
	return func(r *http.Request) response {
		if r.Method != http.MethodPost {
			return errorResponse(http.StatusMethodNotAllowed, errors.New("use POST"))
		}
		text, readErr := io.ReadAll(io.LimitReader(r.Body, int64(maxSize)+1))
		if len(text) > maxSize {
			return errorResponse(http.StatusRequestEntityTooLarge, fmt.Errorf("the body is longer than %d KiB", maxSize>>10))
		}
		var body Body
		if err := errors.Join(readErr, json.Unmarshal(text, &body)); err != nil {
			return errorResponse(http.StatusBadRequest, fmt.Errorf("the body cannot be read: %w", err))
		}
		return rs.submit(r.Context(), call{
			run:  func(taskCtx context.Context, s *session) (any, error) { return run(taskCtx, s, body) },
			done: make(chan response, 1),
		})
	}
}

func (rs *routes) submit(requestCtx context.Context, c call) response {
	select {
	case <-rs.streaming:
	default:
		return errorResponse(http.StatusServiceUnavailable, errNotStreaming)
	}
	select {
	case rs.calls <- c:
		select {
		case answer := <-c.done:
			return answer
		case <-requestCtx.Done():
		}
	case <-rs.closed:
	case <-requestCtx.Done():
	}
	return errorResponse(http.StatusServiceUnavailable, errNotStreaming)
}

// run carries out calls one at a time.
func (rs *routes) run(ctx context.Context, s *session) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case c := <-rs.calls:
			body, err := c.run(ctx, s)
			switch {
			case err == nil:
				c.done <- response{http.StatusOK, body}
			case endsTask(ctx, err):
				c.done <- errorResponse(http.StatusServiceUnavailable, err)
				return err
			default:
				c.done <- errorResponse(http.StatusBadRequest, err)
			}
		}
	}
}
