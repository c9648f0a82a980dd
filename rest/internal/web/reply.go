package web

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
)

// Reply is the answer to a request.
type Reply struct {
	Status int
	// Body is sent as JSON, unless it is nil.
	Body any
	// Location is a path on this worker, for the header of that name.
	Location string
	// Handler, if it is set, writes the status and the body itself.
	Handler http.Handler
}

// OK returns a reply with status 200.
func OK(body any) Reply { return Reply{Status: http.StatusOK, Body: body} }

// Write sends the reply.
func (p Reply) Write(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if p.Location != "" {
		scheme := "http://"
		if r.TLS != nil {
			scheme = "https://"
		}
		w.Header().Set("Location", scheme+r.Host+p.Location)
	}
	if p.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Basic realm="KafkaConnect"`)
	}
	switch {
	case p.Handler != nil:
		p.Handler.ServeHTTP(w, r)
	case p.Body == nil:
		w.WriteHeader(p.Status)
	default:
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(p.Status)
		writeJSON(w, p.Body)
	}
}

// JSON encodes a value as the body of a reply is encoded.
func JSON(value any) []byte {
	var text bytes.Buffer
	writeJSON(&text, value)
	return text.Bytes()
}

func writeJSON(w io.Writer, value any) {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // It fails only when the caller has gone.
}

// Error is an error with an HTTP status. Its JSON is Connect's error body.
type Error struct {
	Code    int    `json:"error_code"`
	Message string `json:"message"`
}

// ErrNotFound is Connect's answer to a path that it does not serve.
var ErrNotFound = Errorf(http.StatusNotFound, "HTTP 404 Not Found")

// Errorf returns an error with the given status.
func Errorf(status int, format string, args ...any) *Error {
	return &Error{Code: status, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }

// Reply returns the reply that reports the error.
func (e *Error) Reply() Reply { return Reply{Status: e.Code, Body: e} }
