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
		rec := &awstest.Recorder{}
		bucket := must(open(t, awstest.Serve(t, rec.ServeHTTP), c.props))
		upload := must(bucket.Begin(t.Context(), "large", ""))
		must(bucket.Metadata(t.Context(), "small"))
		for _, err := range []error{
			bucket.Put(t.Context(), "small", "", awstest.Text("x")), upload.Append(t.Context(), awstest.Text("x")), upload.Complete(t.Context()),
		} {
			must(0, err)
		}
		for _, kind := range c.kinds {
			for name, want := range c.want {
				if got := rec.Header(kind, name); got != want {
					t.Errorf("%v: %s has %s: %q", c.props, kind, name, got)
				}
			}
		}
	}
}

func TestTaggingErrorsAreIgnoredOrNot(t *testing.T) {
	url := awstest.Serve(t, func(w http.ResponseWriter, _ *http.Request) { awstest.Refuse(w, http.StatusForbidden, "AccessDenied") })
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
	rec := &awstest.Recorder{}
	config := parse(t, awstest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.URL.Path, "/topics/deeper/") {
			awstest.Refuse(w, http.StatusForbidden, "AccessDenied")
			return
		}
		rec.ServeHTTP(w, r)
	}), connect.Props{writeCheckSetting: "false", "s3.ssea.name": "AES256"})
	config.options.Protection.MustConfirm = true
	opened := must(config.Open(t.Context(), "topics/", slog.New(slog.DiscardHandler)))
	defer opened.Close()
	err := opened.Put(t.Context(), "topics/deeper/small", "", awstest.Text("x"))
	if !strings.Contains(fmt.Sprint(err), "does not confirm") || rec.Header("PUT", "Authorization") != "" {
		t.Errorf("got %v, and a PUT signed as %q", err, rec.Header("PUT", "Authorization"))
	}
}

func TestProxy(t *testing.T) {
	rec := &awstest.Recorder{}
	secure := awstest.Serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a request went past the proxy") })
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
