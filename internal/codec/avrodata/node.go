package avrodata

import (
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

// kind is an Avro type, under its name in a schema.
type kind string

const (
	kindNull    kind = "null"
	kindBoolean kind = "boolean"
	kindInt     kind = "int"
	kindLong    kind = "long"
	kindFloat   kind = "float"
	kindDouble  kind = "double"
	kindBytes   kind = "bytes"
	kindString  kind = "string"
	kindRecord  kind = "record"
	kindEnum    kind = "enum"
	kindFixed   kind = "fixed"
	kindArray   kind = "array"
	kindMap     kind = "map"
	kindUnion   kind = "union"
)

// primitives maps Connect's scalar types to Avro's.
var primitives = map[connect.Type]kind{
	connect.TypeInt8: kindInt, connect.TypeInt16: kindInt, connect.TypeInt32: kindInt, connect.TypeInt64: kindLong,
	connect.TypeFloat32: kindFloat, connect.TypeFloat64: kindDouble, connect.TypeBoolean: kindBoolean,
	connect.TypeString: kindString, connect.TypeBytes: kindBytes,
}

// node is an Avro schema. The JSON in it, such as defaults and properties, is held as schemaless values.
type node struct {
	kind kind
	// name is the full name of a record, enum or fixed.
	name, doc     string
	fields        []field
	symbols       []string
	defaultSymbol string
	size          int
	// items describes an array's elements or a map's values.
	items      *node
	members    []*node
	properties object
}

type field struct {
	name, doc    string
	node         *node
	hasDefault   bool
	defaultValue connect.Value
}

// object is a JSON object: keys and values in turn.
type object []connect.Value

func (o *object) add(key string, v connect.Value) { *o = append(*o, connect.String(key), v) }

// addText adds a member unless the text is empty.
func (o *object) addText(key, text string) {
	if text != "" {
		o.add(key, connect.String(text))
	}
}

func (o object) get(key string) connect.Value {
	v, _ := connect.Map(o).Lookup(key)
	return v
}

// text returns "" for a member that is missing or is not a string.
func (o object) text(key string) string { return textOf(o.get(key)) }

func textOf(v connect.Value) string {
	if v.Type() == connect.TypeString {
		return v.Text()
	}
	return ""
}

func (o object) integer(key string) (n int, ok bool) {
	if v := o.get(key); v.Type().IsInteger() {
		return int(v.Int()), true
	}
	return 0, false
}

// list returns the elements of a member of the given type, an array or a map.
func (o object) list(key string, typ connect.Type) []connect.Value {
	if v := o.get(key); v.Type() == typ {
		return v.Elements()
	}
	return nil
}

func union(members ...*node) *node { return &node{kind: kindUnion, members: members} }

// branches returns a union's members, or the schema itself.
func (n *node) branches() []*node {
	if n.kind == kindUnion {
		return n.members
	}
	return []*node{n}
}

func (n *node) nullBranch() int {
	return slices.IndexFunc(n.members, func(m *node) bool { return m.kind == kindNull })
}

// isEntryList reports whether n is a map written as an array of keys and values.
func (n *node) isEntryList() bool {
	if n.kind != kindArray {
		return false
	}
	entry := n.items
	return (entry.name == mapEntryType || entry.properties.text(internalTypeProperty) == "MapEntry") &&
		len(entry.fields) == 2 && entry.fields[0].name == "key" && entry.fields[1].name == "value"
}

// splitName splits a full name into its namespace and its short name.
func splitName(full string) (space, name string) {
	dot := strings.LastIndexByte(full, '.')
	return full[:max(dot, 0)], full[dot+1:]
}
