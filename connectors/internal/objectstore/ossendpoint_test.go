package objectstore

import "testing"

// Apart from "s3." and the private cloud, each place of the bucket is the one that Aliyun's Java SDK 3.13 chose.
func TestOSSEndpoints(t *testing.T) {
	for given, want := range map[string]Endpoint{
		"oss-cn-hangzhou.aliyuncs.com":                  {"https://s3.oss-cn-hangzhou.aliyuncs.com", "cn-hangzhou", BucketInHost},
		"HTTP://oss-cn-beijing-internal.aliyuncs.com/":  {"http://s3.oss-cn-beijing-internal.aliyuncs.com", "cn-beijing", BucketInHost},
		"s3.oss-us-west-1.aliyuncs.com:443":             {"https://s3.oss-us-west-1.aliyuncs.com:443", "us-west-1", BucketInHost},
		"oss-accelerate-overseas.aliyuncs.com":          {"https://s3.oss-accelerate-overseas.aliyuncs.com", anyRegion, BucketInHost},
		"oss-cn-hangzhou.private.test":                  {"https://oss-cn-hangzhou.private.test", "cn-hangzhou", BucketInHost},
		"cn-hangzhou.oss.aliyuncs.com":                  {"https://cn-hangzhou.oss.aliyuncs.com", "cn-hangzhou", BucketInHost},
		"ep-1.oss.cn-hangzhou.privatelink.aliyuncs.com": {"https://ep-1.oss.cn-hangzhou.privatelink.aliyuncs.com", "cn-hangzhou", BucketInHost},
		"oss-cn-hangzhou.aliyun-inc.com":                {"https://oss-cn-hangzhou.aliyun-inc.com", "cn-hangzhou", BucketInHost},
		"oss.aliyuncs.com":                              {"https://oss.aliyuncs.com", anyRegion, BucketInHost},
		"files.example.test":                            {"https://files.example.test", anyRegion, CustomDomain},
		"oss-cdn.example.test":                          {"https://oss-cdn.example.test", anyRegion, CustomDomain},
		"127.0.0.1:9000":                                {"https://127.0.0.1:9000", anyRegion, BucketInPath},
		"localhost:9000":                                {"https://localhost:9000", anyRegion, BucketInPath},
		"warehouse.oss-cn-hangzhou.aliyuncs.com":        {},
		"warehouse.s3.oss-cn-hangzhou.aliyuncs.com":     {},
		"warehouse.cn-hangzhou.oss.aliyuncs.com":        {},
	} {
		if got, err := ParseOSSEndpoint(given, "https"); got != want || (err != nil) != (want == Endpoint{}) {
			t.Errorf("%s gave %v, %v", given, got, err)
		}
	}
}
