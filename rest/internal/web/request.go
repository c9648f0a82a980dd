// Package web is what all routes of the REST API are written with: the request, its caller's role, the reply and Connect's error body.
package web

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/gorilla/mux"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

// BodyTimeout is how long a caller has to send a request.
const BodyTimeout = 30 * time.Second

// Handler answers one request. If it returns an error, its reply is ignored.
type Handler func(r *Request) (Reply, error)

// Route is a handler with the method and the path that it serves. A GET route also serves HEAD.
type Route struct {
	Method, Path string
	Handle       Handler
}

// Role is what a caller may do. Each role may do all that the earlier ones may.
type Role int

const (
	// NonLocal is a caller on another machine, when the worker serves only its own.
	NonLocal Role = iota
	// Unauthenticated is a caller without a valid login, when the worker needs one.
	Unauthenticated
	// Reader may only read, and sees secrets masked.
	Reader
	// Anonymous is a caller of a worker that has no logins. It may make changes, and sees secrets masked.
	Anonymous
	// Admin has logged in, may make changes, and sees secrets.
	Admin
)

// Request is an HTTP request and what is known of its caller.
type Request struct {
	*http.Request
	// RawBody is the whole body. It is kept to check its signature, and to forward the request.
	RawBody []byte

	Role Role
	// User is empty unless the caller has logged in.
	User string
	// FromWorker is whether a worker of the group has signed the request.
	FromWorker bool

	// A handler sets these two once it has decoded the body, for the audit log and for masking the secrets in an error.
	BodyConnector string
	SentConfig    connect.Props
	// Change is set by a handler that changes a connector. It is recorded if the request succeeds.
	Change *consoleapi.Change
}

// ReadBody fills in RawBody, and refuses a body of more than limit bytes.
func (r *Request) ReadBody(w http.ResponseWriter, limit int64) (err error) {
	tooLarge := Errorf(http.StatusRequestEntityTooLarge, "The request's body is larger than %d bytes.", limit)
	if r.ContentLength > limit {
		return tooLarge
	}
	r.RawBody, err = io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if err != nil {
		if errors.As(err, new(*http.MaxBytesError)) {
			return tooLarge
		}
		return Errorf(http.StatusRequestTimeout, "The request's body broke off, or took more than %s.", BodyTimeout)
	}
	r.Body = io.NopCloser(bytes.NewReader(r.RawBody))
	return nil
}

// Param returns a named part of the path.
func (r *Request) Param(name string) string {
	text, _ := url.PathUnescape(mux.Vars(r.Request)[name]) // net/http has refused bad escapes
	return text
}

// Connector returns the connector's name in the path.
func (r *Request) Connector() string { return r.Param("connector") }

// Subject returns the connector that the request is about, if any.
func (r *Request) Subject() string {
	return cmp.Or(r.Connector(), r.BodyConnector, r.SentConfig.Get("name"))
}

// IsRead reports whether the method is one that changes nothing.
func (r *Request) IsRead() bool { return r.Method == http.MethodGet || r.Method == http.MethodHead }

// IsConsole reports whether the route is one of the console's API.
func (r *Request) IsConsole() bool { return strings.HasPrefix(r.URL.Path, "/millrace/api/") }

// Task returns the task that the path names.
func (r *Request) Task() (state.WorkID, error) {
	task, err := strconv.Atoi(r.Param("task"))
	if err != nil || task < 0 {
		return state.WorkID{}, ErrNotFound
	}
	return state.WorkID{Connector: r.Connector(), Task: task}, nil
}

// Flag reads a query parameter as Java does: anything but true, in any letter case, is false. An absent one has the value unset.
func (r *Request) Flag(name string, unset bool) bool {
	if values, given := r.URL.Query()[name]; given {
		return strings.EqualFold(values[0], "true")
	}
	return unset
}

// Decode reads the body as JSON. shape tells the caller what was expected.
func (r *Request) Decode(into any, shape string) error {
	if header := r.Header.Get("Content-Type"); header != "" {
		if kind, _, _ := mime.ParseMediaType(header); kind != "application/json" {
			return Errorf(http.StatusUnsupportedMediaType, "HTTP 415 Unsupported Media Type; send the header Content-Type: application/json")
		}
	}
	if !utf8.Valid(r.RawBody) {
		return Errorf(http.StatusBadRequest, "The request's body is not UTF-8; save it in that encoding.")
	}
	body := bytes.TrimPrefix(r.RawBody, []byte("\uFEFF"))
	err := json.Unmarshal(body, into)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + bytes.Count(body[:syntax.Offset], []byte("\n"))
		return Errorf(http.StatusBadRequest, "The request's body is not JSON: %v in line %d. Expected %s.", syntax, line, shape)
	}
	if err != nil {
		return Errorf(http.StatusBadRequest, "The request's body has the wrong shape. Expected %s.", shape)
	}
	return nil
}
