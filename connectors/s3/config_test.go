package s3

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
)

func example(t *testing.T, name string) connect.Props {
	t.Helper()
	text, err := os.ReadFile("testdata/sink-" + name + ".json")
	if err != nil {
		t.Fatal(err)
	}
	var body struct{ Config map[string]any }
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&body); err != nil {
		t.Fatal(err)
	}
	props := connect.Props{}
	for key, value := range body.Config {
		props[key] = fmt.Sprint(value)
	}
	return props
}

func TestAcceptedConfigs(t *testing.T) {
	for _, props := range []connect.Props{
		example(t, "2019"),
		example(t, "today"),
		example(t, "today").With(connect.Props{
			"s3.compression.type": "GZIP \r", "behavior.on.null.values": "Ignore", "timezone": " +08:00 ",
			"partitioner.class": "hourlypartitioner", "store.url": "minio:9000", "schema.compatibility": "none",
			"timestamp.extractor": "io.confluent.connect.storage.partitioner.TimeBasedPartitioner$RecordTimestampExtractor",
		}),
		example(t, "today").With(connect.Props{
			"s3.elastic.buffer.enable": "true", "schemas.cache.config": "5", "enable.conditional.writes": "true",
			"store.kafka.keys": "false", "s3.ssea.name": "", "avro.codec": "snappy", "topics.dir": "",
		}),
	} {
		if err := connect.Parse(Plugins()[0].Instance(), props); err != nil {
			t.Errorf("%v:\n%v", props, err)
		}
	}
}

func TestRefusedSettingsAreNamed(t *testing.T) {
	for _, c := range []struct{ key, value, want string }{
		{"s3.bucket.name", "", "required"},
		{"s3.bucket.name", "s3://warehouse/ods", "topics.dir"},
		{"s3.region", "east.example/", "us-east-1"},
		{"store.url", "ftp://host", "https://"},
		{"store.url", "http://me:hunter2@host", "without user"},
		{"storage.class", "com.example.Storage", "S3Storage"},
		{"format.class", "com.example.CsvFormat", "JsonFormat"},
		{"partitioner.class", "com.example.Partitioner", "not supported"},
		{"s3.part.size", "1024", "at least 5242880"},
		{"s3.compression.level", "10", "at most 9"},
		{"path.format", "dt=YYYY", "single quotes"},
		{"path.format", "", "needs a pattern"},
		{"path.format", "../YYYY", `".."`},
		{"partition.duration.ms", "-1", "positive"},
		{"locale", "", "needs a language"},
		{"timezone", "", "needs a zone"},
		{"timezone", "CST", "IANA"},
		{"timestamp.extractor", "Binlog", "RecordField"},
		{"timestamp.field", "", "name of a field"},
		{"topics.dir", "ods/../other", `".."`},
		{"topics.dir", "a\nb", "control"},
		{"topics.dir", strings.Repeat("a", 1025), "1024 bytes"},
		{"file.delim", "", "one name"},
		{"behavior.on.null.values", "write", "store.kafka.keys=true"},
		{"s3.acl.canned", "open", "bucket-owner-full-control"},
		{"s3.ssea.name", "aws-kms", "aws:kms"},
		{"s3.sse.customer.key", "hunter2", "s3.ssea.name=AES256"},
		{"s3.sse.kms.key.id", "alias/ods", "s3.ssea.name=aws:kms"},
		{"s3.proxy.url", "ftp://me:hunter2@proxy", "http://"},
		{"s3.wan.mode", "true", "s3.path.style.access.enabled=false"},
		{"s3.credentials.provider.class", "com.example.Provider", "not supported"},
	} {
		problems := connect.Validate(Plugins()[0].Instance(), example(t, "today").With(connect.Props{c.key: c.value}))
		if len(problems) != 1 || problems[0].Key != c.key || !strings.Contains(problems[0].Reason, c.want) ||
			strings.Contains(problems[0].Reason, "hunter2") {
			t.Errorf("%s=%.40q: got %v, want one problem with %q", c.key, c.value, problems, c.want)
		}
	}
}

func TestASettingIsRefusedOnlyIfItIsUsed(t *testing.T) {
	untimed := connect.Props{"partitioner.class": "DefaultPartitioner", "rotate.schedule.interval.ms": "-1", "s3.compression.type": "none"}
	for _, c := range []struct{ key, value, usedBy, usedAs string }{
		{"timezone", "CST", "rotate.schedule.interval.ms", "60000"},
		{"timezone", "CST", "partitioner.class", "HourlyPartitioner"},
		{"timestamp.extractor", "com.example.Extractor", "partitioner.class", "HourlyPartitioner"},
		{"keys.format.class", "com.example.CsvFormat", "store.kafka.keys", "true"},
		{"headers.format.class", "com.example.CsvFormat", "store.kafka.headers", "true"},
		{"parquet.codec", "lzo", "format.class", "ParquetFormat"},
		{"format.bytearray.extension", "/x", "format.class", "ByteArrayFormat"},
		{"s3.object.tagging.key.value.pairs", "team", "s3.object.tagging", "true"},
		{"s3.object.tagging.key.value.pairs", "recordCount:1", "s3.object.tagging", "true"},
		{key: "s3.ssea.name", value: "none"},
		{key: "schema.compatibility", value: "BACKWARD_TRANSITIVE"},
		{key: "flush.size", value: "-1"},
	} {
		props := example(t, "today").With(untimed).With(connect.Props{c.key: c.value})
		if problems := connect.Validate(Plugins()[0].Instance(), props); len(problems) > 0 {
			t.Errorf("%s=%s is not used, and gave %v", c.key, c.value, problems)
		}
		problems := connect.Validate(Plugins()[0].Instance(), props.With(connect.Props{c.usedBy: c.usedAs}))
		if c.usedBy != "" && (len(problems) != 1 || problems[0].Key != c.key || strings.Contains(problems[0].Reason, "hunter2")) {
			t.Errorf("%s=%s with %s=%s gave %v", c.key, c.value, c.usedBy, c.usedAs, problems)
		}
	}
}

func TestOSSConfigs(t *testing.T) {
	for _, c := range []struct{ key, value, want string }{
		{"oss.compression.type", " GZIP\r", ""},
		{"format.class", "com.aliyun.oss.connect.kafka.format.parquet.ParquetAvroFormat", ""},
		{"format.class", "com.aliyun.oss.connect.kafka.format.parquet.ParquetJsonFormat", "not supported"},
		{"oss.parquet.compression.codec", "lzo", ""},
		{"oss.parquet.page.size", "8388608", ""},
		{"fs.oss.acl.default", "Default", ""},
		{"fs.oss.proxy.port", "-1", ""},
		{"oss.bucket", "", "required"},
		{"oss.bucket", "ware.house", "lower-case"},
		{"fs.oss.endpoint", "127.0.0.1:9000", ""},
		{"fs.oss.endpoint", "https://me:hunter2@oss.test", "host name"},
		{"fs.oss.server-side-encryption-algorithm", "KMS", "AES256"},
		{"fs.oss.credentials.provider", "com.example.Provider", "not supported"},
	} {
		problems := connect.Validate(Plugins()[1].Instance(), example(t, "oss").With(connect.Props{c.key: c.value}))
		got := fmt.Sprint(problems)
		if len(problems) != min(len(c.want), 1) || c.want != "" && problems[0].Key != c.key ||
			!strings.Contains(got, c.want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s=%q: got %v, want %q", c.key, c.value, got, c.want)
		}
	}
}

func TestReplacingNeedsADirectoryOfItsOwn(t *testing.T) {
	for _, props := range []connect.Props{{"topics.dir": ""}, {"directory.delim": "_"}} {
		props["millrace.replay.replace"] = "true"
		if problems := connect.Validate(Plugins()[0].Instance(), example(t, "today").With(props)); len(problems) != 1 {
			t.Errorf("%v gave %v", props, problems)
		}
	}
}

func TestEverySettingIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/reference/s3-sink.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, key := range append(connect.Describe(Plugins()[0].Instance()), connect.Describe(Plugins()[1].Instance())...) {
		if !bytes.Contains(page, []byte("`"+key.Name+"`")) {
			t.Errorf("docs/reference/s3-sink.md does not mention %s", key.Name)
		}
	}
}
