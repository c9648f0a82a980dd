package store

import (
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/testkit/awstest"
)

func parse(t *testing.T, url string, overrides connect.Props) *Config {
	var config Config
	if err := connect.Parse(&config, connect.Props{
		"storage.class": "S3Storage", "s3.bucket.name": "warehouse", "store.url": url,
		"aws.access.key.id": "key", "aws.secret.access.key": "secret", "s3.retry.backoff.ms": "0",
	}.With(overrides)); err != nil {
		t.Fatal(err)
	}
	return &config
}

func open(t *testing.T, url string, overrides connect.Props) (Store, error) {
	bucket, err := parse(t, url, overrides).Open(t.Context(), "topics/", slog.New(slog.DiscardHandler))
	if err == nil {
		t.Cleanup(bucket.Close)
	}
	return bucket, err
}

func TestRepliesAreSortedIntoPermanentAndTransient(t *testing.T) {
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
		_, err := open(t, awstest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodHead {
				return
			}
			attempts.Add(1)
			w.Header().Set("Location", "/elsewhere")
			awstest.Refuse(w, c.status, c.code)
		}), connect.Props{"s3.part.retries": "5"})
		if err == nil || !strings.Contains(err.Error(), c.want) || connect.IsRetriable(err) != (c.want == "for now") ||
			attempts.Load() != c.attempts {
			t.Errorf("%s: got %v after %d attempts", c.code, err, attempts.Load())
		}
	}
}

func TestADenialNamesTheRightsOfEncryptionAndAccessLists(t *testing.T) {
	url := awstest.Serve(t, func(w http.ResponseWriter, _ *http.Request) { awstest.Refuse(w, http.StatusForbidden, "AccessDenied") })
	_, err := open(t, url, connect.Props{"s3.ssea.name": "aws:kms", "s3.acl.canned": "private"})
	if !strings.Contains(fmt.Sprint(err), "s3:PutObjectAcl, and kms:GenerateDataKey and kms:Decrypt") {
		t.Errorf("got %v", err)
	}
}

func TestWriteCheckCanBeWaived(t *testing.T) {
	url := awstest.Serve(t, func(w http.ResponseWriter, _ *http.Request) { awstest.Refuse(w, http.StatusForbidden, "AccessDenied") })
	if _, err := open(t, url, nil); err == nil || !strings.Contains(err.Error(), writeCheckSetting+"=false") {
		t.Errorf("got %v", err)
	}
	if _, err := open(t, url, connect.Props{writeCheckSetting: "false"}); err != nil {
		t.Error(err)
	}
}

func TestUntrustedCertificateIsPermanent(t *testing.T) {
	url := awstest.Serve(t, func(http.ResponseWriter, *http.Request) {})
	t.Setenv("AWS_CA_BUNDLE", "")
	if _, err := open(t, url, nil); err == nil || connect.IsRetriable(err) || !strings.Contains(err.Error(), "AWS_CA_BUNDLE") {
		t.Errorf("got %v", err)
	}
}
