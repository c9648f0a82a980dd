package catalogconfig_test

import (
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/catalogconfig"
)

// settingsOf reads NAME=VALUE pairs. A name that does not start with "iceberg." is a catalog's property.
func settingsOf(text string) props {
	settings := props{}
	for pair := range strings.SplitSeq(text, " | ") {
		name, value, _ := strings.Cut(pair, "=")
		if !strings.HasPrefix(name, "iceberg.") {
			name = "iceberg.catalog." + name
		}
		settings[name] = value
	}
	return settings
}

const restBase = "type=rest | uri=http://127.0.0.1:1 | "

func TestConfigsOfJavaUsersAreAccepted(t *testing.T) {
	for _, text := range []string{
		"uri=thrift://a:9083, thrift://b:9083 | warehouse=s3a://lake/hive | io-impl=org.apache.iceberg.aws.s3.S3FileIO | clients=4",
		"type=hive | iceberg.hadoop-conf-dir=/etc/hive | iceberg.hadoop.fs.s3a.fast.upload=true",
		"iceberg.hadoop.hive.metastore.uris=thrift://a:9083 | warehouse=oss://lake | io-impl=org.apache.iceberg.aliyun.oss.OSSFileIO",
		"catalog-impl=org.apache.iceberg.aws.glue.GlueCatalog | warehouse=s3://lake | s3.sse.type=KMS | s3.sse.key=alias/lake | s3.multipart.num-threads=8",
		"type=glue | client.factory=org.apache.iceberg.aws.AssumeRoleAwsClientFactory | client.assume-role.arn=arn | client.assume-role.region=eu-west-1",
		restBase + "warehouse=prod | credential=id:secret | scope=PRINCIPAL_ROLE:ALL | header.X-Iceberg-Access-Delegation=vended-credentials | token-refresh-enabled=true",
		restBase + "warehouse=arn:aws:s3tables:us-east-1:1:bucket/b | rest.sigv4-enabled=TRUE  | rest.signing-name=s3tables | s3.remote-signing-enabled=false",
	} {
		if err := connect.Parse(new(catalogconfig.Config), settingsOf(text)); err != nil {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestBadSettingsAreRefusedByName(t *testing.T) {
	for text, name := range map[string]string{
		"warehouse=s3://lake": "uri",
		"uri=https://host":    "uri",
		"type=rest":           "uri",
		"type=rest | uri=https://me:hunter2@host":                           "uri",
		"type=nessie | iceberg.hadoop-conf-dir=/x":                          "type",
		"type=glue | catalog-impl=RESTCatalog":                              "catalog-impl",
		"type=glue | warehouse=hdfs://nn/lake":                              "warehouse",
		"type=glue | warehouse=s3a://k:hunter2@b/x":                         "warehouse",
		"type=glue | glue.lakeformation-enabled=true":                       "glue.lakeformation-enabled",
		"type=glue | lock-impl=DynamoDbLockManager":                         "lock-impl",
		"type=glue | client.factory=AssumeRoleAwsClientFactory":             "client.assume-role.arn",
		"uri=thrift://a:1 | iceberg.hadoop.metastore.catalog.default=spark": "metastore.catalog.default",
		restBase + "io-impl=org.apache.iceberg.gcp.gcs.GCSFileIO":           "io-impl",
		restBase + "s3.access-key-id=key":                                   "s3.secret-access-key",
		restBase + "s3.sse.key=hunter2":                                     "s3.sse.key",
		restBase + "s3.sse.type=custom | s3.sse.key=hunter2":                "s3.sse.key",
		restBase + "s3.write.tags.team=data":                                "s3.write.tags.team",
		restBase + "s3.remote-signing-enabled=true":                         "s3.remote-signing-enabled",
		restBase + "rest.auth.type=google":                                  "rest.auth.type",
		restBase + "header.X-Key=hunter2\r\nHost: other":                    "header.X-Key",
		restBase + "token=hunter2\nmore":                                    "token",
		restBase + "oauth2-server-uri=https://me:hunter2@host":              "oauth2-server-uri",
		restBase + "s3.endpoint=https://me:hunter2@host":                    "s3.endpoint",
	} {
		problems := connect.Validate(new(catalogconfig.Config), settingsOf(text))
		if len(problems) != 1 || !strings.HasSuffix(problems[0].Key, "."+name) || strings.Contains(problems[0].Reason, "hunter2") {
			t.Errorf("%q: got %v, want one problem of %s, and no secret", text, problems, name)
		}
	}
}
