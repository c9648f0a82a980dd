// Package catalogconfig has the settings iceberg.catalog.*, as users of Iceberg's own sink write them, and opens
// the catalog and the buckets that they describe.
package catalogconfig

import (
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/catalog"
	"github.com/millrace-cdc/millrace/internal/iceberg"
)

// Config holds the settings of a catalog and its stores.
type Config struct {
	// given and hadoop are the connector's own settings. Only those in given have their prefix.
	given, hadoop connect.Props
	hadoopDir     string
	address       string
}

// Define implements [connect.Configurable].
func (c *Config) Define(d *connect.ConfigDef) {
	d.String(new(string), "iceberg.catalog", "Name of the catalog. It has no effect.").Default("iceberg")
	// Only the worker that runs a task knows the files of Hadoop, and the catalog has properties of its own, so both are read again.
	var s settings
	s.Define(d)
	new(storeSettings).Define(d)
	d.String(&c.hadoopDir, confDir, "Folder with core-site.xml and hive-site.xml. The settings iceberg.hadoop.* override them.")
	d.Rule(func() {
		c.given, c.hadoop = connect.Props{}, d.Props().Under(hadoopPrefix)
		for name, value := range d.Props().Under(prefix) {
			if strings.TrimSpace(value) != "" {
				c.given[prefix+name] = value
			}
		}
		c.address = addressOf(s.kind, s.uri)
		if s.kind != hive {
			return
		}
		for _, problem := range hadoopSettings(c.hadoop).metastoreProblems() {
			d.Reject(problem.Key, problem.Reason)
		}
		if s.uri+c.hadoopDir+c.hadoop.Get("hive.metastore.uris") == "" {
			d.Reject(prefix+"uri", noMetastore)
		}
	})
}

// Address names the catalog for people.
func (c *Config) Address() string { return c.address }

// addressOf keeps only the scheme and the host of the first URI, since the rest may hold a secret.
func addressOf(k kind, uris string) string {
	first, _, _ := strings.Cut(uris, ",")
	u, err := url.Parse(strings.TrimSpace(first))
	if err != nil || u.Host == "" || k == glue {
		return string(k)
	}
	return u.Scheme + "://" + u.Host
}

const noMetastore = "a Hive catalog needs its metastore's address, as thrift://HOST:PORT; for another kind of catalog, set " + prefix + "type"

// Connection is an open [iceberg.Catalog].
type Connection struct {
	catalog      iceberg.Catalog
	closeCatalog func()
	stores       *stores
	// tableDefaults and tableOverrides are properties for each new table.
	tableDefaults, tableOverrides connect.Props
}

// Open finds the credentials, and asks a REST catalog for its properties. A transient error is [connect.Retriable].
func (c *Config) Open(ctx context.Context, logger *slog.Logger) (*Connection, error) {
	hadoop, err := readHadoop(c.hadoopDir, c.hadoop)
	if err != nil {
		return nil, err
	}
	s, err := c.resolve(hadoop)
	if err != nil {
		return nil, err
	}
	conn := &Connection{stores: newStores(c.given, hadoop, s.kind == hive, logger)}
	err = conn.open(ctx, s)
	if err != nil {
		return nil, err
	}
	all := prefixed(prefix, conn.stores.catalog.Defaults).With(c.given).With(prefixed(prefix, conn.stores.catalog.Overrides))
	conn.tableDefaults, conn.tableOverrides = all.Under(prefix+"table-default."), all.Under(prefix+"table-override.")
	if s.kind == hive {
		conn.tableDefaults = connect.Props{catalog.HiveEngineProperty: "true"}.With(conn.tableDefaults)
	}
	return conn, nil
}

// resolve adds what Hadoop's settings say about a metastore.
func (c *Config) resolve(hadoop hadoopSettings) (*settings, error) {
	s := new(settings)
	err := connect.Parse(s, c.given)
	if err != nil || s.kind != hive {
		return s, err
	}
	if problems := hadoop.metastoreProblems(); len(problems) > 0 {
		return nil, fmt.Errorf("in the files of %s: %w", confDir, &connect.ConfigError{Problems: problems})
	}
	s = new(settings)
	err = connect.Parse(s, hadoop.forMetastore().With(c.given))
	if err != nil {
		return nil, fmt.Errorf("with the settings of Hadoop: %w", err)
	}
	if len(s.hive.Addresses) == 0 {
		return nil, fmt.Errorf("%suri is not set, and %s", prefix, noMetastore)
	}
	return s, nil
}

func (c *Connection) open(ctx context.Context, s *settings) error {
	switch s.kind {
	case rest:
		client, err := catalog.OpenREST(ctx, s.rest, c.stores.forTable)
		if err != nil {
			return err
		}
		c.stores.catalog, c.stores.renew = client.Properties, client.Access
		c.catalog, c.closeCatalog = client, client.Close
	case hive:
		registry := catalog.NewHiveRegistry(s.hive)
		c.catalog, c.closeCatalog = catalog.NewRegistryCatalog(registry, c.stores.forAnyTable(), s.warehouse), registry.Close
	case glue:
		registry, err := catalog.OpenGlueRegistry(ctx, s.glue)
		if err != nil {
			return err
		}
		c.catalog, c.closeCatalog = catalog.NewRegistryCatalog(registry, c.stores.forAnyTable(), s.warehouse), registry.Close
	}
	return nil
}

// Close releases the idle connections to the catalog and the stores.
func (c *Connection) Close() {
	c.closeCatalog()
	c.stores.close()
}

// CreateNamespace implements [iceberg.Catalog].
func (c *Connection) CreateNamespace(ctx context.Context, namespace string) error {
	return c.catalog.CreateNamespace(ctx, namespace)
}

// CreateTable implements [iceberg.Catalog].
func (c *Connection) CreateTable(ctx context.Context, name iceberg.Name, definition iceberg.Definition) (*iceberg.Metadata, iceberg.FileIO, error) {
	definition.Properties = c.tableDefaults.With(definition.Properties).With(c.tableOverrides)
	return c.catalog.CreateTable(ctx, name, definition)
}

// LoadTable implements [iceberg.Catalog].
func (c *Connection) LoadTable(ctx context.Context, name iceberg.Name) (*iceberg.Metadata, iceberg.FileIO, error) {
	return c.catalog.LoadTable(ctx, name)
}

// CommitTable implements [iceberg.Catalog].
func (c *Connection) CommitTable(ctx context.Context, name iceberg.Name, requirements []iceberg.Requirement, updates []iceberg.Update) (*iceberg.Metadata, error) {
	return c.catalog.CommitTable(ctx, name, requirements, updates)
}
