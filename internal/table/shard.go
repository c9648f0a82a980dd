package table

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/java/javatime"
)

// Shard is one MySQL table that lands in a [Table].
type Shard struct {
	ID     ShardID
	Source *Source
	// Topic is the shard's topic in Kafka.
	Topic string
	// Dropped means that no MySQL table has this name today.
	Dropped bool
	Comment string
	// Versions are the shard's definitions, oldest first. There is at least one.
	Versions []*Version
	// Rows reads the rows that MySQL has now.
	Rows connect.RowReader
	// Floor is the place below which the landed rows are dead. It is zero unless the source has recorded one.
	Floor connect.Floor
}

// Current returns the newest version.
func (s *Shard) Current() *Version { return s.Versions[len(s.Versions)-1] }

// ShardID names a MySQL table. Server is its source's topic prefix.
type ShardID struct{ Server, Database, Table string }

// QualifiedName returns the name on the server, such as shop.orders.
func (id ShardID) QualifiedName() string { return id.Database + "." + id.Table }

func (id ShardID) String() string { return id.Server + " " + id.QualifiedName() }

// Version is one definition of a shard, with the fields that its rows have when they land.
type Version struct {
	*connect.TableVersion
	Fields []*Field

	byID       map[FieldID]*Field
	lowerNames map[string]bool
}

func newVersion(definition *connect.TableVersion, fields []*Field) *Version {
	v := &Version{TableVersion: definition, Fields: fields, byID: map[FieldID]*Field{}, lowerNames: map[string]bool{}}
	for _, f := range fields {
		v.byID[f.ID] = f
		v.lowerNames[strings.ToLower(f.RowName)] = true
	}
	return v
}

// Has reports whether the rows have a field with this [Field.RowName]. It ignores letter case, as SQL engines do.
func (v *Version) Has(name string) bool { return v.lowerNames[strings.ToLower(name)] }

// Field is one member of a landed row.
type Field struct {
	Name string
	// RowName is its name in a [Row] and in the views. That is Name, unless a field which the pipeline adds has that name.
	RowName string
	ID      FieldID
	Encoding
	// Type is the type that the column has in this version.
	Type Type
	// Schema is the one that the field lands with. It may be nil.
	Schema *connect.Schema
	// CountUnit is the unit of a date or a time that has landed as an integer. It is 0 if that is not known.
	CountUnit time.Duration
	// Layout is nil unless a transform writes dates in a format of the user's choice.
	Layout *TimeLayout
	// Quoted means that the values are JSON strings.
	Quoted bool
	// Column is the MySQL column that the field holds. It is nil for a field that a transform adds.
	Column *connect.Column
	IsKey  bool
	// OfChange marks a field that describes the change and not the row: the operation, or a field of the source block.
	OfChange bool
	// Backfill is the column's Backfill as it lands, or nil.
	Backfill json.RawMessage
	// Zone is the time zone of a TIMESTAMP that lands as text without one, or nil.
	Zone *javatime.Zone
}

// FieldID is the same in all versions of a shard that have a column, whatever they call it.
// The zero FieldID matches no field.
type FieldID struct {
	isColumn bool
	column   int
	// added is the name of a field that a transform adds.
	added string
}
