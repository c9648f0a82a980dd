package rest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/millrace-cdc/millrace/cluster"
)

// reply is a status with a body to send as JSON, unless it has a handler that writes everything.
type reply struct {
	status int
	body   any
	// location is a path on this worker.
	location string
	handler  http.Handler
}

func ok(body any) reply { return reply{status: http.StatusOK, body: body} }

func (p reply) write(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if p.location != "" {
		scheme := "http://"
		if r.TLS != nil {
			scheme = "https://"
		}
		w.Header().Set("Location", scheme+r.Host+p.location)
	}
	if p.status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Basic realm="KafkaConnect"`)
	}
	switch {
	case p.handler != nil:
		p.handler.ServeHTTP(w, r)
	case p.body == nil:
		w.WriteHeader(p.status)
	default:
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(p.status)
		writeJSON(w, p.body)
	}
}

func writeJSON(w io.Writer, body any) {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(body) // it fails only when the caller has gone
}

// httpError is Connect's error body.
type httpError struct {
	Code    int    `json:"error_code"`
	Message string `json:"message"`
}

func failure(status int, format string, args ...any) *httpError {
	return &httpError{Code: status, Message: fmt.Sprintf(format, args...)}
}

func (e *httpError) Error() string { return e.Message }

func (e *httpError) reply() reply { return reply{status: e.Code, body: e} }

var statusOfReason = map[cluster.Reason]int{
	cluster.NotFound: http.StatusNotFound, cluster.Exists: http.StatusConflict,
	cluster.Invalid: http.StatusBadRequest, cluster.Forbidden: http.StatusForbidden,
}

func explain(err error) *httpError {
	if known, ok := errors.AsType[*httpError](err); ok {
		return known
	}
	if refused, ok := errors.AsType[*cluster.RefusedError](err); ok {
		return failure(statusOfReason[refused.Reason], "%s", refused.Message)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return failure(http.StatusInternalServerError, "Request timed out: %v. Check that the worker reaches Kafka.", err)
	}
	return failure(http.StatusInternalServerError, "%v", err)
}
