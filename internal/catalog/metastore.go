package catalog

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	hms "github.com/beltran/gohive/hive_metastore"
)

const (
	callTimeout = time.Minute
	// alterTimeout is Hive's own. The metastore rewrites every partition within the one call.
	alterTimeout = 10 * time.Minute
	// metastoreBatch keeps a call short, since the metastore opens each new partition's location.
	metastoreBatch = 100
	// typeCheckSetting makes the metastore compare a table's old and new types by position.
	typeCheckSetting = "hive.metastore.disallow.incompatible.col.type.changes"
	tableOwner       = "millrace"
)

// Metastore is a [Catalog] in a Hive metastore of release 3 or 4, which it reaches by Thrift.
type Metastore struct {
	database string
	servers  thriftServers
}

// NewMetastore takes addresses from [ParseMetastoreURI], and uses the first that answers. It connects at the first call.
// setting is the user's name for the addresses, which errors quote.
func NewMetastore(addresses []string, database, setting string) *Metastore {
	return &Metastore{database: database, servers: thriftServers{addresses: addresses, setting: setting}}
}

// UseKerberos gives the metastore's connections a login. Call it before any request.
func (m *Metastore) UseKerberos(login MetastoreLogin) { m.servers.login = login }

// ParseMetastoreURI returns the HOST:PORT of thrift://HOST:PORT.
func ParseMetastoreURI(uri string) (string, error) {
	parsed, err := url.Parse(uri)
	if err != nil || parsed.Hostname() == "" || parsed.Port() == "" || strings.TrimSuffix(uri, "/") != "thrift://"+parsed.Host {
		return "", errors.New("expected thrift://HOST:PORT, as in hive.metastore.uris")
	}
	return parsed.Host, nil
}

// Close implements [Catalog].
func (m *Metastore) Close() { m.servers.disconnect() }

// CreateDatabase implements [Catalog]. It looks first, so that it needs no right to create a database that exists.
func (m *Metastore) CreateDatabase(ctx context.Context) error {
	return m.servers.call(ctx, "create the database "+m.database, callTimeout, func(c *thriftClient) error {
		_, err := c.GetDatabase(ctx, m.database)
		if is[*hms.NoSuchObjectException](err) {
			err = c.CreateDatabase(ctx, &hms.Database{Name: m.database, OwnerName: new(tableOwner)})
		}
		if is[*hms.AlreadyExistsException](err) {
			return nil
		}
		return err
	})
}

// Table implements [Catalog].
func (m *Metastore) Table(ctx context.Context, name string) (t *Table, err error) {
	err = m.servers.call(ctx, "read "+name, callTimeout, func(c *thriftClient) error {
		stored, err := readTable(ctx, c, m.database, name)
		if stored != nil {
			t = fromThrift(stored)
		}
		return err
	})
	return t, err
}

// readTable returns nil if there is no such table.
func readTable(ctx context.Context, c *thriftClient, database, name string) (*hms.Table, error) {
	request := hms.NewGetTableRequest()
	request.DbName, request.TblName = database, name
	// Without this, the metastore hides a transactional table behind an error.
	request.Capabilities = &hms.ClientCapabilities{Values: []hms.ClientCapability{hms.ClientCapability_INSERT_ONLY_TABLES}}
	reply, err := c.GetTableReq(ctx, request)
	switch {
	case is[*hms.NoSuchObjectException](err):
		return nil, nil
	case err != nil:
		return nil, err
	case reply == nil:
		return nil, errors.New("its reply is empty")
	}
	return reply.Table, nil
}

// CreateTable implements [Catalog].
func (m *Metastore) CreateTable(ctx context.Context, t *Table) error {
	blank := hms.NewTable()
	blank.DbName, blank.Owner = m.database, tableOwner
	return m.servers.call(ctx, "create "+t.Name, callTimeout, func(c *thriftClient) error {
		return c.CreateTable(ctx, toThrift(t, blank))
	})
}

// AlterTable implements [Catalog].
func (m *Metastore) AlterTable(ctx context.Context, t *Table) error {
	stored, _ := t.stored.(*hms.Table)
	environment := &hms.EnvironmentContext{Properties: map[string]string{"CASCADE": "true", "DO_NOT_UPDATE_STATS": "true"}}
	return m.servers.call(ctx, "alter "+t.Name, alterTimeout, func(c *thriftClient) error {
		if err := allowTypeChanges(ctx, c); err != nil {
			return err
		}
		return c.AlterTableWithEnvironmentContext(ctx, m.database, t.Name, toThrift(t, stored), environment)
	})
}

// allowTypeChanges turns off, for this connection, a check that compares columns by position, which means nothing to the readers.
// A metastore that forbids this still takes most changes, and gives its reason for the others.
func allowTypeChanges(ctx context.Context, c *thriftClient) error {
	err := c.SetMetaConf(ctx, typeCheckSetting, "false")
	if is[*hms.MetaException](err) {
		return nil
	}
	return err
}

// DropTable implements [Catalog].
func (m *Metastore) DropTable(ctx context.Context, name string) error {
	return m.servers.call(ctx, "drop "+name, callTimeout, func(c *thriftClient) error {
		return c.DropTable(ctx, m.database, name, false)
	})
}

// Partitions implements [Catalog].
func (m *Metastore) Partitions(ctx context.Context, name string) (partitions [][]string, _ error) {
	var names []string
	err := m.servers.call(ctx, "list the partitions of "+name, callTimeout, func(c *thriftClient) (err error) {
		names, err = c.GetPartitionNames(ctx, m.database, name, -1)
		return err
	})
	for _, partition := range names {
		partitions = append(partitions, partitionValues(partition))
	}
	return partitions, err
}

// partitionValues reads a partition's name, such as dt=2026-03-01/at=08%3A30.
func partitionValues(name string) (values []string) {
	for level := range strings.SplitSeq(name, "/") {
		_, value, _ := strings.Cut(level, "=")
		if unescaped, err := url.PathUnescape(value); err == nil {
			value = unescaped
		}
		values = append(values, value)
	}
	return values
}

// AddPartitions implements [Catalog].
func (m *Metastore) AddPartitions(ctx context.Context, t *Table, partitions []Partition) error {
	for batch := range slices.Chunk(partitions, metastoreBatch) {
		request := &hms.AddPartitionsRequest{DbName: m.database, TblName: t.Name, IfNotExists: true}
		for _, p := range batch {
			part := hms.NewPartition()
			part.DbName, part.TableName, part.Values = m.database, t.Name, p.Values
			part.Sd = thriftStorage(t, nil)
			part.Sd.Location = p.Location
			request.Parts = append(request.Parts, part)
		}
		action := fmt.Sprintf("add partitions to %s, from %s on", t.Name, batch[0].Location)
		err := m.servers.call(ctx, action, callTimeout, func(c *thriftClient) error {
			_, err := c.AddPartitionsReq(ctx, request)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func fromThrift(stored *hms.Table) *Table {
	t := &Table{
		Name: stored.TableName, PartitionKeys: fromThriftColumns(stored.PartitionKeys), Parameters: stored.Parameters,
		Query: stored.ViewExpandedText, stored: stored,
	}
	if sd := stored.Sd; sd != nil {
		t.Columns = fromThriftColumns(sd.Cols)
		if !t.IsView() && sd.SerdeInfo != nil {
			t.Location = sd.Location
			t.Format = Format{SerDe: sd.SerdeInfo.SerializationLib, Input: sd.InputFormat, Output: sd.OutputFormat}
		}
	}
	return t
}

func fromThriftColumns(fields []*hms.FieldSchema) (columns []Column) {
	for _, f := range fields {
		columns = append(columns, Column{f.Name, f.Type})
	}
	return columns
}

// toThrift takes from base what t does not describe.
func toThrift(t *Table, base *hms.Table) *hms.Table {
	out := *base
	out.TableName, out.TableType = t.Name, t.tableType()
	out.ViewOriginalText, out.ViewExpandedText = t.Query, t.Query
	out.Sd = thriftStorage(t, base.Sd)
	out.PartitionKeys = thriftColumns(t.PartitionKeys, base.PartitionKeys)
	out.Parameters = map[string]string{}
	maps.Copy(out.Parameters, t.Parameters)
	if !t.IsView() {
		// Without this the metastore manages the table, and deletes its files with it.
		out.Parameters["EXTERNAL"] = "TRUE"
	}
	return &out
}

func thriftStorage(t *Table, base *hms.StorageDescriptor) *hms.StorageDescriptor {
	sd := hms.StorageDescriptor{NumBuckets: -1}
	if base != nil {
		sd = *base
	}
	var serde hms.SerDeInfo
	if sd.SerdeInfo != nil {
		serde = *sd.SerdeInfo
	}
	serde.SerializationLib = t.Format.SerDe
	sd.Cols = thriftColumns(t.Columns, sd.Cols)
	sd.Location, sd.InputFormat, sd.OutputFormat, sd.SerdeInfo = t.Location, t.Format.Input, t.Format.Output, &serde
	return &sd
}

func thriftColumns(columns []Column, commented []*hms.FieldSchema) (fields []*hms.FieldSchema) {
	comments := map[string]string{}
	for _, f := range commented {
		comments[f.Name] = f.Comment
	}
	for _, c := range columns {
		fields = append(fields, &hms.FieldSchema{Name: c.Name, Type: c.Type, Comment: comments[c.Name]})
	}
	return fields
}

func is[E error](err error) bool {
	_, found := errors.AsType[E](err)
	return found
}
