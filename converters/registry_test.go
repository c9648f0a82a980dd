package converters

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/testkit/testcert"
)

// firstOrder is what writeOrder gives with a new registry.
const firstOrder = "00" + "00000001" + "020000"

func writeOrder(c *avroConverter) string {
	return encodeHex(c, "t", orderSchema.Copy(), order(connect.String("")))
}

// registryBehind returns a server, not yet started, that gives each request to intercept and then, unless it was answered, to a registry.
func registryBehind(t *testing.T, intercept func(http.ResponseWriter, *http.Request) (answered bool)) *httptest.Server {
	registry := startRegistry(t).Handler()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !intercept(w, r) {
			registry.ServeHTTP(w, r)
		}
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	t.Cleanup(server.Close)
	return server
}

func TestRegistryAuth(t *testing.T) {
	server := registryBehind(t, func(w http.ResponseWriter, r *http.Request) bool {
		user, password, _ := r.BasicAuth()
		if user == "me" && password == "s3cret:@" || r.Header.Get("Authorization") == "Bearer s3cret" && r.Header.Get("Target-Sr-Cluster")+r.Header.Get("X-Team") == "lsrc-1data" {
			return false
		}
		http.Error(w, `{"error_code":401,"message":"Unauthorized"}`, http.StatusUnauthorized)
		return true
	})
	server.Start()
	inURL := func(password string) string { return strings.Replace(server.URL, "//", "//me:"+password+"@", 1) + "/" }
	for _, c := range []struct {
		url   string
		props connect.Props
		want  string
	}{
		{inURL("s3cret%3A%40"), nil, firstOrder},
		{server.URL, connect.Props{"basic.auth.credentials.source": "user_info", "schema.registry.basic.auth.user.info": "me:s3cret:@"}, firstOrder},
		{server.URL, connect.Props{"bearer.auth.token": "s3cret", "bearer.auth.logical.cluster": "lsrc-1", "request.header.X-Team": "data"}, firstOrder},
		{inURL("s3cret-wrong"), nil, "status 401: Unauthorized; check basic.auth.user.info"},
	} {
		got := writeOrder(newAvro(t, c.url, c.props))
		wantText(t, got, c.want)
		if strings.Contains(got, "s3cret") {
			t.Errorf("the secret is in %s", got)
		}
	}
}

func TestRegistryConfigProblemsHoldNoSecret(t *testing.T) {
	for key, props := range map[string]connect.Props{
		"schema.registry.url":                            {"schema.registry.url": "me:s3cret@registry:8081"},
		"basic.auth.user.info":                           {"basic.auth.credentials.source": "USER_INFO", "basic.auth.user.info": "s3cret"},
		"bearer.auth.credentials.source":                 {"bearer.auth.credentials.source": "OAUTHBEARER"},
		"schema.registry.ssl.keystore.certificate.chain": {"schema.registry.ssl.keystore.key": "s3cret"},
	} {
		problems := connect.Validate(&avroConverter{}, connect.Props{"schema.registry.url": "https://registry.invalid"}.With(props))
		if len(problems) != 1 || problems[0].Key != key || strings.Contains(problems[0].Reason, "s3cret") {
			t.Errorf("%s: got %v", key, problems)
		}
	}
}

func TestRegistryOverMutualTLS(t *testing.T) {
	authority := testcert.NewAuthority(t, "registry")
	own, client := authority.Issue(t, testcert.Request{Name: "server", Hosts: []string{"127.0.0.1"}}), authority.Issue(t, testcert.Request{Name: "worker"})
	certificate, err := tls.X509KeyPair([]byte(own.ChainPEM()), []byte(own.KeyPEM(t)))
	check(t, err)
	server := registryBehind(t, func(http.ResponseWriter, *http.Request) bool { return false })
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool()}
	server.TLS.ClientCAs.AddCert(authority.Chain[0])
	server.StartTLS()

	props := connect.Props{"schema.registry.ssl.keystore.location": client.PEMStore(t)}
	wantText(t, writeOrder(newAvro(t, server.URL, props)), "put its authority in schema.registry.ssl.truststore.location")
	props["schema.registry.ssl.truststore.certificates"] = authority.ChainPEM()
	wantText(t, writeOrder(newAvro(t, server.URL, props)), firstOrder)
	props["schema.registry.ssl.keystore.location"] += ".missing"
	wantText(t, writeOrder(newAvro(t, server.URL, props)), "schema.registry.ssl.keystore.location: ")
}

func TestRegistryRetriesAndCache(t *testing.T) {
	var requests, failures atomic.Int32
	server := registryBehind(t, func(w http.ResponseWriter, _ *http.Request) bool {
		requests.Add(1)
		if failures.Add(-1) < 0 {
			return false
		}
		w.WriteHeader(http.StatusServiceUnavailable)
		return true
	})
	server.Start()
	c := newAvro(t, server.URL, connect.Props{"max.retries": "2"})
	failures.Store(5)
	if _, _, err := c.Encode(nil, "t", orderSchema, order(connect.Value{})); !connect.IsRetriable(err) || requests.Load() != 3 {
		t.Errorf("got %v after %d requests", err, requests.Load())
	}
	for range 10 {
		wantText(t, writeOrder(c), firstOrder)
	}
	if requests.Load() != 6 {
		t.Errorf("%d requests, want five that fail and one that does not", requests.Load())
	}

	broken := registryBehind(t, func(http.ResponseWriter, *http.Request) bool { panic(http.ErrAbortHandler) })
	broken.Start()
	wantText(t, writeOrder(newAvro(t, broken.URL+", "+server.URL, connect.Props{"max.retries": "0"})), firstOrder)
}

func TestRegistryRefusalsAreNotRepeated(t *testing.T) {
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{http.StatusUnprocessableEntity, `{"error_code":42201,"message":"invalid"}`, "status 422: invalid"},
		{http.StatusOK, `{}`, "has no schema id"},
		{http.StatusOK, `<html>`, "names a Schema Registry"},
		{http.StatusOK, strings.Repeat(" ", 16<<20+1), "longer than 16 MiB"},
		{http.StatusTemporaryRedirect, "", "redirects to"},
	} {
		var requests atomic.Int32
		server := registryBehind(t, func(w http.ResponseWriter, _ *http.Request) bool {
			requests.Add(1)
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
			return true
		})
		server.Start()
		wantText(t, writeOrder(newAvro(t, server.URL, nil)), c.want)
		if requests.Load() != 1 {
			t.Errorf("%s: %d requests", c.want, requests.Load())
		}
	}
}
