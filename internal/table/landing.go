package table

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/debezium"
	"github.com/millrace-cdc/millrace/internal/java/javatime"
)

// ErrNoRows is the reason for a directory that is no table of rows, such as an outbox's messages.
var ErrNoRows = errors.New("its files hold neither rows nor Debezium's envelopes; if a transform of your own moves the columns, " +
	"have it implement connect.FieldMover")

// landedExample is an example event as it would land.
type landedExample struct {
	Delivery
	// shape has the member that holds the row in After, even for a delete.
	shape Shape
	// members are those of its row, in order. There are none if the line is no JSON object.
	members []member
	zone    *javatime.Zone
}

type member struct {
	name  string
	value json.RawMessage
	// schema is nil if it is not known.
	schema *connect.Schema
	origin origin
}

func (m member) isColumn() bool { return m.origin.column != nil }

func (m member) isOfChange() bool { return m.origin.isOperation || m.origin.sourceField != "" }

// member returns the zero member if the row has none of that name.
func (e *landedExample) member(name string) member {
	if i := slices.IndexFunc(e.members, func(m member) bool { return m.name == name }); i >= 0 {
		return e.members[i]
	}
	return member{}
}

// landExample delivers an event of one version, with an example in each column.
func landExample(route Route, v *connect.TableVersion, operation string) (*landedExample, error) {
	return landEvent(route, v, operation, exampleOf)
}

func landEvent(route Route, v *connect.TableVersion, operation string, valueOf columnValue) (*landedExample, error) {
	var arena connect.Arena
	fields := newLineage(v, debezium.RowFieldOf(operation))
	delivery, err := route.Deliver(&arena, exampleEvent(&arena, v, operation, valueOf), fields.follow)
	if err != nil {
		return nil, err
	}
	e := &landedExample{Delivery: delivery, zone: fields.zone}
	e.findRow(fields, operation)
	return e, nil
}

// landBackfills returns each column's Backfill as it lands, by the name of its field.
func landBackfills(route Route, v *connect.TableVersion) (map[string]json.RawMessage, error) {
	if !slices.ContainsFunc(v.Columns, func(c connect.Column) bool { return !c.Backfill.IsNull() }) {
		return nil, nil
	}
	e, err := landEvent(route, v, debezium.OpCreate, backfillOf)
	if errors.Is(err, connect.ErrUint64) {
		// The converters cannot write some column's default. The source still runs, for as long as no row holds that value.
		e, err = landEvent(route, v, debezium.OpCreate, wrappedBackfillOf)
	}
	if err != nil {
		return nil, err
	}
	backfills := map[string]json.RawMessage{}
	for _, m := range e.members {
		if m.isColumn() && !m.origin.column.Backfill.IsNull() {
			backfills[m.name] = m.value
		}
	}
	return backfills, nil
}

// splitObject keeps the order of the members, which a [Row] does not. It returns nil for any other value than an object.
func splitObject(object []byte, schema *connect.Schema, origins map[string]origin) (members []member) {
	decoder := json.NewDecoder(bytes.NewReader(object))
	opening, _ := decoder.Token()
	if opening != json.Delim('{') {
		return nil
	}
	schemas := fieldSchemas(schema)
	for decoder.More() {
		token, _ := decoder.Token()
		name, _ := token.(string)
		m := member{name: name, schema: schemas[name], origin: origins[name]}
		if err := decoder.Decode(&m.value); err != nil {
			return nil
		}
		members = append(members, m)
	}
	return members
}

// version describes the rows of the definition that the example was made from.
func (e *landedExample) version(definition *connect.TableVersion, backfills map[string]json.RawMessage) (*Version, error) {
	fields := make([]*Field, len(e.members))
	landed := map[*connect.Column]bool{}
	for i, m := range e.members {
		rowName := e.rowName(m)
		f := &Field{Name: m.name, RowName: rowName, ID: FieldID{added: rowName}, Schema: m.schema, Quoted: m.value[0] == '"'}
		f.OfChange = m.isOfChange()
		if c := m.origin.column; c != nil && !landed[c] { // A second copy of a column counts as an added field.
			landed[c] = true
			f.ID, f.Column = FieldID{isColumn: true, column: c.ID}, c
			f.IsKey = slices.Contains(definition.Key, c.Name)
			f.Zone, f.Backfill = e.zone, backfills[m.name]
		}
		f.Encoding = encodingOf(m.value, m.schema, f.Column)
		f.learnType(m.value)
		fields[i] = f
	}
	if len(landed) == 0 && len(definition.Columns) > 0 {
		return nil, ErrNoRows
	}
	return newVersion(definition, fields), nil
}
