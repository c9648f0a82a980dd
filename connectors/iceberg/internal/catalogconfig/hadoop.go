package catalogconfig

import (
	"maps"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/internal/hadoopconf"
)

const (
	hadoopPrefix = "iceberg.hadoop."
	confDir      = "iceberg.hadoop-conf-dir"
)

// hadoopSettings are the properties of Hadoop and Hive, as they name them.
type hadoopSettings connect.Props

// counterparts maps the properties of Hadoop to those of a catalog that mean the same.
type counterparts map[string]string

var (
	metastoreCounterparts = counterparts{
		"hive.metastore.uris": "uri", "hive.metastore.warehouse.dir": "warehouse", "iceberg.engine.hive.lock-enabled": "engine.hive.lock-enabled",
	}
	// kerberosCounterparts count only if one of saslSwitches is true. A hive-site.xml often has a principal that is not in use.
	kerberosCounterparts = counterparts{
		"hive.metastore.kerberos.principal": "hive.metastore.kerberos.principal", "metastore.kerberos.principal": "hive.metastore.kerberos.principal",
		"hadoop.rpc.protection": "hive.metastore.rpc.protection",
	}
	saslSwitches    = []string{"hive.metastore.sasl.enabled", "metastore.sasl.enabled"}
	s3aCounterparts = counterparts{
		"fs.s3a.access.key": "s3.access-key-id", "fs.s3a.secret.key": "s3.secret-access-key", "fs.s3a.session.token": "s3.session-token",
		"fs.s3a.endpoint": "s3.endpoint", "fs.s3a.endpoint.region": "client.region", "fs.s3a.path.style.access": "s3.path-style-access",
		"fs.s3a.encryption.algorithm": "s3.sse.type", "fs.s3a.server-side-encryption-algorithm": "s3.sse.type",
		"fs.s3a.encryption.key": "s3.sse.key", "fs.s3a.server-side-encryption.key": "s3.sse.key",
		"fs.s3a.acl.default": "s3.acl", "fs.s3a.create.storage.class": "s3.write.storage-class", "fs.s3a.assumed.role.arn": "client.assume-role.arn",
		"fs.s3a.assumed.role.session.name": "client.assume-role.session-name", "fs.s3a.assumed.role.external.id": "client.assume-role.external-id",
	}
	ossCounterparts = counterparts{
		"fs.oss.endpoint": "oss.endpoint", "fs.oss.accessKeyId": "client.access-key-id", "fs.oss.accessKeySecret": "client.access-key-secret",
		"fs.oss.securityToken": "client.security-token", "fs.oss.server-side-encryption-algorithm": "s3.sse.type", "fs.oss.acl.default": "s3.acl",
	}
	// counterpartValues has the values that Hadoop spells differently, in lower case.
	counterpartValues = map[string]map[string]string{
		"s3.sse.type": {"aes256": "s3", "sse-s3": "s3", "sse-kms": "kms", "dsse-kms": "dsse-kms", "sse-c": "custom"},
		"s3.acl": {
			"default": "", "publicread": "public-read", "publicreadwrite": "public-read-write", "authenticatedread": "authenticated-read",
			"bucketownerread": "bucket-owner-read", "bucketownerfullcontrol": "bucket-owner-full-control",
		},
	}
)

// readHadoop combines the files of a folder with the connector's own settings, which win.
func readHadoop(dir string, given connect.Props) (hadoopSettings, error) {
	others := []string{"metastore.catalog.default", "hive.metastore.use.SSL", "fs.s3a.connection.ssl.enabled", "fs.s3a.aws.credentials.provider"}
	site, err := hadoopconf.Read(dir, confDir, []string{"core-site.xml", "hdfs-site.xml", "hive-site.xml"}, func(name string) bool {
		return metastoreCounterparts[name]+kerberosCounterparts[name]+s3aCounterparts[name]+ossCounterparts[name] != "" ||
			slices.Contains(others, name) || slices.Contains(saslSwitches, name) || strings.HasPrefix(name, "fs.s3a.bucket.")
	})
	return hadoopSettings(site.With(given)), err
}

// metastoreProblems refuses what would lead to another catalog than the one meant, or to none.
func (h hadoopSettings) metastoreProblems() (problems []connect.ConfigProblem) {
	for _, setting := range [][2]string{{"metastore.catalog.default", "hive"}, {"hive.metastore.use.SSL", "false"}} {
		value := connect.Props(h).Get(setting[0])
		if value != "" && !strings.EqualFold(value, setting[1]) {
			problems = append(problems, connect.ConfigProblem{Key: hadoopPrefix + setting[0], Reason: "Millrace supports only the value " + setting[1]})
		}
	}
	return problems
}

// forMetastore returns the settings of a connector that say the same about the metastore.
func (h hadoopSettings) forMetastore() connect.Props {
	settings := metastoreCounterparts.translate(connect.Props(h))
	if slices.ContainsFunc(saslSwitches, func(name string) bool { return strings.EqualFold(connect.Props(h).Get(name), "true") }) {
		settings = settings.With(kerberosCounterparts.translate(connect.Props(h)))
	}
	// Most clusters keep Hive's own tables in HDFS. That must not stop a sink whose namespace is in a bucket.
	if _, err := parseLocation(settings[prefix+"warehouse"]); err != nil {
		delete(settings, prefix+"warehouse")
	}
	return settings
}

// forBucket returns the settings of a connector that say the same about the bucket of a location.
func (h hadoopSettings) forBucket(at location) connect.Props {
	all := connect.Props(h)
	if at.scheme == "oss" {
		return ossCounterparts.translate(all)
	}
	all = all.With(prefixed("fs.s3a.", all.Under("fs.s3a.bucket."+at.bucket+".")))
	settings := s3aCounterparts.translate(all)
	endpoint := settings[prefix+"s3.endpoint"]
	if endpoint != "" && !strings.Contains(endpoint, "://") && strings.EqualFold(all.Get("fs.s3a.connection.ssl.enabled"), "false") {
		settings[prefix+"s3.endpoint"] = "http://" + endpoint
	}
	if strings.Contains(all.Get("fs.s3a.aws.credentials.provider"), "AssumedRoleCredentialProvider") {
		settings[prefix+"client.factory"] = "AssumeRoleAwsClientFactory"
	}
	return settings
}

func (c counterparts) translate(hadoop connect.Props) connect.Props {
	settings := connect.Props{}
	// Of two names for one property, the newer sorts first.
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(c))) {
		value := hadoop.Get(name)
		if spelt, differs := counterpartValues[c[name]][strings.ToLower(value)]; differs {
			value = spelt
		}
		if value != "" {
			settings[prefix+c[name]] = value
		}
	}
	return settings
}

func prefixed(prefix string, properties map[string]string) connect.Props {
	settings := connect.Props{}
	for name, value := range properties {
		settings[prefix+name] = value
	}
	return settings
}
