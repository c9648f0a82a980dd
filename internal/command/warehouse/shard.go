package warehouse

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/inspect"
)

// shard is one MySQL table, as it lands.
type shard struct {
	source   *source
	conveyor *conveyor
	// identity is the server's prefix, the database and the table.
	identity [3]string
	// topic is the one in Kafka.
	topic    string
	dropped  bool
	versions []*version
}

func (s *shard) table() string   { return s.identity[1] + "." + s.identity[2] }
func (s *shard) String() string  { return s.identity[0] + " " + s.table() }
func (s *shard) today() *version { return s.versions[len(s.versions)-1] }

// version is the rows of one definition.
type version struct {
	*inspect.Version
	fields []*field
	byID   map[string]*field
	// names are the fields', in lower case.
	names map[string]bool
}

// addedField starts the id of a field that is no column.
const addedField = "added "

// field is one member of a landed row.
type field struct {
	name string
	// id is the same in all versions that have the column, whatever they call it.
	id string
	encoding
	quoted bool
	// column is nil for a field that a transform adds.
	column *inspect.Column
	// fill is the column's Fill as it lands, or nil.
	fill json.RawMessage
}

func (v *version) field(id string) *field { return v.byID[id] }

// has ignores letter case, as the engines do.
func (v *version) has(name string) bool { return v.names[strings.ToLower(name)] }

// first returns a column's field in the version that added it, or nil.
func (s *shard) first(id string) *field {
	for _, v := range s.versions {
		if f := v.field(id); f != nil {
			return f
		}
	}
	return nil
}

type member struct {
	name  string
	value json.RawMessage
}

var errNoRows = errors.New("its files do not hold one flat JSON object for each row; the sink needs JsonFormat, and the source " +
	"the transform io.debezium.transforms.ExtractNewRecordState")

// membersOf splits a line, and keeps its order.
func membersOf(line []byte) (members []member, _ error) {
	decoder := json.NewDecoder(bytes.NewReader(line))
	if opening, _ := decoder.Token(); opening != json.Delim('{') {
		return nil, errNoRows
	}
	for decoder.More() {
		token, _ := decoder.Token()
		name, _ := token.(string)
		m := member{name: name}
		if err := decoder.Decode(&m.value); err != nil {
			return nil, errNoRows
		}
		members = append(members, m)
	}
	return members, nil
}

func (s *shard) addVersion(definition *inspect.Version) error {
	a, err := s.conveyor.sample(definition, false, nil)
	if err != nil || a.line == nil {
		return err
	}
	members, err := membersOf(a.line)
	if err != nil {
		return err
	}
	v := newVersion(definition, members, a.schema)
	if len(definition.Columns) > 0 && !slices.ContainsFunc(v.fields, func(f *field) bool { return f.column != nil }) {
		return errNoRows
	}
	s.versions = append(s.versions, v)
	return nil
}

// newVersion goes by the members of a landed sample. schema may be nil.
func newVersion(definition *inspect.Version, members []member, schema *connect.Schema) *version {
	columns, schemas := map[string]*inspect.Column{}, map[string]*connect.Schema{}
	for i := range definition.Columns {
		columns[definition.Columns[i].Name] = &definition.Columns[i]
	}
	if schema != nil {
		for _, f := range schema.Fields {
			schemas[f.Name] = f.Schema
		}
	}
	v := &version{Version: definition, byID: map[string]*field{}, names: map[string]bool{}}
	for _, m := range members {
		f := &field{name: m.name, id: addedField + m.name, quoted: m.value[0] == '"', column: columns[m.name]}
		if f.column != nil {
			f.id = strconv.Itoa(f.column.ID)
			if !f.column.Fill.IsNull() {
				f.fill = m.value
			}
		}
		f.encoding = encodingOf(m.value, schemas[m.name], f.column)
		v.fields, v.byID[f.id], v.names[strings.ToLower(f.name)] = append(v.fields, f), f, true
	}
	return v
}
