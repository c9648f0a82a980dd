// Package awstest has stand-ins for AWS's services, for tests of their clients. They listen on loopback.
package awstest

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// ClearSettings removes the machine's AWS settings, so that the default chain finds only what the test gives it.
func ClearSettings(t *testing.T) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("AWS_CONFIG_FILE", filepath.Join(t.TempDir(), "config"))
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", filepath.Join(t.TempDir(), "credentials"))
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
}

// Serve starts an HTTPS server that the SDK trusts, and returns its URL.
func Serve(t *testing.T, handler http.HandlerFunc) string {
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

// Refuse answers with an error in the form of S3.
func Refuse(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
}

// BeginUpload answers the request that begins a multipart upload.
func BeginUpload(w http.ResponseWriter, bucket string) {
	fmt.Fprintf(w, "<InitiateMultipartUploadResult><Bucket>%s</Bucket><UploadId>1</UploadId></InitiateMultipartUploadResult>", bucket)
}

// Recorder is a store that accepts every request, and keeps the headers of the last of each kind.
type Recorder struct {
	mu      sync.Mutex
	headers map[string]http.Header
}

func (rec *Recorder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	kind := r.Method
	for _, parameter := range []string{"uploads", "uploadId"} {
		if r.URL.Query().Has(parameter) {
			kind += " " + parameter
		}
	}
	rec.mu.Lock()
	defer rec.mu.Unlock()
	if rec.headers == nil {
		rec.headers = map[string]http.Header{}
	}
	rec.headers[kind] = r.Header
	if r.Method == http.MethodPost {
		fmt.Fprint(w, "<InitiateMultipartUploadResult><UploadId>1</UploadId></InitiateMultipartUploadResult>")
	}
}

// Header returns a header of the last request of a kind, such as "PUT" or "POST uploads".
func (rec *Recorder) Header(kind, name string) string {
	rec.mu.Lock()
	defer rec.mu.Unlock()
	return rec.headers[kind].Get(name)
}

// Text is the body of an object.
type Text string

// Reader starts at the beginning.
func (t Text) Reader() *io.SectionReader {
	return io.NewSectionReader(strings.NewReader(string(t)), 0, t.Len())
}

// Len returns the size in bytes.
func (t Text) Len() int64 { return int64(len(t)) }
