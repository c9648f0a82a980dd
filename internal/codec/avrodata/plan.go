package avrodata

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/connectdata"
	"github.com/millrace-cdc/millrace/internal/debezium"
)

// notFound is the position of a branch or field that does not exist.
const notFound = -1

// writer is the plan for writing values of one Connect schema as one Avro type.
type writer struct {
	schema *connect.Schema
	node   *node
	// branch and nullBranch are the positions of node and of null in a union.
	branch, nullBranch int
	// fields follow the order of an Avro record, or of the members of a union.
	fields       []fieldWriter
	keys, values *writer
}

type fieldWriter struct {
	*writer
	// index is the position in the Connect struct, or notFound for a field that only Avro has.
	index  int
	ifNull connect.Value
}

func (o Options) plan(s *connect.Schema, n *node) (*writer, error) {
	w := &writer{schema: s, node: n, branch: notFound, nullBranch: n.nullBranch()}
	if isUnion(s) {
		return w, o.planUnion(w)
	}
	branch := o.chooseBranch(s, n.branches())
	if branch == notFound {
		return nil, fmt.Errorf("%s cannot be written as Avro's %s", cmp.Or(s.Name, s.Type.String()), n.describe())
	}
	if n.kind == kindUnion {
		w.node = n.members[branch]
		w.branch = branch
	}
	return w, o.planContent(w)
}

// chooseBranch prefers the type of the same name or kind to one that merely fits.
func (o Options) chooseBranch(s *connect.Schema, branches []*node) int {
	name, _ := o.fullName(s.Name)
	for _, preferred := range []func(*node) bool{
		func(n *node) bool { return n.name != "" && n.name == name },
		func(n *node) bool { return n.kind == primitives[s.Type] },
		func(*node) bool { return true },
	} {
		if i := slices.IndexFunc(branches, func(n *node) bool { return fits(s, n) && preferred(n) }); i != notFound {
			return i
		}
	}
	return notFound
}

// describe names the types that n allows.
func (n *node) describe() string {
	var names []string
	for _, branch := range n.branches() {
		names = append(names, cmp.Or(branch.properties.text("logicalType"), string(branch.kind)))
	}
	return strings.Join(names, " or ")
}

// debeziumUnits maps Debezium's time types to Avro's logical types of the same unit.
var debeziumUnits = map[string]string{
	debezium.Date: "date", debezium.Time: "time-millis",
	debezium.MicroTime: "time-micros", debezium.NanoTime: "time-nanos",
	debezium.Timestamp: "timestamp-millis", debezium.MicroTimestamp: "timestamp-micros",
	debezium.NanoTimestamp: "timestamp-nanos",
}

// unitsDiffer reports whether two time types count in different units, so that one number would mean two times.
func unitsDiffer(s *connect.Schema, n *node) bool {
	ours := cmp.Or(logicalTypes[s.Name].name, debeziumUnits[s.Name])
	theirs := strings.TrimPrefix(strings.ToLower(n.properties.text("logicalType")), "local-")
	return ours != "" && theirs != "" && ours != theirs
}

// fits reports whether values of s can be written as n without a change of meaning.
func fits(s *connect.Schema, n *node) bool {
	if unitsDiffer(s, n) {
		return false
	}
	switch n.kind {
	case kindRecord:
		return s.Type == connect.TypeStruct
	case kindArray:
		return s.Type == connect.TypeArray && !n.isEntryList() || s.Type == connect.TypeMap && n.isEntryList()
	case kindMap:
		return s.Type == connect.TypeMap && s.Keys.Type == connect.TypeString
	case kindLong:
		return s.Type.IsInteger()
	case kindDouble:
		return s.Type.IsFloat()
	case kindEnum:
		return s.Type == connect.TypeString
	case kindBytes, kindFixed: // the same digits at another scale would be another number
		scale, _ := n.properties.integer("scale")
		text, _ := s.Parameter("scale")
		return s.Type == connect.TypeBytes && (s.Name != connect.LogicalDecimal || text == fmt.Sprint(scale))
	}
	return n.kind == primitives[s.Type]
}

func (o Options) planContent(w *writer) (err error) {
	switch s, n := w.schema, w.node; {
	case n.kind == kindRecord:
		return o.planRecord(w)
	case n.isEntryList():
		w.keys, err = o.plan(s.Keys, n.items.fields[0].node)
		if err == nil {
			w.values, err = o.plan(s.Values, n.items.fields[1].node)
		}
	case n.kind == kindMap:
		w.keys = &writer{schema: s.Keys, node: &node{kind: kindString}, branch: notFound, nullBranch: notFound}
		fallthrough
	case n.kind == kindArray:
		w.values, err = o.plan(s.Values, n.items)
	}
	return err
}

func (o Options) planRecord(w *writer) (err error) {
	w.fields = make([]fieldWriter, len(w.node.fields))
	for i, from := range w.schema.Fields {
		name, _ := o.name(from.Name)
		at := slices.IndexFunc(w.node.fields, func(f field) bool { return f.name == name })
		if at == notFound {
			return fmt.Errorf("%s has no field %q, whose values would be lost", w.node.name, from.Name)
		}
		w.fields[at], err = o.planField(from, i, w.node.fields[at].node)
		if err != nil {
			return err
		}
	}
	for i, f := range w.node.fields {
		if w.fields[i].writer == nil {
			w.fields[i], err = o.planMissingField(f)
			if err != nil {
				return connectdata.InField(f.name, err)
			}
		}
	}
	return nil
}

func (o Options) planField(from connect.Field, index int, n *node) (f fieldWriter, err error) {
	f.writer, err = o.plan(from.Schema, n)
	if err != nil {
		return f, connectdata.InField(from.Name, err)
	}
	f.index = index
	f.ifNull = o.Nulls.Replacement(from.Schema)
	return f, nil
}

// planMissingField writes the default of a field that the records lack.
func (o Options) planMissingField(f field) (missing fieldWriter, err error) {
	schema, err := (&connectBuilder{Options: o}).schema(f.node, nil)
	if err != nil {
		return missing, err
	}
	v, valid := readDefault(f.node, schema, f.defaultValue)
	if !f.hasDefault || !valid {
		return missing, errors.New("the records lack it, and it has no default")
	}
	w, err := o.plan(schema, f.node)
	return fieldWriter{writer: w, index: notFound, ifNull: v}, err
}

func (o Options) planUnion(w *writer) error {
	if w.node.kind != kindUnion {
		return fmt.Errorf("a union cannot be written as Avro's %s", w.node.kind)
	}
	for i, from := range w.schema.Fields {
		f, err := o.planField(from, i, w.node)
		if err != nil {
			return err
		}
		w.fields = append(w.fields, f)
	}
	return nil
}
