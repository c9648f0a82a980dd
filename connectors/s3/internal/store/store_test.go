package store

import (
	"bufio"
	"bytes"
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace-cdc/millrace/connect"
)

type text string

func (t text) Reader() *io.SectionReader {
	return io.NewSectionReader(strings.NewReader(string(t)), 0, t.Len())
}

func (t text) Len() int64 { return int64(len(t)) }

// serve starts an HTTPS server that the client trusts.
func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	bundle := filepath.Join(t.TempDir(), "ca.pem")
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	if err := os.WriteFile(bundle, certificate, 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("AWS_CA_BUNDLE", bundle)
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	return server.URL
}

func open(t *testing.T, url string, overrides connect.Props) (Store, error) {
	var config Config
	if err := connect.Parse(&config, connect.Props{
		"storage.class": "S3Storage", "s3.bucket.name": "warehouse", "store.url": url,
		"aws.access.key.id": "key", "aws.secret.access.key": "secret", "s3.retry.backoff.ms": "0",
	}.With(overrides)); err != nil {
		t.Fatal(err)
	}
	bucket, err := config.Open(t.Context(), "topics/", slog.New(slog.DiscardHandler))
	if err == nil {
		t.Cleanup(bucket.Close)
	}
	return bucket, err
}

func refuse(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
}

// Only over HTTPS would the SDK choose aws-chunked bodies.
func TestBodiesArePlainAlsoWhenSentAgain(t *testing.T) {
	content := bytes.Repeat([]byte("0123456789"), 20_000)
	var puts atomic.Int32
	bucket, err := open(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPut {
			fmt.Fprint(w, "<InitiateMultipartUploadResult><UploadId>1</UploadId></InitiateMultipartUploadResult>")
			return
		}
		body, _ := io.ReadAll(r.Body)
		if !bytes.Equal(body, content) || r.Header.Get("Content-Encoding") != "" || r.ContentLength != int64(len(content)) {
			t.Errorf("got %d bytes with %v", len(body), r.Header)
		}
		if puts.Add(1)%2 == 1 {
			refuse(w, http.StatusServiceUnavailable, "SlowDown")
		}
	}), nil)
	if err != nil {
		t.Fatal(err)
	}
	body := text(content)
	if err := bucket.Put(t.Context(), "small", "", body); err != nil {
		t.Fatal(err)
	}
	upload, err := bucket.Begin(t.Context(), "large", "")
	if err != nil {
		t.Fatal(err)
	}
	if err := upload.Append(t.Context(), body); err != nil || puts.Load() != 4 {
		t.Fatalf("got %v after %d requests", err, puts.Load())
	}
}

func TestRepliesAreSortedIntoLastingAndPassing(t *testing.T) {
	for _, c := range []struct {
		status     int
		code, want string
		attempts   int32
	}{
		{403, "AccessDenied", "grant s3:PutObject", 1},
		{301, "PermanentRedirect", "correct s3.region", 1},
		{302, "Found", "check store.url", 1},
		{405, "MethodNotAllowed", "check store.url", 1},
		{501, "NotImplemented", "check store.url", 1},
		{400, "AccessControlListNotSupported", "remove s3.acl.canned", 1},
		{400, "KMS.DisabledException", "KMS key", 1},
		{400, "PublicEndpointForbidden", "custom domain", 1},
		{403, "UserDisable", "account", 1},
		{400, "KMS.ThrottlingException", "for now", 1},
		{400, "ThrottlingException", "for now", 5},
		{400, "TokenRefreshRequired", "for now", 1},
		{403, "SecurityTokenExpired", "for now", 1},
		{400, "XAmzContentSHA256Mismatch", "for now", 1},
		{400, "InvalidDigest", "for now", 1},
		{499, "ClientDisconnected", "for now", 1},
		{404, "NoSuchUpload", "for now", 1},
		{400, "RequestTimeout", "for now", 5},
		{500, "InternalError", "for now", 5},
		{503, "SlowDown", "for now", 5},
	} {
		var attempts atomic.Int32
		_, err := open(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodHead {
				return
			}
			attempts.Add(1)
			w.Header().Set("Location", "/elsewhere")
			refuse(w, c.status, c.code)
		}), connect.Props{"s3.part.retries": "5"})
		if err == nil || !strings.Contains(err.Error(), c.want) || connect.IsRetriable(err) != (c.want == "for now") ||
			attempts.Load() != c.attempts {
			t.Errorf("%s: got %v after %d attempts", c.code, err, attempts.Load())
		}
	}
}

func TestADenialNamesTheRightsOfEncryptionAndAccessLists(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) { refuse(w, http.StatusForbidden, "AccessDenied") })
	_, err := open(t, url, connect.Props{"s3.ssea.name": "aws:kms", "s3.acl.canned": "private"})
	if !strings.Contains(fmt.Sprint(err), "s3:PutObjectAcl, and kms:GenerateDataKey and kms:Decrypt") {
		t.Errorf("got %v", err)
	}
}

func TestWriteCheckCanBeWaived(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) { refuse(w, http.StatusForbidden, "AccessDenied") })
	if _, err := open(t, url, nil); err == nil || !strings.Contains(err.Error(), writeCheckSetting+"=false") {
		t.Errorf("got %v", err)
	}
	if _, err := open(t, url, connect.Props{writeCheckSetting: "false"}); err != nil {
		t.Error(err)
	}
}

func TestUntrustedCertificateIsLasting(t *testing.T) {
	url := serve(t, func(http.ResponseWriter, *http.Request) {})
	t.Setenv("AWS_CA_BUNDLE", "")
	if _, err := open(t, url, nil); err == nil || connect.IsRetriable(err) || !strings.Contains(err.Error(), "AWS_CA_BUNDLE") {
		t.Errorf("got %v", err)
	}
}

func TestHangingStoreEndsAnAttempt(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer server.Close()
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL, nil)
	reply, err := timedClient{server.Client().Transport, 10 * time.Millisecond}.Do(request)
	if err == nil {
		reply.Body.Close()
	}
	if err = (&bucket{config: &Config{}}).explain(writeAction, "key", err); !connect.IsRetriable(err) {
		t.Errorf("got %v, want a retriable error", err)
	}
}

func TestADownloadEndsOnlyWhenTheStoreFallsSilent(t *testing.T) {
	withoutAWSSettings(t)
	const content = "0123456789"
	for _, sent := range []string{content, content[:3]} {
		synctest.Test(t, func(t *testing.T) {
			config := Config{bucket: "warehouse", region: "eu-west-1", endpoint: "http://127.0.0.1", addressing: bucketInPath}
			config.identity.accessKey, config.identity.secretKey = "key", "secret"
			bucket := must(config.connect(t.Context(), slog.New(slog.DiscardHandler)))
			defer bucket.Close()
			client, server := net.Pipe()
			defer server.Close()
			bucket.transport.DialContext = func(context.Context, string, string) (net.Conn, error) { return client, nil }
			go func() {
				must(http.ReadRequest(bufio.NewReader(server)))
				fmt.Fprintf(server, "HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n", len(content))
				for _, c := range sent {
					time.Sleep(attemptTimeout * 2 / 3)
					fmt.Fprintf(server, "%c", c)
				}
			}()
			body := must(bucket.Get(t.Context(), "large"))
			defer body.Close()
			time.Sleep(2 * attemptTimeout) // the reader's own pauses do not count
			if got, err := io.ReadAll(body); string(got) != sent || (err == nil) != (sent == content) {
				t.Errorf("got %q, %v, want %q", got, err, sent)
			}
		})
	}
}
