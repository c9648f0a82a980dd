package access

import (
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/gorilla/mux"

	"github.com/millrace-cdc/millrace/rest/internal/web"
)

// Audit logs a change or a refused login. A forwarded request is logged only by the first worker, which knows the caller.
// The line is written at any log level, or a caller could turn the log off before making a change.
func (g *Guard) Audit(r *web.Request, status int) {
	isValidation := strings.HasPrefix(r.URL.Path, "/connector-plugins/")
	isUnknownRoute := mux.CurrentRoute(r.Request) == nil
	level := slog.LevelWarn
	var message string
	switch {
	case status == http.StatusUnauthorized && r.Header.Get("Authorization") != "" && !r.FromWorker:
		message = "a login was refused"
	case r.FromWorker || r.IsRead() || isValidation || isUnknownRoute:
		return
	case r.IsConsole() && r.Change == nil && status != http.StatusForbidden: // Some of its POST routes only ask.
		return
	case status >= http.StatusBadRequest:
		message = "a change was refused or failed"
	default:
		level, message = slog.LevelInfo, "a change was made"
	}
	line := slog.NewRecord(time.Now(), level, message, 0)
	line.Add("user", g.config.accounts.userOf(r), "address", RemoteAddress(r.Request).String(), "connector", fmt.Sprintf("%.200s", r.Subject()),
		"action", fmt.Sprintf("%.20s %.500s", r.Method, r.URL.EscapedPath()), "status", status)
	if r.IsConsole() && r.Change != nil {
		line.Add("change", fmt.Sprintf("%.20s", r.Change.Action))
	}
	_ = g.auditLog.Handle(r.Context(), line) // There is nowhere to report that the log fails.
}
