package rest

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
	"net/url"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/cluster"
	"github.com/millrace-cdc/millrace/connect"
)

const (
	dialTimeout   = 5 * time.Second
	maxReplyBytes = 16 << 20
)

// PeerClient calls the other workers. It implements [cluster.LeaderClient].
type PeerClient struct{ http *http.Client }

func newPeerClient(config *tls.Config) *PeerClient {
	return &PeerClient{&http.Client{
		Transport:     &http.Transport{TLSClientConfig: config, DialContext: (&net.Dialer{Timeout: dialTimeout}).DialContext, IdleConnTimeout: 20 * time.Second},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// PutTasks implements [cluster.LeaderClient].
func (c *PeerClient) PutTasks(ctx context.Context, leader cluster.Leader, connector string, tasks []connect.Props) error {
	body, err := json.Marshal(tasks)
	if err != nil {
		return err
	}
	return c.sendSigned(ctx, http.MethodPost, leader, connectorPath(connector)+"/tasks", body)
}

// Fence implements [cluster.LeaderClient].
func (c *PeerClient) Fence(ctx context.Context, leader cluster.Leader, connector string) error {
	return c.sendSigned(ctx, http.MethodPut, leader, connectorPath(connector)+"/fence", nil)
}

func connectorPath(name string) string { return "/connectors/" + url.PathEscape(name) }

func (c *PeerClient) sendSigned(ctx context.Context, method string, leader cluster.Leader, path string, body []byte) error {
	header := http.Header{}
	if leader.Key != nil {
		header.Set(signatureHeader, base64.StdEncoding.EncodeToString(sign(leader.Key.Key, body)))
		header.Set(algorithmHeader, cluster.SigningAlgorithm)
	}
	answer, err := c.send(ctx, method, leader.URL, path, header, body)
	if err == nil && answer.status >= http.StatusMultipleChoices {
		err = fmt.Errorf("the leader %s answered %d: %.500s", leader.URL, answer.status, answer.body)
	}
	return err
}

// peerReply is another worker's answer. As a handler, it repeats itself.
type peerReply struct {
	status int
	header http.Header
	body   []byte
}

func (p *peerReply) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	if kind := p.header.Get("Content-Type"); kind != "" {
		w.Header().Set("Content-Type", kind)
	}
	w.WriteHeader(p.status)
	_, _ = w.Write(p.body) // it fails only when the caller has gone
}

func (c *PeerClient) send(ctx context.Context, method, worker, path string, header http.Header, body []byte) (*peerReply, error) {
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
	return &peerReply{response.StatusCode, response.Header, text}, nil
}
