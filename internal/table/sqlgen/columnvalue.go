package sqlgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/table"
)

// columnReader writes the expression that reads a column's text from any row, whichever shard and version wrote it.
type columnReader struct {
	g       *Generator
	convert *converter
	// textOf returns the name in the query of a field's text, or "" if it cannot be read.
	textOf func(field string) string
}

// versionValue is the expression that reads the column from the rows of one version of one shard.
type versionValue struct {
	version *table.Version
	value   string
	// field is nil if the version lacks the column, and then value is its backfill.
	field *table.Field
}

// value returns the simplest expression that is right for every row.
func (r *columnReader) value(c *table.Column) (string, error) {
	shards := r.g.table.Shards
	byShard := make([][]versionValue, len(shards))
	for i, s := range shards {
		byShard[i] = r.versionValues(c, s)
	}
	if value, ok := byFieldName(slices.Concat(byShard...)); ok {
		return value, nil
	}
	if err := r.g.table.CheckShards(); err != nil {
		return "", fmt.Errorf("its shards differ in the column %s, and %w", c.Name, err)
	}
	values := make([]string, len(shards))
	for i, versions := range byShard {
		value, err := r.shardValue(c, versions)
		if err != nil {
			return "", err
		}
		values[i] = value
	}
	return r.g.caseByShard(shards, values, r.textOf), nil
}

func (r *columnReader) shardValue(c *table.Column, versions []versionValue) (string, error) {
	if value, ok := byFieldName(versions); ok {
		return value, nil
	}
	if r.g.table.Metadata.HasPosition() {
		return r.byPosition(versions), nil
	}
	if fields, ok := fieldValues(versions); ok {
		r.g.note("rows from before %s was added show NULL for its default; add file and pos to add.fields", c.Name)
		return firstOf(fields), nil
	}
	return "", fmt.Errorf("a name of the column %s has meant two things, and the rows do not say when they were written; "+
		"add file, pos and source.ts_ms to add.fields, and take a new snapshot", c.Name)
}

func (r *columnReader) versionValues(c *table.Column, s *table.Shard) []versionValue {
	values, backfill, current := make([]versionValue, len(s.Versions)), r.g.backfill(c, s), c.CurrentField(s)
	for i, v := range s.Versions {
		f := c.FieldIn(s, v)
		if f == nil || r.textOf(f.RowName) == "" {
			values[i] = versionValue{version: v, value: backfill}
			continue
		}
		readAs := f
		// Only a position tells versions apart. Without one, today's type is right for each latest row
		// that lands plainly, since an ALTER leaves no value that the new type lacks.
		if !r.g.table.Metadata.HasPosition() && f.Form == table.Plain && current.Form == table.Plain {
			readAs = current
		}
		values[i] = versionValue{v, r.convert.let(r.convert.mysqlText(r.textOf(f.RowName), readAs, c.Type)), f}
	}
	return values
}

// backfill returns MySQL's text of a column in a shard's rows from before the column was added.
func (g *Generator) backfill(c *table.Column, s *table.Shard) string {
	f := c.BackfillField(s)
	if f == nil || c.Type.Kind.IsNested() || table.IsNull(f.Backfill) {
		return nullText
	}
	to := c.Type
	if to.Kind == table.AsJSON { // Its canonical text is only for comparing.
		to.Kind = table.AsText
	}
	text, ok := f.Canonical(f.Backfill, to)
	if !ok {
		return unreadable
	}
	return g.sql.literal(text)
}

// byFieldName takes the first of the column's fields that is not NULL, and else the backfill.
// That is right only if the names of a row's fields tell which version wrote it.
func byFieldName(versions []versionValue) (value string, ok bool) {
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
	case len(backfills) == 0, len(backfills) == 1 && backfills[0] == nullText:
		return firstOf(values), true
	case len(backfills) > 1 || nullable: // A real NULL would be taken for a missing field.
		return "", false
	}
	return firstOf(append(values, backfills[0])), true
}

// fieldValues returns the different expressions of the versions that have the column, the newest first.
// It fails if one's field name means something else in another version.
func fieldValues(versions []versionValue) (values []string, ok bool) {
	for _, v := range slices.Backward(versions) {
		if v.field == nil || slices.Contains(values, v.value) {
			continue
		}
		if slices.ContainsFunc(versions, func(other versionValue) bool { return other.value != v.value && other.version.Has(v.field.RowName) }) {
			return nil, false
		}
		values = append(values, v.value)
	}
	return values, true
}

// firstOf returns the first of texts that is not NULL.
func firstOf(texts []string) string {
	if len(texts) == 0 {
		return nullText
	}
	return coalesce(texts...)
}

// byPosition chooses among the versions of one shard by when a row was written.
func (r *columnReader) byPosition(versions []versionValue) string {
	var cases strings.Builder
	for i, next := range versions[1:] {
		if earlier := versions[i].value; earlier != next.value {
			fmt.Fprintf(&cases, " WHEN %s THEN %s", r.precedes(next.version.Start), earlier)
		}
	}
	last := versions[len(versions)-1].value
	if cases.Len() == 0 {
		return last
	}
	return "CASE" + cases.String() + " ELSE " + last + " END"
}

// precedes is [table.MetadataFields.Precedes] in SQL.
func (r *columnReader) precedes(start connect.VersionStart) string {
	metadata := &r.g.table.Metadata
	number := func(field string) string {
		return r.convert.let(r.convert.typed(r.textOf(field), table.Type{Kind: table.AsBigInt}))
	}
	byPosition := isBefore(r.textOf(metadata.File), number(metadata.Pos), r.g.sql.literal(start.File), fmt.Sprint(start.Pos))
	if metadata.Time == "" || start.Earliest.IsZero() {
		r.g.note("a failover would mix up the old and new columns of one name; add source.ts_ms to add.fields")
		return r.convert.let(byPosition)
	}
	return r.convert.let(fmt.Sprintf("(%[1]s < %[2]d OR %[1]s < %[3]d AND %[4]s)",
		number(metadata.Time), start.Earliest.UnixMilli(), start.Latest.UnixMilli(), byPosition))
}
