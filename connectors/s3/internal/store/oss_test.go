package store

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/testkit/awstest"
)

// openOSS reaches a stand-in as a proxy on loopback that answers itself, so no name is looked up.
func openOSS(t *testing.T, endpoint string, handler http.HandlerFunc) (Browser, error) {
	awstest.ClearSettings(t)
	t.Setenv("HADOOP_CONF_DIR", "")
	proxy := httptest.NewServer(handler)
	t.Cleanup(proxy.Close)
	_, port, _ := strings.Cut(proxy.Listener.Addr().String(), ":")
	var config OSSConfig
	must(0, connect.Parse(&config, connect.Props{
		"storage.class": "OSSStorage", "oss.bucket": "warehouse", "fs.oss.endpoint": "http://" + endpoint,
		"fs.oss.accessKeyId": "key", "fs.oss.accessKeySecret": "secret", "fs.oss.proxy.host": "127.0.0.1", "fs.oss.proxy.port": port,
	}))
	bucket, err := config.Open(t.Context(), "ods/", slog.New(slog.DiscardHandler))
	if err == nil {
		t.Cleanup(bucket.Close)
	}
	return bucket, err
}

func TestRequestsNameTheBucketAsTheEndpointNeeds(t *testing.T) {
	for endpoint, want := range map[string]string{
		"files.example.test":           "files.example.test/ods/a",
		"oss-cn-hangzhou.private.test": "warehouse.oss-cn-hangzhou.private.test/ods/a",
		"127.0.0.1":                    "127.0.0.1/warehouse/ods/a",
	} {
		puts := make(chan string, 1)
		bucket := must(openOSS(t, endpoint, func(w http.ResponseWriter, r *http.Request) {
			switch r.Method {
			case http.MethodPost:
				awstest.BeginUpload(w, "warehouse")
			case http.MethodPut:
				puts <- r.Host + r.URL.Path
			}
		}))
		must(0, bucket.Put(t.Context(), "ods/a", "", awstest.Text("x")))
		if got := <-puts; got != want {
			t.Errorf("%s: the object went to %s", endpoint, got)
		}
	}
}

func TestACustomDomainMustBeTheBuckets(t *testing.T) {
	_, err := openOSS(t, "store.example.test", func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			awstest.BeginUpload(w, "ods")
		}
	})
	if !strings.Contains(fmt.Sprint(err), "put warehouse. before it") || connect.IsRetriable(err) {
		t.Errorf("got %v", err)
	}
}

func TestARetainedObjectCountsAsPublishedOnlyByItsOwnSegment(t *testing.T) {
	for _, refusedAt := range []string{"uploads", "uploadId"} {
		bucket := must(openOSS(t, "files.example.test", func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("X-Amz-Meta-"+metadataName, "first")
			isWrite := r.Method == http.MethodPut && !r.URL.Query().Has("uploadId") || r.Method == http.MethodPost && r.URL.Query().Has(refusedAt)
			if isWrite && r.URL.Path == "/retained" {
				awstest.Refuse(w, http.StatusConflict, "FileImmutable")
			} else if r.Method == http.MethodPost {
				awstest.BeginUpload(w, "warehouse")
			}
		}))
		for metadata, want := range map[string]string{"first": "<nil>", "second": "retention policy"} {
			upload, err := bucket.Begin(t.Context(), "retained", metadata)
			if err == nil {
				must(0, upload.Append(t.Context(), awstest.Text("x")))
				err = upload.Complete(t.Context())
			}
			for _, err := range []error{err, bucket.Put(t.Context(), "retained", metadata, awstest.Text("x"))} {
				if !strings.Contains(fmt.Sprint(err), want) || connect.IsRetriable(err) {
					t.Errorf("the %s segment, refused at %s, gave %v", metadata, refusedAt, err)
				}
			}
		}
	}
}

func TestOSSNeedsItsOwnKeysAndAConfirmedEncryption(t *testing.T) {
	awstest.ClearSettings(t)
	t.Setenv("HADOOP_CONF_DIR", t.TempDir())
	proxy := httptest.NewServer(&awstest.Recorder{}) // it answers itself, so no name is looked up
	defer proxy.Close()
	_, port, _ := strings.Cut(proxy.Listener.Addr().String(), ":")
	for want, overrides := range map[string]connect.Props{
		"<nil>":                             nil,
		"fs.oss.accessKeySecret is not set": {"fs.oss.accessKeySecret": " "},
		"does not confirm":                  {"fs.oss.server-side-encryption-algorithm": "AES256"},
	} {
		var config OSSConfig
		must(0, connect.Parse(&config, connect.Props{
			"storage.class": "OSSStorage", "oss.bucket": "warehouse", "fs.oss.endpoint": "oss.test", "fs.oss.connection.secure.enabled": "FALSE",
			"fs.oss.accessKeyId": "key", "fs.oss.accessKeySecret": "secret", "fs.oss.proxy.host": "127.0.0.1", "fs.oss.proxy.port": port,
		}.With(overrides)))
		bucket, err := config.Open(t.Context(), "", slog.New(slog.DiscardHandler))
		if err == nil {
			bucket.Close()
		}
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestOSSRemediesNameOnlyAliyunsSettings(t *testing.T) {
	for code, want := range map[string]string{
		"KMS.DisabledException": "or correct the bucket's default key", "InvalidAccessKeyId": "correct fs.oss.accessKeyId",
		"PermanentRedirect": "correct fs.oss.endpoint", "AccessControlListNotSupported": "remove fs.oss.acl.default",
	} {
		_, err := openOSS(t, "127.0.0.1", func(w http.ResponseWriter, _ *http.Request) { awstest.Refuse(w, http.StatusBadRequest, code) })
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gave %v, want %q", code, err, want)
		}
	}
}
