package objectstore

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/awsauth"
	"github.com/millrace-cdc/millrace/internal/testkit/awstest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// connectTo returns a client of the bucket "warehouse" at url, with static keys.
func connectTo(t *testing.T, url string) *Bucket {
	bucket := must(Connect(t.Context(), Options{
		Bucket: "warehouse", Endpoint: Endpoint{URL: url, Region: "eu-west-1", Addressing: BucketInPath},
		Credentials: awsauth.Options{AccessKey: "key", SecretKey: "secret"}, Attempts: 3, Logger: slog.New(slog.DiscardHandler),
	}))
	t.Cleanup(bucket.Close)
	return bucket
}

// Only over HTTPS would the SDK choose aws-chunked bodies.
func TestBodiesArePlainAlsoWhenSentAgain(t *testing.T) {
	content := bytes.Repeat([]byte("0123456789"), 20_000)
	var puts atomic.Int32
	bucket := connectTo(t, awstest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPut {
			fmt.Fprint(w, "<InitiateMultipartUploadResult><UploadId>1</UploadId></InitiateMultipartUploadResult>")
			return
		}
		body, _ := io.ReadAll(r.Body)
		if !bytes.Equal(body, content) || r.Header.Get("Content-Encoding") != "" || r.ContentLength != int64(len(content)) {
			t.Errorf("got %d bytes with %v", len(body), r.Header)
		}
		if puts.Add(1)%2 == 1 {
			awstest.Refuse(w, http.StatusServiceUnavailable, "SlowDown")
		}
	}))
	body := awstest.Text(content)
	if err := bucket.Put(t.Context(), "small", nil, body); err != nil {
		t.Fatal(err)
	}
	upload, err := bucket.Begin(t.Context(), "large", nil)
	if err != nil {
		t.Fatal(err)
	}
	if err := upload.Append(t.Context(), body); err != nil || puts.Load() != 4 {
		t.Fatalf("got %v after %d requests", err, puts.Load())
	}
}

func TestAmazonsObjectLockGetsADigest(t *testing.T) {
	for _, inParts := range []bool{false, true} {
		var refusals, stored atomic.Int32
		bucket := connectTo(t, awstest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			switch {
			case r.Method != http.MethodPut:
				awstest.BeginUpload(w, "warehouse")
			case r.Header.Get("Content-Md5") == "ndTkYSaMgDT1yFZOFVxnpg==": // of x
				stored.Add(1)
			default:
				refusals.Add(1)
				w.WriteHeader(http.StatusBadRequest)
				fmt.Fprint(w, "<Error><Code>InvalidRequest</Code><Message>Content-MD5 OR x-amz-checksum- HTTP header is required</Message></Error>")
			}
		}))
		for range 3 {
			if inParts {
				must(0, must(bucket.Begin(t.Context(), "large", nil)).Append(t.Context(), awstest.Text("x")))
			} else {
				must(0, bucket.Put(t.Context(), "small", nil, awstest.Text("x")))
			}
		}
		if refusals.Load() != 1 || stored.Load() != 3 {
			t.Errorf("in parts %t: %d bodies were refused and %d stored", inParts, refusals.Load(), stored.Load())
		}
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
	err = new(Options).explain(writeAction, "key", err)
	if !connect.IsRetriable(err) {
		t.Errorf("got %v, want a retriable error", err)
	}
}

func TestADownloadEndsOnlyWhenTheStoreFallsSilent(t *testing.T) {
	awstest.ClearSettings(t)
	const content = "0123456789"
	for _, sent := range []string{content, content[:3]} {
		synctest.Test(t, func(t *testing.T) {
			bucket := connectTo(t, "http://127.0.0.1")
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
