package auth

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/java/keystore"
	"github.com/millrace-cdc/millrace/internal/renew"
)

const (
	// endpointTimeout leaves a request to Kafka the time to report the endpoint's silence.
	endpointTimeout = 10 * time.Second
	// unknownLifetime is assumed for a token that does not tell its own.
	unknownLifetime = time.Minute
	maxTokenBytes   = 1 << 20
)

// tokenSource is where OAuth tokens come from: an endpoint, or else a file, or else a fixed token.
type tokenSource struct {
	url string
	tls *keystore.SSL
	// user and password are sent by basic authentication, unless user is empty.
	user, password string
	form           url.Values
	// file holds the token. With an endpoint, it holds the value of the form's fileField.
	file, fileField string
	fixed           string
	// longestUse, unless it is zero, shortens the lifetime of the endpoint's tokens.
	longestUse time.Duration
}

// tokens holds the tokens of this process by their sources' keys.
var tokens renew.Cache[string, string]

// key is the same for sources that send the same request in the same way.
func (s *tokenSource) key() string {
	return fmt.Sprintf("%q %v %v", []string{s.url, s.user, s.password, s.form.Encode(), s.file, s.fileField, s.fixed}, s.longestUse, s.tls)
}

func (s *tokenSource) forget() {
	refused := s.key()
	tokens.Forget(func(key string) bool { return key == refused })
}

func (s *tokenSource) token(ctx context.Context) (token string, err error) {
	if s.url != "" {
		return tokens.Get(ctx, s.key(), s.fetch)
	}
	token, origin := s.fixed, "sasl.jaas.config"
	if s.file != "" {
		origin = s.file
		token, err = readToken(s.file)
	}
	if end := expiryOf(token); err == nil && !end.IsZero() && time.Now().After(end) {
		return "", connect.Retriable(fmt.Errorf("the OAuth token in %s expired at %s; replace it, or check this machine's clock", origin, end.Format(time.RFC3339)))
	}
	return token, err
}

// readToken's errors are retriable, since another program keeps the file, and may be replacing it.
func readToken(path string) (string, error) {
	content, err := os.ReadFile(path)
	token := strings.TrimSpace(strings.TrimPrefix(string(content), "\uFEFF"))
	if err == nil && (token == "" || len(token) > maxTokenBytes || strings.ContainsAny(token, " \r\n")) {
		err = errors.New("it does not hold one token")
	}
	if err != nil {
		return "", connect.Retriable(fmt.Errorf("cannot use the OAuth token in %s; check the program that writes it: %w", path, err))
	}
	return token, nil
}

// expiryOf returns the exp claim of a JWT, or zero for another token.
func expiryOf(token string) time.Time {
	var claims struct{ Exp float64 }
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return time.Time{}
	}
	payload, _ := base64.RawURLEncoding.DecodeString(strings.TrimRight(parts[1], "=")) // What is left of a bad one is no JSON.
	if json.Unmarshal(payload, &claims) != nil || claims.Exp <= 0 {
		return time.Time{}
	}
	return time.Unix(int64(claims.Exp), 0).UTC()
}

func (s *tokenSource) fetch(ctx context.Context) (none renew.Lease[string], _ error) {
	form := maps.Clone(s.form)
	if s.file != "" {
		content, err := readToken(s.file)
		if err != nil {
			return none, err
		}
		form.Set(s.fileField, content)
	}
	config, err := s.tls.Client()
	if err != nil {
		return none, fmt.Errorf("the token endpoint's %w", err)
	}
	client := &http.Client{
		Timeout:   endpointTimeout,
		Transport: basicLogin{s.user, s.password, &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, DisableKeepAlives: true}},
		// A redirect would take the secret to an address that nobody has allowed.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	request := clientcredentials.Config{TokenURL: s.url, EndpointParams: form, AuthStyle: oauth2.AuthStyleInParams}
	start := time.Now()
	token, err := request.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
	if err != nil {
		return none, s.explain(err)
	}
	lease := renew.Lease[string]{Value: token.AccessToken, Start: start, End: earliest(token.Expiry, expiryOf(token.AccessToken))}
	if lease.End.IsZero() {
		lease.End = start.Add(unknownLifetime)
	}
	if s.longestUse > 0 {
		lease.End = earliest(lease.End, start.Add(s.longestUse))
	}
	if time.Now().After(lease.End) {
		return none, connect.Retriable(fmt.Errorf("%s gives tokens that have expired already; check its clock and this machine's", s.url))
	}
	return lease, nil
}

// earliest ignores a zero time.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// explain quotes nothing of a reply but its status and a standard code, since an endpoint may repeat what it was sent.
func (s *tokenSource) explain(err error) error {
	reply, answered := errors.AsType[*oauth2.RetrieveError](err)
	switch {
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return fmt.Errorf("the token endpoint's certificate is not trusted; name its authority with the option ssl.truststore.location "+
			"in sasl.jaas.config (oauth.ssl.truststore.location for Strimzi's handler): %w", err)
	case !answered:
		return connect.Retriable(fmt.Errorf("cannot get a token from %s; check that it runs, and is a token endpoint: %w", s.url, err))
	}
	status := fmt.Sprint("HTTP ", reply.Response.StatusCode)
	if slices.Contains(oauthErrors, reply.ErrorCode) {
		status += ", " + reply.ErrorCode
	} else if reply.Response.StatusCode != http.StatusUnauthorized && reply.Response.StatusCode != http.StatusBadRequest {
		// A proxy in front of a stopped endpoint may answer with any status.
		return connect.Retriable(fmt.Errorf("cannot get a token from %s (%s); check that it runs, and is a token endpoint", s.url, status))
	}
	return fmt.Errorf("%s refuses to give a token (%s); check the client's id, secret and scope, and whether it needs sasl.oauthbearer.header.urlencode", s.url, status)
}

// oauthErrors are the refusals of RFC 6749, section 5.2.
var oauthErrors = []string{"invalid_request", "invalid_client", "invalid_grant", "unauthorized_client", "unsupported_grant_type", "invalid_scope"}

// basicLogin sends a client's id and secret as they are, which Java does by default. The OAuth library would URL-encode them.
type basicLogin struct {
	user, password string
	next           http.RoundTripper
}

func (b basicLogin) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Accept", "application/json")
	if b.user != "" {
		request.SetBasicAuth(b.user, b.password)
	}
	return b.next.RoundTrip(request)
}
