package table

import (
	"cmp"
	"context"

	"github.com/millrace-cdc/millrace/connect"
)

// Name returns the shard's name on its server.
func (id ShardID) Name() connect.TableName {
	return connect.TableName{Database: id.Database, Table: id.Table}
}

// HigherFloor returns the one of two floors that leaves fewer rows alive.
func HigherFloor(a, b connect.Floor) connect.Floor {
	if b.Order > a.Order {
		return b
	}
	return a
}

// IsBelow reports whether a floor makes a landed row dead.
func (m *MetadataFields) IsBelow(r Row, floor connect.Floor) bool {
	order, file := r.Text(m.Order), r.Text(m.File)
	switch {
	case floor.Order == "":
		return false
	case order != "":
		return order < floor.Order
	case file == "" || m.Pos == "": // The row is older than the fields that could place it.
		return true
	}
	return floor.File != "" && cmp.Or(cmp.Compare(len(file), len(floor.File)), cmp.Compare(file, floor.File), cmp.Compare(r.Int(m.Pos), floor.Pos)) < 0
}

// StoredFloor is one line of the file in which a sink stores a table's floors, as JSON. The views join that file.
// A table without floors has one line of empty strings, since DuckDB cannot read a file that does not exist.
type StoredFloor struct {
	Server   string `json:"server_name"`
	Database string `json:"database_name"`
	Table    string `json:"table_name"`
	Order    string `json:"floor_order"`
	File     string `json:"floor_file"`
	Pos      int64  `json:"floor_pos"`
}

// NewStoredFloor returns the line for a shard's floor.
func NewStoredFloor(id ShardID, floor connect.Floor) StoredFloor {
	return StoredFloor{Server: id.Server, Database: id.Database, Table: id.Table, Order: floor.Order, File: floor.File, Pos: floor.Pos}
}

// Shard returns the shard that the floor belongs to.
func (f StoredFloor) Shard() ShardID { return ShardID{f.Server, f.Database, f.Table} }

// Floor returns the floor without the time when it was recorded.
func (f StoredFloor) Floor() connect.Floor {
	return connect.Floor{Order: f.Order, File: f.File, Pos: f.Pos}
}

// ReservedDirectory lies among the tables' directories, and holds what sinks store about the tables.
const ReservedDirectory = "_millrace"

// FloorsDirectory returns the name under which [Files.Directory] finds a table's floors.
// Each sink that feeds the table keeps one file CONNECTOR.json there, so a shard may have several lines, of which the highest counts.
func FloorsDirectory(table string) string { return ReservedDirectory + "/floors/" + table }

// FloorStore is where one sink keeps its floors. It is safe for concurrent use.
type FloorStore interface {
	// Load returns a table's floors, without the line of empty strings.
	Load(ctx context.Context, table string) (floors []StoredFloor, exists bool, err error)
	// Store replaces a table's floors.
	Store(ctx context.Context, table string, floors []StoredFloor) error
}
