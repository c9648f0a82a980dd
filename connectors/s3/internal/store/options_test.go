package store

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
)

// recorder accepts every request, and keeps the last of each kind.
type recorder struct {
	mu      sync.Mutex
	headers map[string]http.Header
}

func (rec *recorder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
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

func (rec *recorder) header(kind, name string) string {
	rec.mu.Lock()
	defer rec.mu.Unlock()
	return rec.headers[kind].Get(name)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestProtectionReachesEachRequestThatNeedsIt(t *testing.T) {
	const sse = "X-Amz-Server-Side-Encryption"
	starts, all := []string{"PUT", "POST uploads"}, []string{"PUT", "POST uploads", "PUT uploadId", "POST uploadId", "HEAD"}
	zeros := strings.Repeat("A", 43) + "="
	for _, c := range []struct {
		props connect.Props
		kinds []string
		want  map[string]string
	}{
		{nil, all, map[string]string{sse: "", "X-Amz-Acl": "", "If-None-Match": ""}},
		{connect.Props{"s3.ssea.name": "aes256", "s3.acl.canned": "private"}, starts, map[string]string{sse: "AES256", "X-Amz-Acl": "private"}},
		{connect.Props{"s3.ssea.name": "aws:kms"}, starts, map[string]string{sse: "aws:kms"}},
		{connect.Props{"s3.ssea.name": "aws:kms", "s3.sse.kms.key.id": "k"}, starts, map[string]string{sse + "-Aws-Kms-Key-Id": "k"}},
		{connect.Props{"s3.ssea.name": "aws:kms:dsse", "s3.sse.kms.key.id": "k"}, starts, map[string]string{sse: "aws:kms:dsse", sse + "-Aws-Kms-Key-Id": "k"}},
		{connect.Props{"s3.ssea.name": "none"}, all, map[string]string{
			sse: "", sse + "-Aws-Kms-Key-Id": "", sse + "-Customer-Key": "",
		}},
		{connect.Props{"s3.ssea.name": "AES256", "s3.sse.customer.key": zeros}, all, map[string]string{
			sse: "", sse + "-Customer-Algorithm": "AES256", sse + "-Customer-Key": zeros, sse + "-Customer-Key-Md5": "cLyPS3KoaSFGi/joRB3OUQ==",
		}},
	} {
		rec := &recorder{}
		bucket := must(open(t, serve(t, rec.ServeHTTP), c.props))
		upload := must(bucket.Begin(t.Context(), "large", ""))
		must(bucket.Note(t.Context(), "small"))
		for _, err := range []error{
			bucket.Put(t.Context(), "small", "", text("x")), upload.Append(t.Context(), text("x")), upload.Complete(t.Context()),
		} {
			must(0, err)
		}
		for _, kind := range c.kinds {
			for name, want := range c.want {
				if got := rec.header(kind, name); got != want {
					t.Errorf("%v: %s has %s: %q", c.props, kind, name, got)
				}
			}
		}
	}
}

func TestTaggingErrorsAreIgnoredOrNot(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) { refuse(w, http.StatusForbidden, "AccessDenied") })
	for behavior, want := range map[string]string{"ignore": "<nil>", "FAIL": "grant s3:PutObjectTagging"} {
		bucket := must(open(t, url, connect.Props{
			writeCheckSetting: "false", "s3.object.tagging": "true", "s3.object.behavior.on.tagging.error": behavior,
		}))
		if err := bucket.Tag(t.Context(), "key", Contents{}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gave %v", behavior, err)
		}
	}
}

func TestAWaivedWriteCheckStillNeedsAConfirmedEncryption(t *testing.T) {
	rec := &recorder{}
	opened := must(open(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.URL.Path, "/topics/deeper/") {
			refuse(w, http.StatusForbidden, "AccessDenied")
			return
		}
		rec.ServeHTTP(w, r)
	}), connect.Props{writeCheckSetting: "false", "s3.ssea.name": "AES256"}))
	opened.(*bucket).config.protection.mustConfirm = true
	err := opened.Put(t.Context(), "topics/deeper/small", "", text("x"))
	if !strings.Contains(fmt.Sprint(err), "does not confirm") || rec.header("PUT", "Authorization") != "" {
		t.Errorf("got %v, and a PUT signed as %q", err, rec.header("PUT", "Authorization"))
	}
}

func TestProxy(t *testing.T) {
	rec := &recorder{}
	secure := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a request went past the proxy") })
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") != "Basic bWU6cEBzcw==" { // me:p@ss
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		rec.ServeHTTP(w, r)
	}))
	defer proxy.Close()
	plain, props := strings.Replace(secure, "https", "http", 1), connect.Props{"s3.proxy.url": proxy.URL, "s3.proxy.user": "me"}
	must(open(t, plain, props.With(connect.Props{"s3.proxy.password": "p@ss"})))
	for _, url := range []string{plain, secure} {
		_, err := open(t, url, props.With(connect.Props{"s3.proxy.password": "hunter2"}))
		if err == nil || connect.IsRetriable(err) || !strings.Contains(err.Error(), "s3.proxy.*") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gave %v", url, err)
		}
	}
}

func TestOSSNeedsItsOwnKeysAndAConfirmedEncryption(t *testing.T) {
	withoutAWSSettings(t)
	t.Setenv("HADOOP_CONF_DIR", t.TempDir())
	proxy := httptest.NewServer(&recorder{}) // it answers itself, so no name is looked up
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
