package table

import (
	"cmp"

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
