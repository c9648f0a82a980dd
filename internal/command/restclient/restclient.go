// Package restclient is how the commands call the REST API of a live Connect cluster, Java's or Millrace's.
// No error holds the URL's password.
package restclient

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const maxReplyBytes = 64 << 20

// Policy is what differs between the commands.
type Policy struct {
	// Timeout limits each call.
	Timeout time.Duration
	// URLName is what the user knows the URL as, such as --url.
	URLName string
	// CheckStatus returns nil for a reply that is to be decoded, and may read the body of any other.
	CheckStatus func(request *http.Request, reply *http.Response) error
}

// Client calls one worker.
type Client struct {
	base   *url.URL
	policy Policy
}

// New takes a worker's URL, which may hold a login.
func New(address string, policy Policy) (*Client, error) {
	base, err := url.Parse(strings.TrimSpace(address))
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, errors.New("expected the URL of a worker, such as http://connect:8083 or https://USER:PASSWORD@connect:8443")
	}
	return &Client{base: base, policy: policy}, nil
}

// ConnectorPath returns the path of a route below a connector's, such as /config.
func ConnectorPath(name, route string) string { return "/connectors/" + url.PathEscape(name) + route }

// Get decodes the reply into out.
func (c *Client) Get(ctx context.Context, path string, out any) error {
	return c.Call(ctx, http.MethodGet, path, nil, out)
}

// Call sends body as JSON and decodes the reply into out, where an untyped number is a [json.Number]. Either may be nil.
func (c *Client) Call(ctx context.Context, method, path string, body, out any) error {
	ctx, cancel := context.WithTimeout(ctx, c.policy.Timeout)
	defer cancel()
	var content bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&content).Encode(body); err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimSuffix(c.base.String(), "/")+path, &content)
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return fmt.Errorf("cannot reach the cluster; check %s: %w", c.policy.URLName, err)
	}
	reply.Body = http.MaxBytesReader(nil, reply.Body, maxReplyBytes)
	defer reply.Body.Close()
	if reply.StatusCode == http.StatusUnauthorized {
		return fmt.Errorf("%s wants a login, or another one; put USER:PASSWORD in MILLRACE_LOGIN, or in a file for --login-file", request.URL.Redacted())
	}
	if reply.StatusCode == http.StatusForbidden {
		var refusal struct{ Message string }
		_ = json.NewDecoder(reply.Body).Decode(&refusal) // The status alone will do.
		return fmt.Errorf("%s %s answered %s: %s", method, request.URL.Redacted(), reply.Status, refusal.Message)
	}
	if err := c.policy.CheckStatus(request, reply); err != nil || out == nil {
		return err
	}
	decoder := json.NewDecoder(reply.Body)
	decoder.UseNumber()
	if err := decoder.Decode(out); err != nil {
		return fmt.Errorf("%s does not answer as a Connect worker does; check %s: %w", request.URL.Redacted(), c.policy.URLName, err)
	}
	return nil
}
