package catalogconfig

import (
	"cmp"
	"errors"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/internal/javaclass"
	"github.com/millrace-cdc/millrace/connectors/internal/objectstore"
	"github.com/millrace-cdc/millrace/internal/catalog"
)

// prefix comes before the name of each of a catalog's properties.
const prefix = "iceberg.catalog."

// kind is a kind of catalog, as the setting type names it.
type kind string

const (
	rest kind = "rest"
	hive kind = "hive"
	glue kind = "glue"
)

// settings are the properties of a catalog.
type settings struct {
	kind           kind
	uri, warehouse string
	aws            awsSettings
	rest           catalog.RESTOptions
	hive           catalog.HiveOptions
	glue           catalog.GlueRegistryOptions
}

func (s *settings) Define(d *connect.ConfigDef) {
	s.defineKind(d)
	d.String(&s.uri, prefix+"uri", "URL of a REST catalog, or a metastore's addresses as thrift://HOST:PORT with commas between them.")
	d.String(&s.warehouse, prefix+"warehouse", "For a REST catalog, the warehouse to ask it for. For the others, where new namespaces go, such as s3://bucket/lake.")
	s.aws.Define(d)
	defineREST(d, &s.rest)
	defineURL(d, &s.glue.Glue.Endpoint, prefix+"glue.endpoint", "URL of Glue. The default is the region's.", objectstore.ParseEndpointURL)
	d.String(&s.glue.Account, prefix+"glue.id", "AWS account whose Glue catalog to use. The default is that of the credentials.")
	d.Bool(&s.glue.SkipArchive, prefix+"glue.skip-archive", "Have Glue keep no earlier versions of a table, which count against a quota.").Default("true")
	d.Bool(&s.hive.Locks, prefix+"engine.hive.lock-enabled", "Lock a table in the metastore for each commit. A table's own property of this name wins.").Default("true")
	s.hive.Login.Define(d, prefix+"hive.metastore.")
	d.Unsupported(prefix+"glue.lakeformation-enabled", "remove it, and let the sink's credentials write to the bucket", "false")
	d.Unsupported(prefix+"lock-impl", "remove it here and from the table's other writers: Glue checks each commit's version itself")
	for _, name := range []string{"encryption.kms-impl", "encryption.kms-type"} {
		d.Unsupported(prefix+name, "remove it, and have the store encrypt the files with "+prefix+"s3.sse.type")
	}
	d.Rule(func() { s.check(d) })
}

func (s *settings) defineKind(d *connect.ConfigDef) {
	var implemented kind
	connect.Enum(d, &s.kind, prefix+"type", "Kind of catalog. The default is hive.", rest, hive, glue)
	javaclass.Define(d, &implemented, prefix+"catalog-impl", "Java class of the catalog, in place of its type.", map[string]kind{
		"org.apache.iceberg.rest.RESTCatalog": rest, "org.apache.iceberg.hive.HiveCatalog": hive, "org.apache.iceberg.aws.glue.GlueCatalog": glue,
	})

	d.Rule(func() {
		if implemented != "" && s.kind != "" && implemented != s.kind {
			d.Reject(prefix+"catalog-impl", "is another kind of catalog than "+prefix+"type; remove one of them")
		}
		s.kind = cmp.Or(s.kind, implemented, hive)
	})
}

// check reads the settings whose meaning depends on the kind.
func (s *settings) check(d *connect.ConfigDef) {
	var err error
	switch s.kind {
	case rest:
		s.rest.URL, err = parseCatalogURL(s.uri)
		s.rest.Warehouse = s.warehouse
		if signing := s.rest.Signing; signing != nil {
			signing.Region = cmp.Or(signing.Region, s.aws.region)
			signing.Credentials = s.aws.withKeys(signing.Credentials)
			signing.Credentials.Role = s.aws.namedRole
		}
	case hive:
		s.hive.Addresses, err = parseMetastoreURIs(s.uri)
	case glue:
		s.glue.Glue.Region, s.glue.Glue.Credentials, s.glue.Glue.Proxy = s.aws.region, s.aws.credentials, s.aws.proxy
	}
	if err != nil {
		d.Reject(prefix+"uri", err.Error())
	}
	if s.kind != rest && s.warehouse != "" {
		_, err = parseLocation(s.warehouse)
		if err != nil {
			d.Reject(prefix+"warehouse", err.Error())
		}
	}
}

func parseCatalogURL(text string) (string, error) {
	if !strings.Contains(text, "://") {
		return "", errors.New("expected the REST catalog's URL, such as https://host:8181")
	}
	return objectstore.ParseEndpointURL(text)
}

// parseMetastoreURIs takes an empty text, since the files of iceberg.hadoop-conf-dir may have the addresses.
func parseMetastoreURIs(text string) (addresses []string, _ error) {
	for uri := range strings.FieldsSeq(strings.ReplaceAll(text, ",", " ")) {
		address, err := catalog.ParseMetastoreURI(uri)
		if err != nil {
			return nil, errors.New(err.Error() + "; for a REST catalog, set " + prefix + "type=rest")
		}
		addresses = append(addresses, address)
	}
	return addresses, nil
}

// defineURL is like [connect.Parsed], but its error does not repeat the text, which might hold a password.
func defineURL[T any](d *connect.ConfigDef, dst *T, name, doc string, parse func(string) (T, error)) {
	var text string
	d.String(&text, name, doc)
	d.Rule(func() {
		var err error
		*dst, err = parse(text)
		if err != nil {
			d.Reject(name, err.Error())
		}
	})
}

// refuseUnder refuses each setting of a family.
func refuseUnder(d *connect.ConfigDef, family, remedy string) {
	d.Rule(func() {
		for name := range d.Props().Under(prefix + family) {
			d.Reject(prefix+family+name, "not supported by Millrace; "+remedy)
		}
	})
}
