package objectstore

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"
)

const (
	// An attempt gets attemptTimeout, and a second more for each slowestRate bytes.
	attemptTimeout = 30 * time.Second
	slowestRate    = 128 << 10
	// Amazon may take minutes to join the parts of an object.
	completeTimeout = 5 * time.Minute
)

var errSilent = fmt.Errorf("the store sent nothing for %v: %w", attemptTimeout, os.ErrDeadlineExceeded)

// timedClient ends an attempt that a store leaves hanging. It follows no
// redirect, which would carry the data to a place that nobody configured.
type timedClient struct {
	transport http.RoundTripper
	timeout   time.Duration
}

func (c timedClient) Do(request *http.Request) (*http.Response, error) {
	client := http.Client{
		Transport:     c.transport,
		Timeout:       c.timeout + time.Duration(request.ContentLength/slowestRate)*time.Second,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return client.Do(request)
}

// downloadClient limits each wait for the store and not their sum, since an
// object can be of any size, and its reader takes time too.
type downloadClient struct{ transport http.RoundTripper }

func (c downloadClient) Do(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	silence := time.AfterFunc(attemptTimeout, func() { cancel(errSilent) })
	defer silence.Stop()
	reply, err := timedClient{transport: c.transport}.Do(request.WithContext(ctx))
	if err != nil {
		cancel(nil)
		return nil, err
	}
	reply.Body = &download{reply.Body, silence, cancel}
	return reply, nil
}

type download struct {
	body    io.ReadCloser
	silence *time.Timer
	cancel  context.CancelCauseFunc
}

func (d *download) Read(p []byte) (int, error) {
	d.silence.Reset(attemptTimeout)
	defer d.silence.Stop()
	return d.body.Read(p)
}

func (d *download) Close() error {
	defer d.cancel(nil)
	return d.body.Close()
}
