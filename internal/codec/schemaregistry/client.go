package schemaregistry

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/backoff"
)

const maxReplyBytes = 16 << 20

// Client sends requests, and caches nothing. One goroutine at a time may use it.
// A transient error that outlasts the retries is [connect.Retriable]. A permanent
// error that would affect every schema, such as a wrong password, is [connect.Fatal].
type Client struct {
	config    *Config
	transport *http.Transport
	servers   []server
	// current is the server that answered last.
	current int
}

type server struct {
	// address has no credentials in it, so errors may show it.
	address string
	api     *sr.Client
}

// NewClient reads the key stores, and connects when it is first used.
func NewClient(config *Config) (*Client, error) {
	tlsConfig, err := config.ssl.Client()
	if err != nil {
		return nil, connect.Fatal(fmt.Errorf("%s%w", sslPrefix, err))
	}
	c := &Client{config: config, transport: &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: config.connectTimeout}).DialContext,
		TLSClientConfig: tlsConfig, TLSHandshakeTimeout: config.connectTimeout, ResponseHeaderTimeout: config.readTimeout,
		DisableKeepAlives: true, // Requests are rare, and without idle connections the client needs no Close.
	}}
	httpClient := &http.Client{Transport: roundTripper(c.send), Timeout: config.connectTimeout + config.readTimeout}
	// A redirect would take the request's headers to an address that the config does not name.
	httpClient.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	for _, address := range config.urls {
		bare := url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path}
		options := []sr.ClientOpt{sr.URLs(bare.String()), sr.HTTPClient(httpClient), sr.UserAgent("millrace"), sr.PreReq(c.addHeaders)}
		if password, _ := address.User.Password(); config.token != "" {
			options = append(options, sr.BearerToken(config.token))
		} else if address.User != nil {
			options = append(options, sr.BasicAuth(address.User.Username(), password))
		}
		api, err := sr.NewClient(options...)
		if err != nil {
			return nil, err
		}
		c.servers = append(c.servers, server{bare.String(), api})
	}
	return c, nil
}

// String names the registry for a task's status.
func (c *Client) String() string { return "the Schema Registry " + c.servers[c.current].address }

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func (c *Client) send(request *http.Request) (*http.Response, error) {
	response, err := c.transport.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxReplyBytes)
	}
	return response, err
}

func (c *Client) addHeaders(request *http.Request) error {
	for name, value := range c.config.headers {
		request.Header.Set(name, strings.TrimSpace(value))
	}
	return nil
}

// call tries each server in turn, and after a wait all of them again. action names the request in errors.
func call[T any](ctx context.Context, c *Client, action string, request func(*sr.Client) (T, error)) (reply T, err error) {
	delays := backoff.Backoff{Min: max(c.config.firstWait, 1), Max: max(c.config.longestWait, 1)}
	for round := 0; ; round++ {
		for range c.servers {
			server := c.servers[c.current]
			reply, err = request(server.api)
			if err == nil {
				return reply, nil
			}
			err = fmt.Errorf("cannot %s at the Schema Registry %s: %w", action, server.address, classify(err))
			if !connect.IsRetriable(err) {
				return reply, err
			}
			c.current = (c.current + 1) % len(c.servers)
		}
		if round == c.config.retries || delays.Wait(ctx) != nil {
			return reply, err
		}
	}
}
