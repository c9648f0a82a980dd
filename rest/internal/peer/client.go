// Package peer calls the REST API of the other workers of the group, and signs those requests.
package peer

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/cluster"
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/runtime/connectapi"
)

const (
	dialTimeout   = 5 * time.Second
	maxReplyBytes = 16 << 20
)

// Client calls the other workers. It implements [cluster.LeaderClient].
type Client struct{ http *http.Client }

// NewClient returns a client that calls config for each connection to a worker that listens on https.
func NewClient(config func() *tls.Config) *Client {
	dialer := &net.Dialer{Timeout: dialTimeout}
	dialTLS := func(ctx context.Context, network, address string) (net.Conn, error) {
		return (&tls.Dialer{NetDialer: dialer, Config: config()}).DialContext(ctx, network, address)
	}
	return &Client{&http.Client{
		Transport:     &http.Transport{DialContext: dialer.DialContext, DialTLSContext: dialTLS, IdleConnTimeout: 20 * time.Second},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Close ends the idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// PutTasks implements [cluster.LeaderClient].
func (c *Client) PutTasks(ctx context.Context, leader cluster.Leader, connector string, tasks []connect.Props) error {
	body, err := json.Marshal(tasks)
	if err != nil {
		return err
	}
	return c.sendSigned(ctx, http.MethodPost, leader, connectapi.Path(connector, "/tasks"), body)
}

// Fence implements [cluster.LeaderClient].
func (c *Client) Fence(ctx context.Context, leader cluster.Leader, connector string) error {
	return c.sendSigned(ctx, http.MethodPut, leader, connectapi.Path(connector, "/fence"), nil)
}

func (c *Client) sendSigned(ctx context.Context, method string, leader cluster.Leader, path string, body []byte) error {
	header := http.Header{}
	if leader.Key != nil {
		header.Set(SignatureHeader, base64.StdEncoding.EncodeToString(Sign(leader.Key.Key, body)))
		header.Set(AlgorithmHeader, cluster.SigningAlgorithm)
	}
	answer, err := c.send(ctx, method, leader.URL, path, header, body)
	if err == nil && answer.Status >= http.StatusMultipleChoices {
		err = fmt.Errorf("the leader %s answered %d: %.500s", leader.URL, answer.Status, answer.Body)
	}
	return err
}

// Answer is another worker's reply.
type Answer struct {
	Status int
	Header http.Header
	Body   []byte
}

// ServeHTTP passes the answer on to the original caller.
func (a *Answer) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	if kind := a.Header.Get("Content-Type"); kind != "" {
		w.Header().Set("Content-Type", kind)
	}
	w.WriteHeader(a.Status)
	_, _ = w.Write(a.Body) // It fails only when the caller has gone.
}

func (c *Client) send(ctx context.Context, method, worker, path string, header http.Header, body []byte) (*Answer, error) {
	outgoing, err := http.NewRequestWithContext(ctx, method, strings.TrimSuffix(worker, "/")+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	header.Set("Content-Type", "application/json")
	outgoing.Header = header
	response, err := c.http.Do(outgoing)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the worker %s; if it runs, check its rest.advertised.* settings: %w", worker, err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxReplyBytes))
	if err != nil {
		return nil, fmt.Errorf("reading the answer of the worker %s: %w", worker, err)
	}
	return &Answer{response.StatusCode, response.Header, text}, nil
}
