package rest

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/millrace-cdc/millrace/cluster"
	"github.com/millrace-cdc/millrace/rest/internal/access"
	"github.com/millrace-cdc/millrace/rest/internal/peer"
	"github.com/millrace-cdc/millrace/rest/internal/web"
)

const (
	// requestTimeout is Connect's.
	requestTimeout = 90 * time.Second
	// maxBodyBytes keeps a config within one Kafka record of the default size.
	maxBodyBytes = 1000 << 10
	// maxSignedBodyBytes has room for the configs of all tasks of a connector.
	maxSignedBodyBytes = 16 << 20
)

// dispatcher does what every request needs around its handler.
type dispatcher struct {
	guard   *access.Guard
	relay   peer.Relay
	mask    masker
	reports Reports
	logger  *slog.Logger
}

// serve reads the body, identifies the caller and calls handle. Then it forwards the request
// if another worker must serve it, writes the reply, and records any change.
func (d *dispatcher) serve(handle web.Handler, bodyLimit int64) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, raw *http.Request) {
		ctx, cancel := context.WithTimeout(raw.Context(), requestTimeout)
		defer cancel()
		r := &web.Request{Request: raw.WithContext(ctx)}
		var reply web.Reply
		err := r.ReadBody(w, bodyLimit)
		outer, isInProcess := ctx.Value(outerKey{}).(*web.Request)
		if isInProcess {
			r.Role = outer.Role
		} else {
			d.guard.Identify(r)
		}
		if err == nil {
			reply, err = d.handleOrForward(r, handle)
		}
		if errors.Is(err, access.ErrNonLocal) {
			w.Header().Set(peer.LocalOnlyHeader, "true")
		}
		if err != nil {
			reply = d.errorReply(r, err)
		}
		recorder := &statusRecorder{ResponseWriter: w, status: http.StatusOK}
		reply.Write(recorder, r.Request)
		if isInProcess {
			outer.Change = cmp.Or(outer.Change, r.Change)
			return
		}
		d.guard.Audit(r, recorder.status)
		if r.Change != nil && !r.FromWorker && recorder.status < http.StatusMultipleChoices {
			d.record(r)
		}
	})
}

func (d *dispatcher) errorReply(r *web.Request, err error) web.Reply {
	shown := withStatus(err)
	// A caller who is not let in gets only fixed texts. A mask in one would show which of its words is a password.
	if r.Role >= web.Reader {
		shown.Message = d.mask.text(r, r.Subject(), shown.Message)
	}
	if shown.Code >= http.StatusInternalServerError {
		d.logger.Warn("a request failed", "method", r.Method, "path", r.URL.Path, "error", shown.Message)
	}
	return shown.Reply()
}

var statusOfReason = map[cluster.Reason]int{
	cluster.NotFound:  http.StatusNotFound,
	cluster.Exists:    http.StatusConflict,
	cluster.Invalid:   http.StatusBadRequest,
	cluster.Forbidden: http.StatusForbidden,
	cluster.Changed:   http.StatusConflict,
}

// withStatus gives any error the HTTP status that Connect answers it with.
func withStatus(err error) *web.Error {
	if known, ok := errors.AsType[*web.Error](err); ok {
		return web.Errorf(known.Code, "%v", err)
	}
	if refused, ok := errors.AsType[*cluster.RefusedError](err); ok {
		return web.Errorf(statusOfReason[refused.Reason], "%s", refused.Message)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return web.Errorf(http.StatusInternalServerError, "Request timed out: %v. Check that the worker reaches Kafka.", err)
	}
	return web.Errorf(http.StatusInternalServerError, "%v", err)
}

// statusRecorder remembers the status of a reply.
type statusRecorder struct {
	http.ResponseWriter
	status int
}

func (s *statusRecorder) WriteHeader(status int) {
	s.status = status
	s.ResponseWriter.WriteHeader(status)
}

// Unwrap serves [http.ResponseController].
func (s *statusRecorder) Unwrap() http.ResponseWriter { return s.ResponseWriter }

// Flush implements [http.Flusher], for a task's route that streams.
func (s *statusRecorder) Flush() {
	_ = http.NewResponseController(s.ResponseWriter).Flush() // It fails only when the caller has gone.
}
