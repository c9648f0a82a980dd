// Package register keeps a sink's tables, views and partitions in a Hive metastore or in AWS Glue.
//
// Only task 0 talks to the catalog, through its [Registrar]. So no partition is added while its table gets new columns,
// which would leave it with the old ones. Each task's [Reporter] tells task 0 of new directories through the bucket.
package register

import (
	"errors"
	"regexp"
	"strings"
	"sync"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/internal/objectstore"
	"github.com/millrace-cdc/millrace/internal/catalog"
)

const (
	urisSetting     = "millrace.catalog.metastore.uris"
	glueSetting     = "millrace.catalog.glue"
	endpointSetting = "millrace.catalog.glue.endpoint"
	databaseSetting = "millrace.catalog.database"
)

// databaseName is what both catalogs and all their engines accept.
var databaseName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z0-9_]{1,128}$`) })

// Config holds the catalog's settings.
type Config struct {
	addresses    []string
	login        catalog.MetastoreLogin
	glue         bool
	glueEndpoint string
	database     string
}

// Define declares the settings. Only a sink that has AWS's credentials can offer Glue.
func (c *Config) Define(d *connect.ConfigDef, offersGlue bool) {
	var uris []string
	d.List(&uris, urisSetting, "The servers of a Hive metastore in which the sink keeps its tables, partitions and views, each as thrift://HOST:PORT.")
	c.login.Define(d, "millrace.catalog.metastore.")
	if offersGlue {
		d.Bool(&c.glue, glueSetting, "Keep the sink's tables and partitions in AWS Glue, with the sink's credentials and region.").Default("false")
		connect.Parsed(d, &c.glueEndpoint, endpointSetting, "URL of Glue, if it is not the region's.", objectstore.ParseEndpointURL)
	}
	connect.Parsed(d, &c.database, databaseSetting, "The catalog's database for the sink's tables. The sink creates it if it is missing.", parseDatabase)
	d.Rule(func() {
		c.addresses = nil
		for _, uri := range uris {
			address, err := catalog.ParseMetastoreURI(uri)
			if err != nil {
				d.Reject(urisSetting, err.Error())
				return
			}
			c.addresses = append(c.addresses, address)
		}
		switch {
		case c.glue && len(c.addresses) > 0:
			d.Reject(glueSetting, "a sink keeps one catalog; remove this or "+urisSetting)
		case c.glueEndpoint != "" && !c.glue:
			d.Reject(endpointSetting, "needs "+glueSetting+"=true")
		case c.Enabled() && c.database == "":
			d.Reject(databaseSetting, "required with a catalog")
		case !c.Enabled() && c.database != "":
			d.Reject(databaseSetting, "needs a catalog; set "+urisSetting)
		}
	})
}

func parseDatabase(text string) (string, error) {
	name := strings.ToLower(text)
	if name != "" && !databaseName().MatchString(name) {
		return "", errors.New("expected up to 128 letters, digits and underscores")
	}
	return name, nil
}

// Enabled reports whether the sink keeps a catalog.
func (c *Config) Enabled() bool { return c.glue || len(c.addresses) > 0 }

// Open sends the catalog no request. bucket gives Glue its credentials, region and proxy.
func (c *Config) Open(bucket objectstore.Options) catalog.Catalog {
	if !c.glue {
		metastore := catalog.NewMetastore(c.addresses, c.database, urisSetting)
		metastore.UseKerberos(c.login)
		return metastore
	}
	return catalog.NewGlue(catalog.GlueOptions{
		Credentials: bucket.Credentials, Region: bucket.Endpoint.Region, Proxy: bucket.Proxy, Endpoint: c.glueEndpoint,
	}, c.database)
}
