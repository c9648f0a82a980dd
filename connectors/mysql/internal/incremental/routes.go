package incremental

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/report"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/stream"
	"github.com/millrace-cdc/millrace/internal/debezium"
)

// overview is the answer of the routes snapshot and signal.
type overview struct {
	Paused bool `json:"paused"`
	// Waiting are the tables that have yet to be finished.
	Waiting []string          `json:"waiting"`
	Tables  []report.Progress `json:"tables"`

	// waiting is what Waiting is made from, when it is asked for.
	waiting [][]*target
}

// errand is a request's work. It runs under the task's context, since a client that leaves must not cut a batch short.
type errand struct {
	run  func(ctx context.Context) (answer any, err error)
	done chan outcome
}

type outcome struct {
	status int
	body   any
}

func refusal(status int, err error) outcome {
	return outcome{status, map[string]any{"error_code": status, "message": err.Error()}}
}

var errNotStreaming = errors.New("the task is not reading the binlog; try again once it is running and past its initial snapshot")

func (l *Loader) serveRoutes() {
	sendSignal := func(ctx context.Context, s signal) (any, error) {
		err := l.host.Turn(ctx, anywhere, func(turn stream.Turn) error {
			if err := l.obey(ctx, s); err != nil {
				return fmt.Errorf("the request was not carried out: %w", err)
			}
			return asFatal(turn.Commit(ctx))
		})
		return l.show(), err
	}
	execute := post(l, func(ctx context.Context, data json.RawMessage) (any, error) {
		return sendSignal(ctx, signal{Type: debezium.SignalExecuteSnapshot, Data: data})
	})
	l.Env.Routes.Handle("snapshot", route(func(r *http.Request) outcome {
		if r.Method == http.MethodGet {
			return outcome{http.StatusOK, l.show()}
		}
		return execute(r)
	}))
	l.Env.Routes.Handle("signal", post(l, sendSignal))
	l.Env.Routes.Handle("repair", post(l, l.repair))
}

func (l *Loader) show() overview {
	shown := *l.overview.Load()
	shown.Tables, shown.Waiting = l.Report.Scans(), []string{}
	for _, t := range slices.Concat(shown.waiting...) {
		shown.Waiting = append(shown.Waiting, t.id().String())
	}
	return shown
}

type route func(*http.Request) outcome

func (answer route) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	o := answer(r)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(o.status)
	_ = json.NewEncoder(w).Encode(o.body) // Only a client that has left can fail it.
}

func post[Body any](l *Loader, run func(context.Context, Body) (any, error)) route {
	return func(r *http.Request) outcome {
		if r.Method != http.MethodPost {
			return refusal(http.StatusMethodNotAllowed, errors.New("use POST"))
		}
		var body Body
		text, err := io.ReadAll(io.LimitReader(r.Body, maxSignalSize+1))
		if len(text) > maxSignalSize {
			return refusal(http.StatusRequestEntityTooLarge, fmt.Errorf("the body is longer than %d KiB", maxSignalSize>>10))
		}
		if err = errors.Join(err, json.Unmarshal(text, &body)); err != nil {
			return refusal(http.StatusBadRequest, fmt.Errorf("the body cannot be read: %w", err))
		}
		return l.submit(r.Context(), errand{func(ctx context.Context) (any, error) { return run(ctx, body) }, make(chan outcome, 1)})
	}
}

func (l *Loader) submit(ctx context.Context, e errand) outcome {
	select {
	case <-l.running:
	default:
		return refusal(http.StatusServiceUnavailable, errNotStreaming)
	}
	select {
	case l.errands <- e:
		select {
		case o := <-e.done:
			return o
		case <-ctx.Done():
		}
	case <-l.ended:
	case <-ctx.Done():
	}
	return refusal(http.StatusServiceUnavailable, errNotStreaming)
}

func (l *Loader) runErrands(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case e := <-l.errands:
			switch answer, err := e.run(ctx); {
			case err == nil:
				e.done <- outcome{http.StatusOK, answer}
			case endsTask(ctx, err):
				e.done <- refusal(http.StatusServiceUnavailable, err)
				return err
			default:
				e.done <- refusal(http.StatusBadRequest, err)
			}
		}
	}
}
