package sqlgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/table"
)

// columnReader writes the expression that reads one column from any row of the files, whichever shard and version wrote it.
type columnReader struct {
	g      *Generator
	column *table.Column
	// mayWrapToday means that the column is a BIGINT UNSIGNED in some shard.
	mayWrapToday bool
}

func newColumnReader(g *Generator, c *table.Column) *columnReader {
	return &columnReader{g, c, slices.ContainsFunc(g.table.Shards, func(s *table.Shard) bool { return c.CurrentField(s).MayWrap() })}
}

// versionValue is the expression that reads the column from the rows of one version of one shard.
type versionValue struct {
	version *table.Version
	value   string
	// field is nil if the version lacks the column, and then value is its backfill.
	field *table.Field
}

// value returns the simplest expression that is right for every row.
func (r *columnReader) value() (string, error) {
	shards := r.g.table.Shards
	byShard := make([][]versionValue, len(shards))
	for i, s := range shards {
		byShard[i] = r.versionValues(s)
	}
	if value, ok := r.byFieldName(slices.Concat(byShard...)); ok {
		return value, nil
	}
	if err := r.g.table.CheckShards(); err != nil {
		return "", fmt.Errorf("its shards differ in the column %s, and %w", r.column.Name, err)
	}
	values := make([]string, len(shards))
	for i, versions := range byShard {
		var err error
		if values[i], err = r.shardValue(versions); err != nil {
			return "", err
		}
	}
	return r.g.caseByShard(shards, values), nil
}

func (r *columnReader) shardValue(versions []versionValue) (string, error) {
	if value, ok := r.byFieldName(versions); ok {
		return value, nil
	}
	if r.g.table.Metadata.HasPosition() {
		return r.byPosition(versions), nil
	}
	if fields, ok := fieldValues(versions); ok {
		r.g.note("rows from before %s was added show NULL for its default; add file and pos to add.fields", r.column.Name)
		return r.firstOf(fields), nil
	}
	return "", fmt.Errorf("a name of the column %s has meant two things, and the rows do not say when they were written; "+
		"add file, pos and source.ts_ms to add.fields, and take a new snapshot", r.column.Name)
}

func (r *columnReader) versionValues(s *table.Shard) []versionValue {
	values, backfill := make([]versionValue, len(s.Versions)), r.g.backfill(r.column, s)
	for i, v := range s.Versions {
		f := r.column.FieldIn(s, v)
		if f == nil || r.g.files.field(f.Name) == nil {
			values[i] = versionValue{version: v, value: backfill}
			continue
		}
		stored := r.g.files.field(f.Name)
		name := r.g.sql.quote(stored.name)
		if r.needsUnwrap(s, f, stored.storedType) {
			values[i] = versionValue{v, r.g.unwrap(name, stored.storedType, r.column.Encoding), f}
		} else {
			values[i] = versionValue{v, r.g.convert(name, stored.storedType, f.Encoding, r.column.Encoding), f}
		}
	}
	return values
}

// needsUnwrap decides for the rows of one version. Where it can, it decides alike for all versions of a shard,
// since only a row's position tells them apart.
func (r *columnReader) needsUnwrap(s *table.Shard, f *table.Field, stored storedType) bool {
	neverNegative := f.Column != nil && f.Column.SQLType.Unsigned && !f.MayWrap()
	switch {
	case stored.Kind == table.Text && f.Kind != table.Decimal:
		return false
	case neverNegative:
		return r.mayWrapToday
	case !r.g.table.Metadata.HasPosition():
		// An ALTER leaves no value that the new type lacks, so today's type is right for each latest row.
		return r.column.CurrentField(s).MayWrap()
	}
	return f.MayWrap()
}

// byFieldName takes the first of the column's fields that is not NULL, and else the backfill.
// That is right only if the names of a row's fields tell which version wrote it.
func (r *columnReader) byFieldName(versions []versionValue) (value string, ok bool) {
	values, ok := fieldValues(versions)
	if !ok {
		return "", false
	}
	var backfills []string
	nullable := false
	for _, v := range versions {
		if v.field == nil {
			backfills = append(backfills, v.value)
		} else if v.field.Column == nil || v.field.Column.Nullable() {
			nullable = true
		}
	}
	backfills = slices.Compact(backfills)
	switch {
	case len(backfills) == 0, len(backfills) == 1 && backfills[0] == r.firstOf(nil):
		return r.firstOf(values), true
	case len(backfills) > 1 || nullable: // A real NULL would be taken for a missing field.
		return "", false
	}
	return r.firstOf(append(values, backfills[0])), true
}

// fieldValues returns the different expressions of the versions that have the column, the newest first.
// It fails if one's field name means something else in another version.
func fieldValues(versions []versionValue) (values []string, ok bool) {
	for _, v := range slices.Backward(versions) {
		if v.field == nil || slices.Contains(values, v.value) {
			continue
		}
		if slices.ContainsFunc(versions, func(other versionValue) bool { return other.value != v.value && other.version.Has(v.field.Name) }) {
			return nil, false
		}
		values = append(values, v.value)
	}
	return values, true
}

// firstOf returns the first of values that is not NULL.
func (r *columnReader) firstOf(values []string) string {
	if len(values) == 0 {
		return r.g.cast("NULL", r.column.Encoding)
	}
	return coalesce(values)
}

// byPosition chooses among the versions of one shard by when a row was written.
func (r *columnReader) byPosition(versions []versionValue) string {
	var cases strings.Builder
	for i, next := range versions[1:] {
		if earlier := versions[i].value; earlier != next.value {
			fmt.Fprintf(&cases, "\n      WHEN %s THEN %s", r.precedes(next.version.Start), earlier)
		}
	}
	return "CASE" + cases.String() + "\n      ELSE " + versions[len(versions)-1].value + " END"
}

// precedes is [table.MetadataFields.Precedes] in SQL.
func (r *columnReader) precedes(start connect.VersionStart) string {
	sql, metadata := r.g.sql, &r.g.table.Metadata
	byPosition := fmt.Sprintf("(length(%[1]s) < %[2]d OR length(%[1]s) = %[2]d AND %[1]s < %[3]s OR %[1]s = %[3]s AND %[4]s < %[5]d)",
		sql.quote(metadata.File), len([]rune(start.File)), sql.literal(start.File), sql.quote(metadata.Pos), start.Pos)
	if metadata.Time == "" || start.Earliest.IsZero() {
		r.g.note("a failover would mix up the old and new columns of one name; add source.ts_ms to add.fields")
		return byPosition
	}
	return fmt.Sprintf("%[1]s < %[2]d OR %[1]s < %[3]d AND %[4]s", sql.quote(metadata.Time), start.Earliest.UnixMilli(), start.Latest.UnixMilli(), byPosition)
}
