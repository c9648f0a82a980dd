// Package oauthtest has an OAuth issuer on loopback, for tests of its clients.
package oauthtest

import (
	"cmp"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/internal/testkit/testcert"
)

// The one client that an [Issuer] knows, and the claims of its tokens.
const (
	ClientID     = "worker"
	ClientSecret = "s3cret+of/OAuth="
	Name         = "test-issuer"
	Audience     = "kafka"
)

// Issuer gives signed JWTs for client credentials.
type Issuer struct {
	// URL is the token endpoint. Its certificate comes from a private authority, whose PEM file is Authority.
	URL, Authority string
	// Keys is the path of the JSON Web Key Set that verifies the tokens.
	Keys string
	// Down makes the endpoint answer as a proxy does whose server has stopped.
	Down atomic.Bool
	// Issued counts the endpoint's tokens.
	Issued atomic.Int64

	key *rsa.PrivateKey
}

var encode = base64.RawURLEncoding.EncodeToString

// Start starts an issuer whose tokens last for lifetime.
func Start(t testing.TB, lifetime time.Duration) *Issuer {
	t.Helper()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	authority := testcert.NewAuthority(t, "the issuer's authority")
	identity := authority.Issue(t, testcert.Request{Name: "issuer", Hosts: []string{"127.0.0.1"}})
	certificate, err := tls.X509KeyPair([]byte(identity.ChainPEM()), []byte(identity.KeyPEM(t)))
	if err != nil {
		t.Fatal(err)
	}
	i := &Issuer{key: key, Authority: testcert.File(t, authority.ChainPEM())}
	i.Keys = testcert.File(t, fmt.Sprintf(`{"keys":[{"kty":"RSA","kid":"1","alg":"RS256","use":"sig","n":%q,"e":"AQAB"}]}`, encode(key.N.Bytes())))
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { i.serve(w, r, lifetime) }))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	i.URL = server.URL + "/token"
	return i
}

func (i *Issuer) serve(w http.ResponseWriter, r *http.Request, lifetime time.Duration) {
	w.Header().Set("Content-Type", "application/json")
	id, secret, _ := r.BasicAuth()
	switch {
	case i.Down.Load():
		w.WriteHeader(http.StatusServiceUnavailable)
	case id != ClientID || secret != ClientSecret || r.PostFormValue("grant_type") != "client_credentials":
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprintf(w, `{"error":"invalid_client","error_description":%q}`, "the secret is not "+secret)
	default:
		i.Issued.Add(1)
		token := i.Token(cmp.Or(r.PostFormValue("audience"), Audience), lifetime)
		fmt.Fprintf(w, `{"access_token":%q,"token_type":"Bearer","expires_in":%d}`, token, int(lifetime.Seconds()))
	}
}

// Token signs a token without a request.
func (i *Issuer) Token(audience string, lifetime time.Duration) string {
	now := time.Now()
	claims := fmt.Sprintf(`{"sub":%q,"aud":%q,"iss":%q,"scope":"kafka","iat":%d,"exp":%d}`, ClientID, audience, Name, now.Unix(), now.Add(lifetime).Unix())
	signed := encode([]byte(`{"alg":"RS256","kid":"1"}`)) + "." + encode([]byte(claims))
	digest := sha256.Sum256([]byte(signed))
	signature, _ := rsa.SignPKCS1v15(nil, i.key, crypto.SHA256, digest[:]) // The key is long enough for the digest.
	return signed + "." + encode(signature)
}
