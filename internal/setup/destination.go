package setup

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/internal/consoleapi"
)

const glue = "glue"

// destination is where the tables go: files in a bucket, or a mirror in an Iceberg catalog.
type destination struct {
	// bucket is "" for a mirror.
	bucket, directory string
	// catalog is "", glue, or a URL. A mirror always has one.
	catalog          string
	warehouse, login string
	endpoint, region string
	// isOSS means that the store is Aliyun's, and isDev that it is the one of millrace dev.
	isOSS, isDev bool
}

func (d *destination) isMirror() bool { return d.bucket == "" }

func (d *destination) isMetastore() bool { return strings.HasPrefix(d.catalog, "thrift://") }

// landsPlainRows reports whether the files hold rows in place of envelopes. Glue gets no views that could unwrap those.
func (d *destination) landsPlainRows() bool { return !d.isMirror() && d.catalog == glue }

func destinationOf(r consoleapi.SetupRequest, dev *consoleapi.DevServers, f *findings) destination {
	d := destination{warehouse: r.Warehouse, login: strings.ToLower(r.Login), endpoint: r.Endpoint, region: r.Region}
	for _, field := range [][2]string{{"bucket", r.Bucket}, {"catalog", r.Catalog}, {"iceberg", r.Iceberg}, {"warehouse", r.Warehouse}, {"endpoint", r.Endpoint}} {
		if strings.ContainsAny(field[1], "@?") {
			f.problem(field[0], "An address must have no login and no query, since it goes into the connector's config.")
			return d
		}
	}
	switch {
	case r.Bucket != "" && (r.Iceberg != "" || r.Warehouse != "" || r.Login != ""):
		f.problem("bucket", "A pipeline has either a bucket for files, or an Iceberg catalog with its warehouse and login.")
	case r.Bucket != "":
		d.chooseBucket(r, dev, f)
	case r.Catalog != "":
		f.missing("bucket", "This catalog is for the files in a bucket, which is needed.")
	case r.Iceberg != "":
		d.chooseIceberg(r.Iceberg, f)
	case dev != nil:
		d.catalog, d.isDev = dev.Catalog, true
	default:
		f.missing("iceberg", "A destination is needed: an Iceberg catalog, or a bucket.")
	}
	switch {
	case d.isOSS && d.endpoint == "":
		f.missing("endpoint", "The endpoint of OSS is needed, such as oss-cn-hangzhou.aliyuncs.com.")
	case !d.isOSS && d.endpoint != "" && !isURL(d.endpoint, "http", "https"):
		f.problem("endpoint", "The store's URL must begin with http:// or https://.")
	case d.region != "" || d.isOSS && d.catalog != glue:
	case d.catalog == glue, d.login == "sigv4", d.endpoint == "" && (!d.isMirror() || d.isMetastore()):
		f.missing("region", "The AWS region is needed, such as eu-west-1.")
	case d.endpoint != "":
		d.region = "us-east-1" // what other stores expect, unless they are told otherwise
	}
	return d
}

func (d *destination) chooseBucket(r consoleapi.SetupRequest, dev *consoleapi.DevServers, f *findings) {
	scheme, path, _ := strings.Cut(r.Bucket, "://")
	bucket, directory, _ := strings.Cut(path, "/")
	scheme = strings.ToLower(scheme)
	if bucket == "" || !slices.Contains([]string{"s3", "s3a", "oss"}, scheme) {
		f.problem("bucket", "Write the bucket as s3://BUCKET, s3://BUCKET/DIRECTORY or oss://BUCKET/DIRECTORY.")
		return
	}
	d.bucket, d.directory, d.isOSS = bucket, cmp.Or(strings.Trim(directory, "/"), r.Name), scheme == "oss"
	if dev != nil && !d.isOSS && d.endpoint == "" && slices.Contains(dev.Buckets, bucket) {
		d.endpoint, d.isDev = dev.Store, true
	}
	d.catalog = catalogOf(r.Catalog)
	if d.catalog != "" && !d.isMetastore() && (d.catalog != glue || d.isOSS) {
		f.problem("catalog", "A bucket's catalog is a Hive metastore, as thrift://HOST:PORT, or for S3 also glue.")
	}
}

func (d *destination) chooseIceberg(catalog string, f *findings) {
	d.catalog, d.isOSS = catalogOf(catalog), strings.HasPrefix(d.warehouse, "oss://")
	switch {
	case isURL(d.catalog, "http", "https"):
		if !slices.Contains([]string{"", "none", "token", "oauth2", "sigv4"}, d.login) {
			f.problem("login", "The login is none, token, oauth2 or sigv4.")
		}
	case d.catalog != glue && !d.isMetastore():
		f.problem("iceberg", "An Iceberg catalog is the URL of a REST catalog, thrift://HOST:PORT for a Hive metastore, or glue.")
	case d.login != "":
		f.problem("login", "Only a REST catalog has such a login.")
	case d.warehouse == "":
		f.missing("warehouse", "The place for the tables' files is needed, such as s3://BUCKET/lake.")
	}
}

func catalogOf(text string) string {
	if strings.EqualFold(text, glue) {
		return glue
	}
	return text
}

func isURL(text string, schemes ...string) bool {
	parsed, err := url.Parse(text)
	return err == nil && parsed.Host != "" && slices.Contains(schemes, parsed.Scheme)
}
