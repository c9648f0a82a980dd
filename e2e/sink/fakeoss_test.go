//go:build servers

package sink

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/millrace-cdc/millrace/internal/testkit/testcert"
)

const (
	// The name is reserved for tests, and only the proxy is ever told it.
	ossEndpoint  = "oss-cn-hangzhou.aliyuncs.test"
	ossBucket    = "warehouse"
	ossAccessKey = "oss-key"
)

// fakeOSS is an HTTPS store that refuses what Aliyun documents, or users report, that OSS refuses.
type fakeOSS struct {
	objects   *s3mem.Backend
	caFile    string
	proxyPort string
	parts     atomic.Int32
}

func startFakeOSS(t *testing.T) *fakeOSS {
	authority := testcert.NewAuthority(t, "authority")
	identity := authority.Issue(t, testcert.Request{Name: "oss", Hosts: []string{ossEndpoint, "*." + ossEndpoint}})
	certificate, err := tls.X509KeyPair([]byte(identity.ChainPEM()), []byte(identity.KeyPEM(t)))
	check(t, err)
	oss := &fakeOSS{objects: s3mem.New(), caFile: testcert.File(t, authority.ChainPEM())}
	check(t, oss.objects.CreateBucket(ossBucket))
	store := gofakes3.New(oss.objects, gofakes3.WithHostBucket(true)).Server()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if status, code := ossError(r); status != 0 {
			w.WriteHeader(status)
			fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
			return
		}
		if r.URL.Query().Has("partNumber") {
			oss.parts.Add(1)
		}
		store.ServeHTTP(w, r)
	}))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	server.StartTLS()
	t.Cleanup(server.Close)
	proxy := httptest.NewServer(tunnelTo(server.Listener.Addr().String()))
	t.Cleanup(proxy.Close)
	_, oss.proxyPort, _ = net.SplitHostPort(proxy.Listener.Addr().String())
	return oss
}

func ossError(r *http.Request) (status int, code string) {
	query, signed := r.URL.Query(), r.Header.Get("Authorization")
	switch {
	case r.Host != ossBucket+"."+ossEndpoint:
		return http.StatusForbidden, "SecondLevelDomainForbidden"
	case !strings.Contains(signed, "Credential="+ossAccessKey+"/"):
		return http.StatusForbidden, "InvalidAccessKeyId"
	case !strings.Contains(signed, "/cn-hangzhou/s3/"):
		return http.StatusBadRequest, "AuthorizationHeaderMalformed"
	case strings.Contains(r.Header.Get("Content-Encoding"), "aws-chunked") || r.ContentLength < 0 ||
		strings.HasPrefix(r.Header.Get("X-Amz-Content-Sha256"), "STREAMING-") || r.Header.Get("X-Amz-Trailer") != "":
		return http.StatusBadRequest, "InvalidArgument"
	case r.Header.Get("If-None-Match") != "" || r.Header.Get("If-Match") != "",
		query.Has("tagging"), query.Has("uploads") && r.Method == http.MethodGet:
		return http.StatusNotImplemented, "NotImplemented"
	}
	return 0, ""
}

// tunnelTo is a proxy that leads to one address, whatever it is asked for.
func tunnelTo(address string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		server, err := new(net.Dialer).DialContext(r.Context(), "tcp", address)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		defer server.Close()
		client, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer client.Close()
		fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(server, client); server.Close() }()
		_, _ = io.Copy(client, server)
	}
}

func (oss *fakeOSS) contents(t *testing.T, directory string) map[string][]byte {
	listing, err := oss.objects.ListBucket(ossBucket, &gofakes3.Prefix{HasPrefix: true, Prefix: directory}, gofakes3.ListBucketPage{})
	check(t, err)
	contents := map[string][]byte{}
	for _, entry := range listing.Contents {
		object, err := oss.objects.GetObject(ossBucket, entry.Key, nil)
		check(t, err)
		contents[entry.Key], err = io.ReadAll(object.Contents)
		check(t, err)
	}
	return contents
}
