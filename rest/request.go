package rest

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
	"unicode/utf8"

	"github.com/gorilla/mux"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

const (
	// maxBodyBytes keeps a config within one Kafka record of the default size.
	maxBodyBytes = 1000 << 10
	// maxSignedBodyBytes holds the configs of all tasks of a connector.
	maxSignedBodyBytes = 16 << 20
)

// request is an HTTP request whose body is kept, since it may have to be passed on.
type request struct {
	*http.Request
	body []byte
	role role
	// fromWorker is whether a worker of the group has signed it.
	fromWorker bool
	// created is the connector that a POST names, and sent the settings in the body.
	created string
	sent    connect.Props
}

func (r *request) readBody(w http.ResponseWriter, limit int64) (err error) {
	tooLarge := failure(http.StatusRequestEntityTooLarge, "The request's body is larger than %d bytes.", limit)
	if r.ContentLength > limit {
		return tooLarge
	}
	r.body, err = io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if err != nil {
		if errors.As(err, new(*http.MaxBytesError)) {
			return tooLarge
		}
		return failure(http.StatusRequestTimeout, "The request's body broke off, or took more than %s.", bodyTimeout)
	}
	r.Body = io.NopCloser(bytes.NewReader(r.body))
	return nil
}

// param returns a named part of the path.
func (r *request) param(name string) string {
	text, _ := url.PathUnescape(mux.Vars(r.Request)[name]) // net/http has refused bad escapes
	return text
}

func (r *request) connector() string { return r.param("connector") }

// subject returns the connector that the request is about, if any.
func (r *request) subject() string { return cmp.Or(r.connector(), r.created, r.sent.Get("name")) }

func (r *request) isRead() bool { return r.Method == http.MethodGet || r.Method == http.MethodHead }

func (r *request) task() (state.WorkID, error) {
	task, err := strconv.Atoi(r.param("task"))
	if err != nil || task < 0 {
		return state.WorkID{}, failure(http.StatusNotFound, "HTTP 404 Not Found")
	}
	return state.WorkID{Connector: r.connector(), Task: task}, nil
}

// flag reads a query parameter as Java does: anything but true, in any letter case, is false.
func (r *request) flag(name string, unset bool) bool {
	if values, given := r.URL.Query()[name]; given {
		return strings.EqualFold(values[0], "true")
	}
	return unset
}

// decode reads the body as JSON. shape tells the caller what was expected.
func (r *request) decode(into any, shape string) error {
	if header := r.Header.Get("Content-Type"); header != "" {
		if kind, _, _ := mime.ParseMediaType(header); kind != "application/json" {
			return failure(http.StatusUnsupportedMediaType, "HTTP 415 Unsupported Media Type; send the header Content-Type: application/json")
		}
	}
	if !utf8.Valid(r.body) {
		return failure(http.StatusBadRequest, "The request's body is not UTF-8; save it in that encoding.")
	}
	body := bytes.TrimPrefix(r.body, []byte("\uFEFF"))
	err := json.Unmarshal(body, into)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + bytes.Count(body[:syntax.Offset], []byte("\n"))
		return failure(http.StatusBadRequest, "The request's body is not JSON: %v in line %d. Expected %s.", syntax, line, shape)
	}
	if err != nil {
		return failure(http.StatusBadRequest, "The request's body has the wrong shape. Expected %s.", shape)
	}
	return nil
}
