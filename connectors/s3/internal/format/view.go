package format

import (
	"errors"
	"fmt"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/valuetext"
)

// View is the part of each record that goes to one kind of object: the value,
// the key or the headers. It is for one goroutine at a time.
type View struct {
	Format
	infix string
	// OneSchema is true if a change of schema must start another object.
	OneSchema bool
	// Of returns that part of a record. Any struct that it makes comes from arena.
	Of func(arena *connect.Arena, r *connect.Record) (*connect.Schema, connect.Value, error)
}

// Extension ends the names of the view's objects, such as .keys.json.
func (v *View) Extension() string { return v.infix + v.Format.Extension() }

// NewViews returns the views of one task. That of the values comes first.
func (c *Config) NewViews() []View {
	views := []View{{Format: c.newFormat(c.values), OneSchema: true, Of: valueOf}}
	if c.storeKeys {
		keys := View{Format: c.newFormat(c.keys), infix: ".keys", OneSchema: c.keys == avroKind || c.keys == parquetKind, Of: keyOf}
		if c.keys == parquetKind {
			keys.wrap("RecordKey", "key")
		}
		views = append(views, keys)
	}
	if c.storeHeaders {
		headers := View{Format: c.newFormat(c.headers), infix: ".headers", Of: newHeaderList().of}
		if c.headers != avroKind {
			headers.wrap("RecordHeaders", "headers")
		}
		views = append(views, headers)
	}
	return views
}

// wrap makes the view give a struct, whose only field is what it gave before.
func (v *View) wrap(name, field string) {
	var wrappers connect.PlanCache[*connect.Schema, *connect.Schema]
	wrapper := func(inner *connect.Schema) (*connect.Schema, error) {
		if inner == nil {
			return nil, errNoSchema
		}
		return &connect.Schema{Type: connect.TypeStruct, Name: name, Fields: []connect.Field{{Name: field, Schema: inner}}}, nil
	}
	bare := v.Of
	v.Of = func(arena *connect.Arena, r *connect.Record) (*connect.Schema, connect.Value, error) {
		schema, value, err := bare(arena, r)
		if err == nil {
			schema, err = wrappers.Get(schema, wrapper)
		}
		if err != nil {
			return nil, value, err
		}
		wrapped := arena.Struct(schema)
		wrapped.Values[0] = value
		return schema, wrapped.Value(), nil
	}
}

func valueOf(_ *connect.Arena, r *connect.Record) (*connect.Schema, connect.Value, error) {
	return r.ValueSchema, r.Value, nil
}

func keyOf(_ *connect.Arena, r *connect.Record) (*connect.Schema, connect.Value, error) {
	if r.Key.IsNull() {
		return nil, r.Key, errors.New("the record has no key; set store.kafka.keys=false, " +
			"or skip such records with errors.tolerance=all")
	}
	return r.KeySchema, r.Key, nil
}

// headerList presents headers as an array of {key, value}, both of them text.
type headerList struct {
	schema *connect.Schema
	text   []byte
}

func newHeaderList() *headerList {
	text := &connect.Schema{Type: connect.TypeString}
	entry := &connect.Schema{Type: connect.TypeStruct, Fields: []connect.Field{
		{Name: "key", Schema: text}, {Name: "value", Schema: text},
	}}
	return &headerList{schema: &connect.Schema{Type: connect.TypeArray, Values: entry}}
}

func (l *headerList) of(arena *connect.Arena, r *connect.Record) (*connect.Schema, connect.Value, error) {
	const remedy = "set store.kafka.headers=false, or skip such records with errors.tolerance=all"
	if len(r.Headers) == 0 {
		return nil, connect.Value{}, errors.New("the record has no headers; " + remedy)
	}
	entries := arena.Values(len(r.Headers))
	for i, header := range r.Headers {
		if header.Value.IsNull() {
			return nil, connect.Value{}, fmt.Errorf("the header %q has a null value; %s", header.Key, remedy)
		}
		text := valuetext.AppendHeader(l.text[:0], header.Schema, header.Value)
		entry := arena.Struct(l.schema.Values)
		entry.Values[0], entry.Values[1] = connect.String(header.Key), arena.String(text)
		entries[i] = entry.Value()
		l.text = text
	}
	return l.schema, connect.Array(entries), nil
}
