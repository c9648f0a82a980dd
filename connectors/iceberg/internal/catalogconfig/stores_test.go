package catalogconfig_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/internal/iceberg"
	"github.com/millrace-cdc/millrace/internal/testkit/awstest"
)

var signedBy = regexp.MustCompile(`Credential=([^/]*)/\d+/([^/]*)`)

// serveStore notes the path, key, region, session token and encryption of each object that is written.
func serveStore(t *testing.T, asked *journal) string {
	awstest.ClearSettings(t)
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost { // STS
			fmt.Fprintf(w, "<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>%s</AccessKeyId><SecretAccessKey>s</SecretAccessKey>"+
				"<SessionToken>assumed</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>", r.FormValue("RoleArn"))
			return
		}
		asked.note(r.URL.Path, signedBy.FindStringSubmatch(r.Header.Get("Authorization"))[1:], r.Header.Get("X-Amz-Security-Token")+r.Header.Get("X-Amz-Server-Side-Encryption"))
	})
}

// storeOf loads a table from a REST catalog whose replies have the members that reply returns.
func storeOf(t *testing.T, settings string, reply func() string) iceberg.FileIO {
	t.Helper()
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, tableJSON(t, reply())) })
	c, err := tryOpen(t, settingsOf("type=rest | uri="+url+" | "+settings))
	check(t, err)
	_, store, err := c.LoadTable(t.Context(), someTable)
	check(t, err)
	return store
}

func TestWhoseSettingsReachAStore(t *testing.T) {
	var asked journal
	url := serveStore(t, &asked)
	t.Setenv("AWS_ENDPOINT_URL_STS", url)
	t.Setenv("AWS_ENDPOINT_URL_S3", url) // Whatever a case lacks, no request leaves this machine.
	site := t.TempDir()
	check(t, os.WriteFile(filepath.Join(site, "core-site.xml"), []byte(`<configuration>
		<property><name>fs.s3a.access.key</name><value>site</value></property><property><name>fs.s3a.secret.key</name><value>s</value></property>
		<property><name>fs.s3a.endpoint</name><value>`+strings.TrimPrefix(url, "http://")+`</value></property>
		<property><name>fs.s3a.connection.ssl.enabled</name><value>false</value></property>
		<property><name>fs.s3a.bucket.safe.server-side-encryption-algorithm</name><value>SSE-KMS</value></property></configuration>`), 0o600))
	own := "s3.endpoint=" + url + " | s3.access-key-id=own | s3.secret-access-key=s"
	hadoop := "io-impl=org.apache.iceberg.hadoop.HadoopFileIO | iceberg.hadoop-conf-dir=" + site
	const keys = `{"s3.access-key-id": "catalog", "s3.secret-access-key": "s", "client.region": "eu-north-1"}`
	for _, test := range []struct{ settings, reply, location, want string }{
		{own + " | s3.sse.type=s3", "", "s3a://lake/f", "/lake/f [own us-east-1] AES256"},
		{own, `"defaults": ` + keys, "s3://lake/f", "/lake/f [own eu-north-1]"},
		{own + " | s3.session-token=own", `"overrides": ` + keys, "s3://lake/f", "/lake/f [catalog eu-north-1]"},
		{own + " | client.region=us-west-1", `"config": {"s3.region": "ap-east-1"}`, "s3://lake/f", "/lake/f [own ap-east-1]"},
		{own, `"config": {"s3.remote-signing-enabled": "true", "client.factory": "Other", "io-impl": "Other"}`, "s3://lake/f", "/lake/f [own us-east-1]"},
		{"s3.endpoint=" + url, `"config": {"s3.remote-signing-enabled": "true"}`, "s3://lake/f", "error: vended-credentials"},
		{own + " | client.factory=AssumeRoleAwsClientFactory | client.assume-role.arn=role | client.assume-role.region=eu-west-1", "", "s3://lake/f", "/lake/f [role eu-west-1] assumed"},
		{hadoop, "", "s3a://lake/f", "/lake/f [site us-east-1]"},
		{hadoop + " | iceberg.hadoop.fs.s3a.access.key=given", "", "s3a://safe/f", "/safe/f [given us-east-1] aws:kms"},
		{hadoop + " | " + own, "", "s3a://lake/f", "/lake/f [own us-east-1]"},
		{own + " | iceberg.hadoop-conf-dir=" + site, "", "s3a://safe/f", "/safe/f [own us-east-1]"},
		{"oss.endpoint=" + url + " | client.access-key-id=ali | client.access-key-secret=s | client.security-token=sts", "", "oss://lake/f", "/lake/f [ali us-east-1] sts"},
		{"iceberg.hadoop.fs.oss.endpoint=" + url + " | iceberg.hadoop.fs.oss.accessKeyId=ali | iceberg.hadoop.fs.oss.accessKeySecret=s", "", "oss://lake/f", "/lake/f [ali us-east-1]"},
		{"oss.endpoint=" + url, "", "oss://lake/f", "error: client.access-key-id"},
		{own, "", "hdfs://nn/f", "error: S3 or OSS"},
	} {
		err := iceberg.WriteBytes(t.Context(), storeOf(t, test.settings, func() string { return test.reply }), test.location, []byte("x"))
		if text, fails := strings.CutPrefix(test.want, "error: "); fails {
			if !strings.Contains(fmt.Sprint(err), text) {
				t.Errorf("%s gives %v, want %q", test.settings, err, text)
			}
			continue
		}
		check(t, err)
		asked.expect(t, test.want)
	}
}

func TestVendedKeysAreChosenByPrefixAndRenewed(t *testing.T) {
	var asked journal
	var replies atomic.Int64
	store := storeOf(t, "s3.endpoint="+serveStore(t, &asked), func() string {
		keys := func(prefix, id string, expiry time.Time) string {
			return fmt.Sprintf(`{"prefix": %q, "config": {"s3.access-key-id": %q, "s3.secret-access-key": "s", "s3.session-token": "t", `+
				`"s3.session-token-expires-at-ms": "%d"}}`, prefix, id, expiry.UnixMilli())
		}
		n, later := replies.Add(1), time.Now().Add(time.Hour)
		expiry := later
		if n <= 2 { // The first reply is the catalog's configuration.
			expiry = time.Now()
		}
		return `"storage-credentials": [` + keys("s3://lake/t/data", fmt.Sprint("data", n), expiry) + "," + keys("s3://lake", fmt.Sprint("lake", n), later) + "]"
	})
	for _, location := range []string{"s3://lake/t/metadata/1", "s3://lake/t/data/1", "s3://lake/t/data/2"} {
		check(t, iceberg.WriteBytes(t.Context(), store, location, []byte("x")))
	}
	asked.expect(t, "/lake/t/metadata/1 [lake2 us-east-1] t", "/lake/t/data/1 [data3 us-east-1] t", "/lake/t/data/2 [data3 us-east-1] t")
}
