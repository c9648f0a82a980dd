package catalog

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/awsauth"
)

// OAuthOptions are a client's login at a server that gives out tokens.
type OAuthOptions struct {
	// TokenURL may be a path below the catalog's URL. The default is /v1/oauth/tokens.
	TokenURL                string
	ClientID, Secret, Scope string
	// Parameters are further fields of the request for a token.
	Parameters url.Values
}

// SigningOptions say how requests are signed with AWS's signature version 4.
type SigningOptions struct {
	Credentials     awsauth.Options
	Service, Region string
}

// tokenCache fetches a token when there is none that is valid. The library's own cache cannot take
// a request's context, nor forget a token that the catalog has refused.
type tokenCache struct {
	login  clientcredentials.Config
	client *http.Client

	mu    sync.Mutex
	token *oauth2.Token
}

func newTokenCache(o *OAuthOptions, catalogURL string, client *http.Client) *tokenCache {
	tokenURL := o.TokenURL
	if !strings.Contains(tokenURL, "://") {
		tokenURL = catalogURL + "/" + strings.TrimPrefix(cmp.Or(tokenURL, "v1/oauth/tokens"), "/")
	}
	return &tokenCache{client: client, login: clientcredentials.Config{
		ClientID: o.ClientID, ClientSecret: o.Secret, TokenURL: tokenURL, Scopes: strings.Fields(o.Scope),
		EndpointParams: o.Parameters, AuthStyle: oauth2.AuthStyleInParams,
	}}
}

func (c *tokenCache) get(ctx context.Context) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.token.Valid() {
		token, err := c.login.Token(context.WithValue(ctx, oauth2.HTTPClient, c.client))
		if err != nil {
			return "", c.explain(err)
		}
		c.token = token
	}
	return c.token.AccessToken, nil
}

func (c *tokenCache) forget() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.token = nil
}

// explain leaves out the reply's body, which may repeat the request's secret.
func (c *tokenCache) explain(err error) error {
	refusal, answered := errors.AsType[*oauth2.RetrieveError](err)
	if !answered {
		return connect.Retriable(fmt.Errorf("cannot get a token; check %soauth2-server-uri: %w", propertyPrefix, err))
	}
	status := refusal.Response.StatusCode
	if isTransient(status) {
		return connect.Retriable(fmt.Errorf("%s gives out no tokens for now: status %d", c.login.TokenURL, status))
	}
	return fmt.Errorf("%s gives the sink no token; check %scredential, scope and oauth2-server-uri: status %d %.100s",
		c.login.TokenURL, propertyPrefix, status, refusal.ErrorCode)
}

// signer signs requests with credentials that it renews.
type signer struct {
	credentials     aws.CredentialsProvider
	service, region string
}

func newSigner(ctx context.Context, o *SigningOptions) (*signer, error) {
	config, err := o.Credentials.LoadConfig(ctx, o.Region)
	if err != nil {
		return nil, err
	}
	if config.Region == "" {
		return nil, errors.New("signed requests need a region; set " + propertyPrefix + "rest.signing-region")
	}
	credentials, err := o.Credentials.Credentials(ctx, config)
	return &signer{credentials, o.Service, config.Region}, err
}

func (s *signer) sign(request *http.Request, body []byte) error {
	keys, err := s.credentials.Retrieve(request.Context())
	if err != nil {
		return err
	}
	// The signature takes the place of another login, which gateways look for under this name.
	if other := request.Header.Get("Authorization"); other != "" {
		request.Header.Set("Original-Authorization", other)
	}
	digest := sha256.Sum256(body)
	request.Header.Set("X-Amz-Content-Sha256", hex.EncodeToString(digest[:]))
	return v4.NewSigner().SignHTTP(request.Context(), keys, request, hex.EncodeToString(digest[:]), s.service, s.region, time.Now())
}
