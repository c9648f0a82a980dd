// Package restclient is how the commands call the REST API of a live Connect cluster, Java's or Millrace's.
// No error holds the URL's password.
package restclient

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/runtime/connectapi"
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
	// Transport is nil for Go's default, which trusts the system's authorities.
	Transport http.RoundTripper
	// LoginFlag is the flag that names a file with the login, if that is not --login-file.
	LoginFlag string
}

// StatusError is a reply that says that a request has failed.
type StatusError struct {
	Status int
	// Message is the worker's own, if it gave one.
	Message string
	text    string
}

func (e *StatusError) Error() string { return e.text }

// HasStatus reports whether err is a reply with that status.
func HasStatus(err error, status int) bool {
	reply, ok := errors.AsType[*StatusError](err)
	return ok && reply.Status == status
}

// RequireSuccess is a [Policy.CheckStatus] that passes on the worker's own message.
func RequireSuccess(request *http.Request, reply *http.Response) error {
	if reply.StatusCode < http.StatusMultipleChoices {
		return nil
	}
	var refusal struct{ Message string }
	_ = json.NewDecoder(reply.Body).Decode(&refusal) // The status is enough if the body has no message.
	return &StatusError{reply.StatusCode, refusal.Message, fmt.Sprintf("%s %s answered %s: %s", request.Method, request.URL.Redacted(), reply.Status, refusal.Message)}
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

// Address returns the worker's URL without its login.
func (c *Client) Address() string {
	return strings.TrimSuffix((&url.URL{Scheme: c.base.Scheme, Host: strings.ToLower(c.base.Host), Path: c.base.Path}).String(), "/")
}

// Config returns a connector's config as the cluster shows it. Java workers may have stored nulls, which count as unset.
func (c *Client) Config(ctx context.Context, connector string) (connect.Props, error) {
	var shown map[string]*string
	err := c.Get(ctx, connectapi.Path(connector, "/config"), &shown)
	config := connect.Props{}
	for key, value := range shown {
		if value != nil {
			config[key] = *value
		}
	}
	return config, err
}

// Server is the answer of GET /.
type Server struct {
	Version, Commit string
	KafkaClusterID  string `json:"kafka_cluster_id"`
}

// IsMillrace tells Millrace's workers from Java's.
func (s Server) IsMillrace() bool { return strings.HasPrefix(s.Commit, "millrace-") }

// PluginVersions returns the version of each connector class that the worker has.
func (c *Client) PluginVersions(ctx context.Context) (map[string]string, error) {
	var installed []struct{ Class, Version string }
	err := c.Get(ctx, "/connector-plugins", &installed)
	versions := map[string]string{}
	for _, plugin := range installed {
		versions[plugin.Class] = plugin.Version
	}
	return versions, err
}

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
	reply, err := (&http.Client{Transport: c.policy.Transport}).Do(request)
	if err != nil {
		return fmt.Errorf("cannot reach the cluster; check %s: %w", c.policy.URLName, err)
	}
	reply.Body = http.MaxBytesReader(nil, reply.Body, maxReplyBytes)
	defer reply.Body.Close()
	if reply.StatusCode == http.StatusUnauthorized {
		return &StatusError{Status: reply.StatusCode, text: fmt.Sprintf("%s wants a login, or another one; put USER:PASSWORD in MILLRACE_LOGIN, or in a file for %s",
			request.URL.Redacted(), cmp.Or(c.policy.LoginFlag, "--login-file"))}
	}
	if reply.StatusCode == http.StatusForbidden {
		return RequireSuccess(request, reply)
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
