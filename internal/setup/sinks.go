package setup

import (
	"cmp"
	"strings"

	"github.com/millrace-cdc/millrace/internal/consoleapi"
)

// devInterval lets someone who tries Millrace out see each change soon.
const devInterval = "2000"

func (p *Pipeline) sinkName() string {
	return p.request.Name + cmp.Or(when(p.destination.isMirror(), "-mirror"), "-bucket")
}

func (p *Pipeline) sinkConnector(routers []router, timeZone string) consoleapi.SetupConnector {
	sections := p.mirrorSections()
	if !p.destination.isMirror() {
		sections = p.bucketSections(timeZone)
	}
	var aliases, pairs []string
	for _, r := range routers {
		aliases = append(aliases, r.alias)
		key := "transforms." + r.alias
		pairs = append(pairs, key+".type", "org.apache.kafka.connect.transforms.RegexRouter", key+".regex", r.regex, key+".replacement", r.replacement)
	}
	transforms := section(append([]string{"transforms", strings.Join(aliases, ",")}, pairs...)...)
	return connectorOf(p.sinkName(), p.request.SinkSettings, append(sections, converters(), transforms)...)
}

// keys returns the placeholders of the store's keys. Amazon S3 needs none, since AWS's default chain finds them.
func (d *destination) keys() (id, secretKey string) {
	hasKeys := d.endpoint != "" && !d.isDev
	return when(hasKeys, secret("STORE_KEY_ID")), when(hasKeys, secret("STORE_SECRET_KEY"))
}

func (p *Pipeline) mirrorSections() [][]consoleapi.SetupSetting {
	d := &p.destination
	kind := cmp.Or(when(d.catalog == glue, glue), when(d.isMetastore(), "hive"), "rest")
	keyID, secretKey := d.keys()
	store := section(
		"iceberg.catalog.s3.endpoint", d.endpoint,
		"iceberg.catalog.s3.path-style-access", when(d.endpoint != "", "true"),
		"iceberg.catalog.s3.access-key-id", keyID,
		"iceberg.catalog.s3.secret-access-key", secretKey,
	)
	if d.isOSS {
		store = section("iceberg.catalog.oss.endpoint", d.endpoint, "iceberg.catalog.client.access-key-id", keyID, "iceberg.catalog.client.access-key-secret", secretKey)
	}
	return [][]consoleapi.SetupSetting{
		section(
			"connector.class", "org.apache.iceberg.connect.IcebergSinkConnector",
			"topics.regex", p.prefixRegex()+`\..+`,
			"millrace.mirror.sources", strings.Join(p.SourceNames(), ","),
			"millrace.mirror.namespace", p.request.Namespace,
		),
		section(
			"iceberg.catalog.type", kind,
			"iceberg.catalog.uri", when(kind != glue, d.catalog),
			"iceberg.catalog.warehouse", d.warehouse,
			"iceberg.catalog.client.region", d.region,
			"iceberg.catalog.token", when(d.login == "token", secret("CATALOG_TOKEN")),
			"iceberg.catalog.credential", when(d.login == "oauth2", secret("CATALOG_CREDENTIAL")),
			"iceberg.catalog.rest.auth.type", when(d.login == "sigv4", "sigv4"),
			"iceberg.catalog.rest.signing-name", when(d.login == "sigv4", signingName(d.catalog)),
			"iceberg.catalog.header.X-Iceberg-Access-Delegation", when(keyID == "" && (d.login == "token" || d.login == "oauth2"), "vended-credentials"),
			"iceberg.control.commit.interval-ms", when(d.isDev, devInterval),
		),
		store,
	}
}

// signingName returns the AWS service that a REST catalog's URL names, or "".
func signingName(url string) string {
	return cmp.Or(when(strings.Contains(url, "://s3tables."), "s3tables"), when(strings.Contains(url, "://glue."), glue))
}

func (p *Pipeline) bucketSections(timeZone string) [][]consoleapi.SetupSetting {
	d := &p.destination
	keyID, secretKey := d.keys()
	if d.isDev {
		keyID, secretKey = "dev-takes-any-key", "dev-takes-any-key"
	}
	class, compressionKey, format := "io.confluent.connect.s3.S3SinkConnector", "s3.compression.type", "io.confluent.connect.s3.format.json.JsonFormat"
	store := section(
		"storage.class", "io.confluent.connect.s3.storage.S3Storage",
		"s3.bucket.name", d.bucket,
		"s3.region", d.region,
		"store.url", d.endpoint,
		"aws.access.key.id", keyID,
		"aws.secret.access.key", secretKey,
	)
	if d.isOSS {
		class, compressionKey, format = "com.aliyun.oss.connect.kafka.OSSSinkConnector", "oss.compression.type", "com.aliyun.oss.connect.kafka.format.json.JsonFormat"
		store = section(
			"storage.class", "com.aliyun.oss.connect.kafka.storage.OSSStorage",
			"oss.bucket", d.bucket,
			"fs.oss.endpoint", d.endpoint,
			"fs.oss.region", d.region,
			"fs.oss.accessKeyId", keyID,
			"fs.oss.accessKeySecret", secretKey,
		)
	}
	return [][]consoleapi.SetupSetting{
		section("connector.class", class, "topics.regex", p.prefixRegex()+`\..+`, "millrace.success.sources", strings.Join(p.SourceNames(), ",")),
		store,
		section(
			"millrace.catalog.metastore.uris", when(d.isMetastore(), d.catalog),
			"millrace.catalog.glue", when(d.catalog == glue, "true"),
			"millrace.catalog.database", when(d.catalog != "", p.request.Namespace),
		),
		section(
			"format.class", format,
			compressionKey, "gzip",
			"flush.size", "100000",
			"rotate.schedule.interval.ms", cmp.Or(when(d.isDev, devInterval), "60000"),
		),
		section(
			"topics.dir", d.directory,
			"partitioner.class", "io.confluent.connect.storage.partitioner.TimeBasedPartitioner",
			"path.format", "'dt'=YYYY-MM-dd/'hour'=HH",
			"partition.duration.ms", "3600000",
			"timestamp.extractor", "RecordField",
			"timestamp.field", cmp.Or(when(d.landsPlainRows(), "__source_ts_ms"), "source.ts_ms"),
			"locale", "en",
			"timezone", timeZone,
			"millrace.views.time.zone", when(timeZone != "UTC", timeZone),
		),
	}
}
