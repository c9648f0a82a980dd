package catalog

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"

	"github.com/millrace-cdc/millrace/connect"
)

// propertyPrefix comes before the names of an Iceberg catalog's properties, which errors quote.
const propertyPrefix = "iceberg.catalog."

// statusTokenExpired is not a standard status, but the REST catalog's specification has it.
const statusTokenExpired = 419

// restSession sends a REST catalog requests with the user's login, and explains their errors.
type restSession struct {
	url       string
	headers   http.Header
	transport *http.Transport
	tokens    *tokenCache // nil without OAuth
	signer    *signer     // nil without signatures
}

func newRESTSession(ctx context.Context, o RESTOptions) (s *restSession, err error) {
	s = &restSession{url: o.URL, headers: http.Header{"User-Agent": {"millrace"}}, transport: http.DefaultTransport.(*http.Transport).Clone()}
	maps.Copy(s.headers, o.Headers)
	if o.OAuth != nil {
		s.tokens = newTokenCache(o.OAuth, o.URL, &http.Client{Transport: s.transport, Timeout: callTimeout, CheckRedirect: refuseRedirect})
	}
	if o.Signing != nil {
		s.signer, err = newSigner(ctx, o.Signing)
	}
	return s, err
}

// refusal is a reply whose status is not one of success.
type refusal struct {
	status int
	// kind and message are empty unless the reply has the form of the specification.
	kind, message string
}

func (r refusal) Error() string {
	if r.kind+r.message == "" {
		return fmt.Sprintf("status %d", r.status)
	}
	return fmt.Sprintf("status %d, %.100s: %.1000s", r.status, r.kind, r.message)
}

// unanswered is the error of a request that the catalog may have carried out.
type unanswered struct{ cause error }

func (u unanswered) Error() string { return u.cause.Error() }
func (u unanswered) Unwrap() error { return u.cause }

// refusedWith reports whether the catalog itself answered with a status. A gateway's 404 says nothing about a table.
func refusedWith(err error, status int) bool {
	r, ok := errors.AsType[refusal](err)
	return ok && r.status == status && (status != http.StatusNotFound || r.kind+r.message != "")
}

func isTransient(status int) bool {
	return status >= http.StatusInternalServerError || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout
}

// call sends a POST if there is a request, and otherwise a GET. It repeats only a request whose token was refused.
func (s *restSession) call(ctx context.Context, action, path string, request, reply any) (err error) {
	var body []byte
	if request != nil {
		body, err = json.Marshal(request)
		if err != nil {
			return err
		}
	}
	err = s.send(ctx, path, body, reply)
	if s.tokens != nil && (refusedWith(err, http.StatusUnauthorized) || refusedWith(err, statusTokenExpired)) {
		s.tokens.forget()
		err = s.send(ctx, path, body, reply)
	}
	return s.explain(action, err)
}

func (s *restSession) send(ctx context.Context, path string, body []byte, into any) error {
	request, err := s.newRequest(ctx, path, body)
	if err != nil {
		return err
	}
	reply, err := limitedClient{s.transport}.Do(request)
	if err != nil {
		return unanswered{err}
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if err != nil {
		return unanswered{err}
	}
	if reply.StatusCode >= http.StatusMultipleChoices {
		var failure struct {
			Error struct{ Type, Message string }
		}
		_ = json.Unmarshal(text, &failure) // A gateway answers in its own form.
		r := refusal{reply.StatusCode, failure.Error.Type, failure.Error.Message}
		if isTransient(r.status) && r.status != http.StatusTooManyRequests {
			return unanswered{r}
		}
		return r
	}
	if into == nil {
		return nil
	}
	err = json.Unmarshal(text, into)
	if err != nil {
		return unanswered{fmt.Errorf("%w: %w", errBadReply, err)}
	}
	return nil
}

var errBadReply = errors.New("its reply is not that of an Iceberg REST catalog")

func (s *restSession) newRequest(ctx context.Context, path string, body []byte) (*http.Request, error) {
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, s.url+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = s.headers.Clone()
	request.Header.Set("Accept", "application/json")
	request.Header.Set("Content-Type", "application/json")
	if s.tokens != nil {
		token, err := s.tokens.get(ctx)
		if err != nil {
			return nil, err
		}
		request.Header.Set("Authorization", "Bearer "+token)
	}
	if s.signer != nil {
		err = s.signer.sign(request, body)
	}
	return request, err
}

func (s *restSession) explain(action string, err error) error {
	r, answered := errors.AsType[refusal](err)
	switch {
	case !answered && !is[unanswered](err):
		return err
	case is[*tls.CertificateVerificationError](err):
		return fmt.Errorf("the certificate of %s is not trusted; correct %suri, or name its CA in the worker's SSL_CERT_FILE: %w", s.url, propertyPrefix, err)
	case errors.Is(err, errBadReply), errors.Is(err, http.ErrSchemeMismatch):
		return fmt.Errorf("cannot %s at %s; check %suri: %w", action, s.url, propertyPrefix, err)
	case is[*http.MaxBytesError](err):
		return fmt.Errorf("cannot %s, since the reply has more than %d MiB; expire some of the table's snapshots: %w", action, maxReplyBytes>>20, err)
	case !answered || isTransient(r.status):
		return connect.Retriable(fmt.Errorf("cannot %s for now; if this lasts, check the catalog at %s: %w", action, s.url, err))
	}
	remedy := cmp.Or(map[int]string{
		http.StatusUnauthorized: "check " + propertyPrefix + "token, credential or rest.auth.type",
		statusTokenExpired:      "the token has expired, so replace " + propertyPrefix + "token, or set credential in its place",
		http.StatusForbidden:    "grant that to the sink's login",
	}[r.status], "its log may tell more")
	if r.status < http.StatusBadRequest || r.status == http.StatusNotFound {
		remedy = "check " + propertyPrefix + "uri, warehouse and prefix"
	}
	return fmt.Errorf("the catalog at %s refuses to %s; %s: %w", s.url, action, remedy, err)
}
