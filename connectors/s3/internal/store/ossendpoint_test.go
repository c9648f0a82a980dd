package store

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
)

// Apart from "s3." and the private cloud, each place of the bucket is the one that Aliyun's Java SDK 3.13 chose.
func TestOSSEndpoints(t *testing.T) {
	for given, want := range map[string]ossEndpoint{
		"oss-cn-hangzhou.aliyuncs.com":                  {"https://s3.oss-cn-hangzhou.aliyuncs.com", "cn-hangzhou", bucketInHost},
		"HTTP://oss-cn-beijing-internal.aliyuncs.com/":  {"http://s3.oss-cn-beijing-internal.aliyuncs.com", "cn-beijing", bucketInHost},
		"s3.oss-us-west-1.aliyuncs.com:443":             {"https://s3.oss-us-west-1.aliyuncs.com:443", "us-west-1", bucketInHost},
		"oss-accelerate-overseas.aliyuncs.com":          {"https://s3.oss-accelerate-overseas.aliyuncs.com", anyRegion, bucketInHost},
		"oss-cn-hangzhou.private.test":                  {"https://oss-cn-hangzhou.private.test", "cn-hangzhou", bucketInHost},
		"cn-hangzhou.oss.aliyuncs.com":                  {"https://cn-hangzhou.oss.aliyuncs.com", "cn-hangzhou", bucketInHost},
		"ep-1.oss.cn-hangzhou.privatelink.aliyuncs.com": {"https://ep-1.oss.cn-hangzhou.privatelink.aliyuncs.com", "cn-hangzhou", bucketInHost},
		"oss-cn-hangzhou.aliyun-inc.com":                {"https://oss-cn-hangzhou.aliyun-inc.com", "cn-hangzhou", bucketInHost},
		"oss.aliyuncs.com":                              {"https://oss.aliyuncs.com", anyRegion, bucketInHost},
		"files.example.test":                            {"https://files.example.test", anyRegion, bucketImplied},
		"oss-cdn.example.test":                          {"https://oss-cdn.example.test", anyRegion, bucketImplied},
		"127.0.0.1:9000":                                {"https://127.0.0.1:9000", anyRegion, bucketInPath},
		"localhost:9000":                                {"https://localhost:9000", anyRegion, bucketInPath},
		"warehouse.oss-cn-hangzhou.aliyuncs.com":        {},
		"warehouse.s3.oss-cn-hangzhou.aliyuncs.com":     {},
		"warehouse.cn-hangzhou.oss.aliyuncs.com":        {},
	} {
		if got, err := parseOSSEndpoint(given, true); got != want || (err != nil) != (want == ossEndpoint{}) {
			t.Errorf("%s gave %v, %v", given, got, err)
		}
	}
}

// openOSS reaches a stand-in as a proxy on loopback that answers itself, so no name is looked up.
func openOSS(t *testing.T, endpoint string, handler http.HandlerFunc) (Browser, error) {
	withoutAWSSettings(t)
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

func begin(w http.ResponseWriter, bucket string) {
	fmt.Fprintf(w, "<InitiateMultipartUploadResult><Bucket>%s</Bucket><UploadId>1</UploadId></InitiateMultipartUploadResult>", bucket)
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
				begin(w, "warehouse")
			case http.MethodPut:
				puts <- r.Host + r.URL.Path
			}
		}))
		must(0, bucket.Put(t.Context(), "ods/a", "", text("x")))
		if got := <-puts; got != want {
			t.Errorf("%s: the object went to %s", endpoint, got)
		}
	}
}

func TestACustomDomainMustBeTheBuckets(t *testing.T) {
	_, err := openOSS(t, "store.example.test", func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			begin(w, "ods")
		}
	})
	if !strings.Contains(fmt.Sprint(err), "put warehouse. before it") || connect.IsRetriable(err) {
		t.Errorf("got %v", err)
	}
}
