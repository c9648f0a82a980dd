package table

import (
	"cmp"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/debezium"
)

// MetadataFields names the landed fields that say where a row comes from. The name is "" for one that does not land.
type MetadataFields struct {
	// Server, Database and Table hold the parts of a [ShardID].
	Server, Database, Table string
	// Order holds source.order, which ranks the changes of a key.
	Order string
	// File, Pos and Row hold the change's place in the binlog, and Time its time there in epoch milliseconds.
	File, Pos, Row, Time string
	Delete               DeleteMarker
}

// DeleteMarker is the field that tells a delete from a row that exists.
type DeleteMarker struct {
	Field string
	// Deleted is the field's text in a delete, and Live a text that it has in a row that exists.
	Deleted, Live string
}

// deleteTexts are the markers that __deleted and __op give, in order of preference.
var deleteTexts = []DeleteMarker{{Deleted: "true", Live: "false"}, {Deleted: debezium.OpDelete, Live: debezium.OpRead}}

// HasPosition reports whether rows say where in the binlog they were.
func (m *MetadataFields) HasPosition() bool { return m.File != "" && m.Pos != "" }

// Ranking returns the fields that order the changes of a key, the most significant first.
func (m *MetadataFields) Ranking() []string {
	return slices.DeleteFunc([]string{m.Order, m.File, m.Pos, m.Row}, func(name string) bool { return name == "" })
}

// ShardField is a landed field that names a row's shard, and its value in one shard.
type ShardField struct{ Name, Value string }

// ShardFields returns the fields that name a row's shard, with their values for id.
func (m *MetadataFields) ShardFields(id ShardID) []ShardField {
	fields := []ShardField{{m.Server, id.Server}, {m.Database, id.Database}, {m.Table, id.Table}}
	return slices.DeleteFunc(fields, func(f ShardField) bool { return f.Name == "" })
}

// NamesShard reports whether a field holds a part of the shard's name.
func (m *MetadataFields) NamesShard(field string) bool {
	return field == m.Server || field == m.Database || field == m.Table
}

// LandedID returns id without the parts that rows do not hold.
func (m *MetadataFields) LandedID(id ShardID) ShardID {
	if m.Server == "" {
		id.Server = ""
	}
	if m.Database == "" {
		id.Database = ""
	}
	if m.Table == "" {
		id.Table = ""
	}
	return id
}

// ShardOf returns the [MetadataFields.LandedID] of a row's shard.
func (m *MetadataFields) ShardOf(r Row) ShardID {
	return ShardID{r.Text(m.Server), r.Text(m.Database), r.Text(m.Table)}
}

// IsDelete reports whether a row stands for a delete.
func (m *MetadataFields) IsDelete(r Row) bool { return r.Text(m.Delete.Field) == m.Delete.Deleted }

// Precedes reports whether a row was written before a version took effect.
// The row's time decides where it can, since a time still holds after a failover and a binlog position does not.
func (m *MetadataFields) Precedes(r Row, start connect.VersionStart) bool {
	if m.Time != "" && !start.Earliest.IsZero() {
		switch at := r.Int(m.Time); {
		case at < start.Earliest.UnixMilli():
			return true
		case at >= start.Latest.UnixMilli():
			return false
		}
	}
	if !m.HasPosition() {
		return false
	}
	file := r.Text(m.File) // Its length comes first, since binlog.1000000 follows binlog.999999.
	return cmp.Or(cmp.Compare(len(file), len(start.File)), cmp.Compare(file, start.File), cmp.Compare(r.Int(m.Pos), start.Pos)) < 0
}

// findMetadata looks up where the source block and the operation land, in an insert and a delete of one version.
func findMetadata(v *Version, insert, deletion *landedExample) (m MetadataFields) {
	sourceBlock := v.Template.Value.Struct().Get(debezium.FieldSource).Struct()
	landed := func(sourceField string) string {
		for _, member := range insert.members {
			// A transform such as MaskField may have left the field in place, but changed what it says.
			if member.origin.sourceField == sourceField && holds(member.value, sourceBlock.Get(sourceField)) {
				return member.name
			}
		}
		return ""
	}
	return MetadataFields{
		Server: landed(debezium.SourceName), Database: landed(debezium.SourceDatabase), Table: landed(debezium.SourceTable),
		Order: landed(debezium.SourceOrder), Time: landed(debezium.FieldMillis),
		File: landed(debezium.SourceFile), Pos: landed(debezium.SourcePos), Row: landed(debezium.SourceRow),
		Delete: findDeleteMarker(v, insert, deletion),
	}
}

func findDeleteMarker(v *Version, insert, deletion *landedExample) DeleteMarker {
	// A delete that has its key in other fields than an insert would never outrank the row that it removes.
	for _, f := range v.Fields {
		if f.IsKey && deletion.member(f.Name).origin.column != f.Column {
			return DeleteMarker{}
		}
	}
	for _, marker := range deleteTexts {
		for _, member := range deletion.members {
			if member.origin.isOperation && TextOf(member.value) == marker.Deleted && !insert.hasMarker(member.name, marker.Deleted) {
				marker.Field = member.name
				return marker
			}
		}
	}
	return DeleteMarker{}
}

// hasMarker passes over a column of that name.
func (e *landedExample) hasMarker(name, text string) bool {
	return slices.ContainsFunc(e.members, func(m member) bool { return m.name == name && !m.isColumn() && TextOf(m.value) == text })
}
