package catalogconfig

import (
	"encoding/base64"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/internal/javaclass"
	"github.com/millrace-cdc/millrace/connectors/internal/objectstore"
	"github.com/millrace-cdc/millrace/internal/awsauth"
)

// storeSettings say how to reach the buckets of a table. They need the [awsSettings] too.
type storeSettings struct {
	// viaHadoop means that Java would reach S3 through Hadoop.
	viaHadoop   bool
	endpoint    string
	pathStyle   bool
	accelerate  bool
	keys        awsauth.Options
	protection  objectstore.Protection
	ossEndpoint objectstore.Endpoint
	ossKeys     awsauth.Options
}

func (s *storeSettings) Define(d *connect.ConfigDef) {
	javaclass.Define(d, &s.viaHadoop, prefix+"io-impl", "Java class for the files. With HadoopFileIO, Hadoop's fs.s3a.* settings apply too.", map[string]bool{
		"org.apache.iceberg.aws.s3.S3FileIO": false, "org.apache.iceberg.aliyun.oss.OSSFileIO": false,
		"org.apache.iceberg.io.ResolvingFileIO": false, "org.apache.iceberg.hadoop.HadoopFileIO": true,
	})

	defineURL(d, &s.endpoint, prefix+"s3.endpoint", "URL of a store other than Amazon S3.", objectstore.ParseEndpointURL)
	d.Bool(&s.pathStyle, prefix+"s3.path-style-access", "Name the bucket in the path and not in the host.").Default("false")
	d.Bool(&s.accelerate, prefix+"s3.acceleration-enabled", "Use Amazon's accelerated endpoint.").Default("false")
	defineKeys(d, &s.keys, "S3", "s3.access-key-id", "s3.secret-access-key", "s3.session-token")
	s.defineProtection(d)
	defineURL(d, &s.ossEndpoint, prefix+"oss.endpoint", "Endpoint for oss:// locations, such as oss-cn-hangzhou.aliyuncs.com.",
		func(text string) (objectstore.Endpoint, error) { return objectstore.ParseOSSEndpoint(text, "https") })
	defineKeys(d, &s.ossKeys, "OSS", "client.access-key-id", "client.access-key-secret", "client.security-token")

	d.Unsupported(prefix+"s3.remote-signing-enabled", "give the sink keys for the store, or ask the catalog for some with "+
		prefix+"header.X-Iceberg-Access-Delegation=vended-credentials", "false")
	for _, name := range []string{"s3.write.table-tag-enabled", "s3.write.namespace-tag-enabled", "s3.access-grants.enabled", "s3.dualstack-enabled"} {
		d.Unsupported(prefix+name, "remove it", "false")
	}
	d.Unsupported(prefix+"s3.client-factory-impl", "remove it")
	d.Unsupported(prefix+"s3.delete-enabled", "remove it, and keep deleted files with the bucket's versioning", "true")
	d.Unsupported(prefix+"s3.write.storage-class", "remove it, and move files with a lifecycle rule", "STANDARD")
	for _, family := range []string{"s3.write.tags.", "s3.delete.tags.", "s3.access-points."} {
		refuseUnder(d, family, "remove it")
	}
}

func (s *storeSettings) defineProtection(d *connect.ConfigDef) {
	p := &s.protection
	var encryption, key string
	connect.Enum(d, &p.ACL, prefix+"s3.acl", "Canned access list of each file.", p.ACL.Values()...)
	connect.Enum(d, &encryption, prefix+"s3.sse.type", "Server-side encryption.", "none", "s3", "kms", "dsse-kms", "custom").Default("none")
	d.Password(&key, prefix+"s3.sse.key", "The KMS key, or for custom your own 256-bit key in base64.")
	d.Rule(func() {
		p.Encryption = map[string]types.ServerSideEncryption{
			"s3": types.ServerSideEncryptionAes256, "custom": types.ServerSideEncryptionAes256,
			"kms": types.ServerSideEncryptionAwsKms, "dsse-kms": types.ServerSideEncryptionAwsKmsDsse,
		}[encryption]
		switch {
		case p.UsesKMS():
			p.KMSKey = key
		case encryption == "custom":
			decoded, err := base64.StdEncoding.DecodeString(key)
			if err != nil || len(decoded) != objectstore.CustomerKeyBytes {
				d.Reject(prefix+"s3.sse.key", "expected 32 bytes in base64")
			}
			p.CustomerKey = decoded
		case key != "":
			d.Reject(prefix+"s3.sse.key", "would not be used; set "+prefix+"s3.sse.type to kms or custom")
		}
	})
}

// options says how to reach the bucket of a location.
func (s *storeSettings) options(at location, aws *awsSettings) (objectstore.Options, error) {
	o := objectstore.Options{
		Bucket: at.bucket, Endpoint: objectstore.Endpoint{URL: s.endpoint, Region: aws.region}, Accelerate: s.accelerate,
		Proxy: aws.proxy, Credentials: aws.withKeys(s.keys), Protection: s.protection, Attempts: 4, Backoff: 200 * time.Millisecond,
		Settings: objectstore.SettingNames{
			Bucket: prefix + "warehouse", Directory: prefix + "warehouse", Endpoint: prefix + "s3.endpoint", Region: prefix + "client.region",
			Address: prefix + "s3.endpoint and s3.path-style-access", Proxy: prefix + "http-client.proxy-endpoint",
			ACL: prefix + "s3.acl", Encryption: prefix + "s3.sse.type", KMSKey: prefix + "s3.sse.key",
		},
	}
	if s.pathStyle {
		o.Endpoint.Addressing = objectstore.BucketInPath
	}
	if at.scheme != "oss" {
		return o, nil
	}
	o.Protection.MustConfirm = o.Protection.Encryption != ""
	if s.ossEndpoint.URL == "" && s.endpoint != "" { // S3FileIO can use OSS's interface for S3.
		return o, nil
	}
	// AWS's default chain must not sign for another provider.
	if s.ossEndpoint.URL == "" || s.ossKeys.AccessKey == "" {
		return o, fmt.Errorf("the bucket %s is in OSS; set %soss.endpoint, %s", at.bucket, prefix, s.ossKeys.Settings.Keys)
	}
	o.Endpoint, o.Credentials, o.Accelerate = s.ossEndpoint, s.ossKeys, false
	o.Settings.Endpoint, o.Settings.Region, o.Settings.Address = prefix+"oss.endpoint", prefix+"oss.endpoint", prefix+"oss.endpoint"
	return o, nil
}
