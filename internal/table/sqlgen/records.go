package sqlgen

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/millrace-cdc/millrace/internal/table"
)

// landedRows is a query that has each field of each landed row as text, whatever the files' format and shape.
// It is [table.Table.ParseRows] in SQL.
type landedRows struct {
	g     *Generator
	steps *steps
	// texts has the name in the query of each field's text, and partitions those of the directory's levels.
	texts      map[*fileField]string
	partitions []string
}

func newLandedRows(g *Generator) *landedRows {
	r := &landedRows{g: g, steps: newSteps(), texts: map[*fileField]string{}}
	if g.files.format == table.JSON {
		r.readLines()
	} else {
		r.readColumns()
	}
	return r
}

// start selects the partitions and some values from the files, and returns the values' names.
func (r *landedRows) start(from string, partitionName func(partitionColumn) string, values ...string) []string {
	count := len(values)
	for _, p := range r.g.files.location.partitions {
		values = append(values, r.g.sql.quote(partitionName(p)))
	}
	names := r.steps.start(from, values...)
	r.partitions = names[count:]
	return names[:count]
}

func (r *landedRows) readLines() {
	sql, shape, s := r.g.sql, r.g.table.Shape, r.steps
	row := r.start(sql.fromLines(r.g.tableName("lines"), r.g.files.location), partitionColumn.nameInLines, r.exactLine())[0]
	if shape.Wrapped || shape.IsEnvelope() {
		// The text is cut, which is cheaper than parsing the schema. The payload is the wrapper's last member.
		row = s.let(sql.replaceAll(row, `(?s)^[{]"schema":.*?,"payload":(.*)[}]\s*$`, "$1"))
	}
	if shape.IsEnvelope() {
		members := sql.addMembers(s, row, []string{shape.Operation, cmp.Or(shape.Before, shape.After), shape.After, cmp.Or(shape.Source, shape.After)})
		row = s.let(ifElse(r.chooseSide(members[0]), members[1], members[2]))
		r.addMembers(members[3], func(f *fileField) []string {
			if member := sourceMember(f.name); f.isMetadata && member != "" {
				return []string{member}
			}
			return nil
		})
	} else {
		s.extend("WHERE " + row + " LIKE '{%'") // A tombstone is no row.
	}
	r.addMembers(row, func(f *fileField) []string {
		if f.isMetadata {
			return nil
		}
		return f.spellings
	})
}

// exactLine puts the numbers that a double would round in quotation marks. The pattern cannot match inside
// a string, where each quotation mark follows a backslash.
func (r *landedRows) exactLine() string {
	var names []string
	for _, f := range r.g.files.fields {
		for _, spelling := range f.spellings {
			if f.hasLongFractions {
				names = append(names, regexp.QuoteMeta(jsonString(spelling)))
			}
		}
	}
	if len(names) == 0 {
		return lineColumn
	}
	return r.g.sql.replaceAll(lineColumn, `([{,](?:`+strings.Join(names, "|")+`):)(-?[0-9][-+.0-9eE]*)`, `$1"$2"`)
}

func jsonString(text string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // Any string can be encoded.
	return strings.TrimSpace(out.String())
}

// addMembers reads each field from the members of a JSON object that membersOf names for it.
func (r *landedRows) addMembers(object string, membersOf func(*fileField) []string) {
	var names []string
	for _, f := range r.g.files.fields {
		names = append(names, membersOf(f)...)
	}
	if len(names) == 0 {
		return
	}
	values := r.g.sql.addMembers(r.steps, object, names)
	for _, f := range r.g.files.fields {
		if count := len(membersOf(f)); count > 0 {
			r.texts[f], values = r.steps.let(coalesce(values[:count]...)), values[count:]
		}
	}
}

// chooseSide keeps the envelopes that hold a row, and returns the condition under which that row is the one before the change.
func (r *landedRows) chooseSide(operation string) (isRemoval string) {
	if r.g.table.CountsRows() {
		isRemoval = r.g.sql.addBoth(r.steps)
		r.steps.extend(fmt.Sprintf("WHERE %[1]s = 'u' OR %[1]s = 'd' AND %[2]s OR %[1]s IN ('c', 'r') AND NOT %[2]s", operation, isRemoval))
	} else {
		isRemoval = operation + " = 'd'"
		r.steps.extend("WHERE " + operation + " IN ('c', 'r', 'u', 'd')")
	}
	r.texts[r.g.files.field(table.OperationField)] = operation
	r.texts[r.g.files.field(table.DeletedField)] = r.steps.let(ifElse(isRemoval, "'true'", "'false'"))
	return isRemoval
}

func (r *landedRows) readColumns() {
	sql, shape, files := r.g.sql, r.g.table.Shape, r.g.files
	var values []string
	// at has each field's place in values. An envelope's row has its value before the change there, and the one after it next.
	at := map[*fileField]int{}
	if shape.IsEnvelope() {
		values = append(values, sql.quote(shape.Operation))
	}
	for _, f := range files.fields {
		member := func(parent, name string) string { return r.textOf(sql.quote(parent)+"."+sql.quote(name), f.stored) }
		switch place := len(values); {
		case !shape.IsEnvelope():
			at[f], values = place, append(values, r.textOf(sql.quote(f.name), f.stored))
		case !f.isMetadata:
			at[f], values = place, append(values, member(cmp.Or(shape.Before, shape.After), f.spellings[0]), member(shape.After, f.spellings[0]))
		case sourceMember(f.name) != "":
			at[f], values = place, append(values, member(shape.Source, sourceMember(f.name)))
		}
	}
	names := r.start(sql.fromColumns(r.g.tableName("files"), files), partitionColumn.nameInFiles, values...)
	isRemoval := ""
	if shape.IsEnvelope() {
		isRemoval = r.chooseSide(names[0])
	}
	for _, f := range files.fields {
		place, isRead := at[f]
		if isRead && shape.IsEnvelope() && !f.isMetadata {
			r.texts[f] = r.steps.let(ifElse(isRemoval, names[place], names[place+1]))
		} else if isRead {
			r.texts[f] = names[place]
		}
	}
}

// textOf returns a value of a Parquet or Avro file as JSON would have it, except that plain bytes are in hex.
func (r *landedRows) textOf(value string, t *fileType) string {
	sql := r.g.sql
	if t.kind != fileStruct {
		return sql.scalarText(value, t)
	}
	var names, texts []string
	for _, m := range t.members {
		member := value + "." + sql.quote(m.name)
		text := sql.scalarText(member, m.fileType)
		switch m.fileType.kind {
		case fileBytes:
			text = concat(sql.literal(`"`), sql.replaceAll("base64("+member+")", `\s`, ""), sql.literal(`"`))
		case fileString:
			text = concat(sql.literal(`"`), text, sql.literal(`"`))
		}
		names, texts = append(names, m.name), append(texts, text)
	}
	return objectText(sql, names, texts)
}

// objectText returns a JSON object of the members that are not NULL, or NULL if all are.
func objectText(sql Dialect, names, texts []string) string {
	members := make([]string, len(names))
	for i, name := range names {
		members[i] = concat(sql.literal(jsonString(name)+":"), texts[i])
	}
	return onlyIf(coalesce(texts...)+" IS NOT NULL", concat("'{'", "concat_ws(',', "+strings.Join(members, ", ")+")", "'}'"))
}
