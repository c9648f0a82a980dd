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

var errNoRows = errors.New("its files do not hold one flat JSON object for each row; the sink needs JsonFormat, and the source " +
	"the transform io.debezium.transforms.ExtractNewRecordState, or one of your own that implements connect.FieldMover")

// landedExample is an example event as it would land.
type landedExample struct {
	Delivery
	// members are those of its line, in order. There are none if the line is no JSON object.
	members []member
	zone    *javatime.Zone
}

type member struct {
	name   string
	value  json.RawMessage
	origin origin
}

// member returns the zero member if the line has none of that name.
func (e *landedExample) member(name string) member {
	if i := slices.IndexFunc(e.members, func(m member) bool { return m.name == name }); i >= 0 {
		return e.members[i]
	}
	return member{}
}

// landExample delivers an insert or a delete of one version.
func landExample(route Route, v *connect.TableVersion, operation string) (*landedExample, error) {
	var arena connect.Arena
	fields := newLineage(v, debezium.RowFieldOf(operation))
	delivery, err := route.Deliver(&arena, exampleEvent(&arena, v, operation), fields.follow)
	if errors.Is(err, connect.ErrUint64) {
		// The converters cannot write some column's default. The source still runs, for as long as no row holds that value.
		fields = newLineage(v, debezium.RowFieldOf(operation))
		delivery, err = route.Deliver(&arena, exampleEvent(&arena, withWrappedBackfills(v), operation), fields.follow)
	}
	if err != nil {
		return nil, err
	}
	return &landedExample{Delivery: delivery, members: splitLine(delivery.Line, fields.origins()), zone: fields.zone}, nil
}

// splitLine keeps the order of the members, which a [Row] does not.
func splitLine(line []byte, origins map[string]origin) (members []member) {
	decoder := json.NewDecoder(bytes.NewReader(line))
	if opening, _ := decoder.Token(); opening != json.Delim('{') {
		return nil
	}
	for decoder.More() {
		token, _ := decoder.Token()
		name, _ := token.(string)
		m := member{name: name, origin: origins[name]}
		if err := decoder.Decode(&m.value); err != nil {
			return nil
		}
		members = append(members, m)
	}
	return members
}

// version describes the rows of the definition that the example was made from.
func (e *landedExample) version(definition *connect.TableVersion) (*Version, error) {
	schemas := map[string]*connect.Schema{}
	if e.Schema != nil {
		for _, f := range e.Schema.Fields {
			schemas[f.Name] = f.Schema
		}
	}
	fields := make([]*Field, len(e.members))
	landed := map[*connect.Column]bool{}
	for i, m := range e.members {
		f := &Field{Name: m.name, ID: FieldID{added: m.name}, Quoted: m.value[0] == '"'}
		if c := m.origin.column; c != nil && !landed[c] { // A second copy of a column counts as an added field.
			landed[c] = true
			f.ID, f.Column = FieldID{isColumn: true, column: c.ID}, c
			f.IsKey = slices.Contains(definition.Key, c.Name)
			f.Zone = e.zone
			if !c.Backfill.IsNull() {
				f.Backfill = m.value
			}
		}
		f.Encoding = encodingOf(m.value, schemas[m.name], f.Column)
		fields[i] = f
	}
	if len(landed) == 0 && len(definition.Columns) > 0 {
		return nil, errNoRows
	}
	return newVersion(definition, fields), nil
}
