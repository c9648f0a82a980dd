// Package catalog has the clients of the services in which query engines look up tables: a Hive metastore, AWS Glue and
// Iceberg's REST catalogs. A [Catalog] holds tables of plain files. [REST] and [RegistryCatalog] hold Iceberg tables.
//
// An error is retriable ([connect.IsRetriable]) if the service could not be reached or is overloaded.
// Any other error concerns the one request.
package catalog

import (
	"context"
	"errors"
)

// maxReplyBytes bounds the memory that one reply can take. It holds the names of a million partitions.
const maxReplyBytes = 64 << 20

// ErrUnfit means that the catalog can never hold a table as it is defined.
var ErrUnfit = errors.New("the catalog cannot hold it")

// Catalog is one database of a catalog. Its calls must not overlap.
type Catalog interface {
	// CreateDatabase does nothing if the database exists.
	CreateDatabase(ctx context.Context) error
	// Table returns nil if there is no table or view of that name.
	Table(ctx context.Context, name string) (*Table, error)
	// CreateTable fails if the name is taken.
	CreateTable(ctx context.Context, t *Table) error
	// AlterTable takes a changed copy of what Table returned. The table's partitions get its columns too.
	// What a [Table] does not describe, such as the owner and the columns' comments, stays as it was.
	AlterTable(ctx context.Context, t *Table) error
	// DropTable deletes no files.
	DropTable(ctx context.Context, name string) error
	// Partitions returns the values of each partition of a table.
	Partitions(ctx context.Context, name string) ([][]string, error)
	// AddPartitions gives the new partitions the table's columns and format. It leaves those that exist as they are.
	AddPartitions(ctx context.Context, t *Table, partitions []Partition) error
	Close()
}

// Table is an external table or a view. Catalogs keep all names and types in lower case.
type Table struct {
	Name                   string
	Columns, PartitionKeys []Column
	Parameters             map[string]string
	// Location and Format are those of a table's files.
	Location string
	Format   Format
	// Query is a view's SELECT, in which each table's name has its database.
	Query string

	// stored is the service's own description, if the table was read from one.
	stored any
}

// IsView tells a view from a table.
func (t *Table) IsView() bool { return t.Query != "" }

// Column has one of Hive's types, such as decimal(10,2).
type Column struct{ Name, Type string }

// Format names the Java classes that read and write a table's files.
type Format struct{ SerDe, Input, Output string }

// Partition is a directory of a table, with a value for each of the table's partition keys.
type Partition struct {
	Values   []string
	Location string
}

const (
	externalTable = "EXTERNAL_TABLE"
	virtualView   = "VIRTUAL_VIEW"
)

func (t *Table) tableType() string {
	if t.IsView() {
		return virtualView
	}
	return externalTable
}
