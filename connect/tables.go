package connect

import (
	"context"
	"time"
)

// TableSource is a source connector that captures the tables of a database server as Debezium's change events.
// Commands such as millrace hive learn about a source through this interface alone.
type TableSource interface {
	// OpenDatabase is called on an instance filled in from the connector's config, outside its tasks.
	// logs opens the connector's own topics, such as its schema history.
	OpenDatabase(ctx context.Context, logs LogOpener) (Database, error)
}

// Database is the server that a [TableSource] captures. It writes nothing to that server.
// One goroutine at a time calls it.
type Database interface {
	// Name is the server's name in topics, and in the field source.name of change events.
	Name() string
	// Tables returns every table that the connector has ever captured, ordered by database and name.
	Tables(ctx context.Context) ([]*Table, error)
	ChangeLog
	GapLog
	Close() error
}

// Table is a captured table over its whole history.
type Table struct {
	Database, Name string
	// Versions are the table's definitions, oldest first. There is at least one.
	Versions []*TableVersion
	// Dropped means that no table has this name today.
	Dropped bool
	// Comment is the table's comment today.
	Comment string
	// Rows reads the table with its newest definition.
	Rows RowReader
}

// TableVersion is one definition of a table.
type TableVersion struct {
	Start VersionStart
	// Columns are the columns that change events hold, in their order.
	Columns []Column
	// Key names the fields of a change event's key. It is empty if the table has none.
	Key []string
	// Template is a change event of this version with its topic, schemas and source block, but no row or key.
	Template Record
}

// VersionStart says where and when a table's definition took effect.
type VersionStart struct {
	// The rows of earlier versions lie before Pos in File, in the log of the server that ran the DDL.
	File string
	Pos  int64
	// Order is that place as a source.order. It is "" if the source has recorded no epoch for it.
	Order string
	// A row whose time is before Earliest has an earlier version, and a row from Latest on does not.
	// Unlike File and Pos, this still holds after a failover. Both are zero if unknown.
	Earliest, Latest time.Time
	// Ran is when the server ran the DDL, and Recorded when the connector read it. Each is zero if unknown.
	Ran, Recorded time.Time
}

// Column is a column of a [TableVersion]. Its Field is the one in change events.
type Column struct {
	Field
	// ID identifies the column within its [Table], through renames and changes of type.
	ID int
	// SQLName is the column's name on the server, which a setting may have adjusted for Field.
	SQLName string
	SQLType SQLType
	Comment string
	// NotNull means that the server allows no NULL, whatever the field does.
	NotNull bool
	// CompactJSON marks a JSON column whose text from the log differs from a SELECT's, in its spaces and in some numbers and times.
	CompactJSON bool
	// Masked means that a setting masks or truncates the values.
	Masked bool
	// NullIsZeroDate marks a NOT NULL column of dates, whose field is null for the date 0000-00-00.
	NullIsZeroDate bool
	// BytesAs says how a column of bytes is written, if its field is a string.
	BytesAs BytesEncoding
	// Backfill is the value that the server gives existing rows when it adds the column.
	Backfill Value
	// BackfillUnknown means that the definition does not tell that value, as with DEFAULT NOW(). Backfill is then null, or the likely value.
	BackfillUnknown bool
}

// Nullable reports whether the column's field can be null.
func (c *Column) Nullable() bool { return c.Schema.Optional || c.NullIsZeroDate }

// SQLType is a column's type on the server.
type SQLType struct {
	// Name is in lower case and has no length, such as "decimal" or "varchar".
	Name     string
	Unsigned bool
	// Precision and Scale count the digits of a DECIMAL or a BIGINT UNSIGNED. They are 0 for other types.
	Precision, Scale int
	// Length is the declared size of a CHAR, VARCHAR, BINARY, VARBINARY or BIT, or a time's digits after the point. Otherwise it is 0.
	Length int
}

// BytesEncoding is a way to write bytes as text.
type BytesEncoding uint8

// The values of [Column.BytesAs].
const (
	BytesAsBase64 BytesEncoding = iota
	BytesAsBase64URL
	BytesAsHex
)

// RowReader reads the rows that a table has now.
type RowReader interface {
	// Estimate returns the server's own estimate of the number of rows.
	Estimate(ctx context.Context) (int64, error)
	// Scan visits each row in a range. A row is valid only until visit returns.
	Scan(ctx context.Context, within ColumnRange, visit func(*TableRow) error) error
}

// ColumnRange selects the rows whose value in one column is at least From and less than Before. The zero range has all rows.
//
// Numbers, dates and times compare by value, and a TIMESTAMP is in UTC. Text compares by its bytes in UTF-8, whatever
// its collation, so that a reader of the delivered rows can select the same ones. NULL is less than any value.
type ColumnRange struct {
	// Column is a [Column.SQLName].
	Column string
	// From and Before are values as the server prints them, or the bytes of a binary value. An empty one is no limit.
	From, Before string
}

// TableRow is a row as the connector would send it.
type TableRow struct {
	// Record is an insert of the row. Its values are in Arena.
	Record Record
	Arena  *Arena
	// Values has one value for each of the version's columns.
	Values []Value
	// AlteredBy names, for each column, the setting that made its value differ from the server's, or is "".
	AlteredBy []string
}
