package rest

import (
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/gorilla/mux"
)

// statusRecorder notes the status of a reply.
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
	_ = http.NewResponseController(s.ResponseWriter).Flush() // it fails only when the caller has gone
}

// audit writes the line of a change or a refused login. A worker that has passed the request on writes it, since it knows the caller.
// No logger's level holds the line back, or a caller could switch it off first.
func (a *api) audit(r *request, status int) {
	isValidation := strings.HasPrefix(r.URL.Path, "/connector-plugins/")
	level := slog.LevelWarn
	var message string
	switch {
	case status == http.StatusUnauthorized && r.Header.Get("Authorization") != "" && !r.fromWorker:
		message = "a login was refused"
	case r.fromWorker || r.isRead() || isValidation || mux.CurrentRoute(r.Request) == nil:
		return
	case status >= http.StatusBadRequest:
		message = "a change was refused or failed"
	default:
		level, message = slog.LevelInfo, "a change was made"
	}
	line := slog.NewRecord(time.Now(), level, message, 0)
	line.Add("user", a.config.accounts.userOf(r), "address", peerOf(r.Request).String(), "connector", fmt.Sprintf("%.200s", r.subject()),
		"action", fmt.Sprintf("%.20s %.500s", r.Method, r.URL.EscapedPath()), "status", status)
	_ = a.auditLog.Handle(r.Context(), line) // there is nowhere to report that the log fails
}
