package avrodata

import (
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/jsoncodec"
)

// schemaText returns the JSON that Java's Schema.toString does. A registry
// compares that text, so the order of members matters.
func schemaText(n *node) (string, error) {
	p := printer{defined: map[string]*node{}}
	tree := p.schema(n, "")
	if p.err != nil {
		return "", p.err
	}
	text, err := jsoncodec.NewEncoder(jsoncodec.Options{}).Append(nil, nil, tree)
	return string(text), err
}

type printer struct {
	defined map[string]*node
	err     error
}

// schema prints n where the enclosing namespace is outer.
func (p *printer) schema(n *node, outer string) connect.Value {
	if n.kind == kindUnion {
		members := make([]connect.Value, len(n.members))
		for i, member := range n.members {
			members[i] = p.schema(member, outer)
		}
		return connect.Array(members)
	}
	if first := p.defined[n.name]; first != nil {
		return p.reference(n, first, outer)
	}
	var o object
	o.addText("type", string(n.kind))
	space, name := splitName(n.name)
	if n.name != "" {
		p.defined[n.name] = n
		o.addText("name", name)
		if space != outer {
			o.add("namespace", connect.String(space))
		}
		o.addText("doc", n.doc)
	}
	switch n.kind {
	case kindRecord:
		o.add("fields", p.fields(n.fields, space))
	case kindEnum:
		symbols := make([]connect.Value, len(n.symbols))
		for i, symbol := range n.symbols {
			symbols[i] = connect.String(symbol)
		}
		o.add("symbols", connect.Array(symbols))
		o.addText("default", n.defaultSymbol)
	case kindFixed:
		o.add("size", connect.Int64(int64(n.size)))
	case kindArray:
		o.add("items", p.schema(n.items, outer))
	case kindMap:
		o.add("values", p.schema(n.items, outer))
	}
	o = append(o, n.properties...)
	if len(o) == 2 {
		return connect.String(string(n.kind))
	}
	return connect.Map(o)
}

func (p *printer) reference(n, first *node, outer string) connect.Value {
	if !sameDefinition(n, first) {
		p.err = fmt.Errorf("two different types are named %s, which Avro does not allow; rename one with SetSchemaMetadata", n.name)
	}
	if space, name := splitName(n.name); space == outer {
		return connect.String(name)
	}
	return connect.String(n.name)
}

// sameDefinition compares the trees and not their text, since a type can hold another of its own name.
func sameDefinition(a, b *node) bool {
	if a == b || a == nil || b == nil {
		return a == b
	}
	sameField := func(a, b field) bool {
		return a.name == b.name && a.doc == b.doc && a.hasDefault == b.hasDefault &&
			(!a.hasDefault || a.defaultValue.Equal(b.defaultValue)) && sameDefinition(a.node, b.node)
	}
	return a.kind == b.kind && a.name == b.name && a.doc == b.doc && a.size == b.size && a.defaultSymbol == b.defaultSymbol &&
		slices.Equal(a.symbols, b.symbols) && connect.Map(a.properties).Equal(connect.Map(b.properties)) &&
		sameDefinition(a.items, b.items) && slices.EqualFunc(a.members, b.members, sameDefinition) && slices.EqualFunc(a.fields, b.fields, sameField)
}

func (p *printer) fields(fields []field, space string) connect.Value {
	printed := make([]connect.Value, len(fields))
	for i, f := range fields {
		var o object
		o.addText("name", f.name)
		o.add("type", p.schema(f.node, space))
		o.addText("doc", f.doc)
		if f.hasDefault {
			o.add("default", f.defaultValue)
		}
		printed[i] = connect.Map(o)
	}
	return connect.Array(printed)
}
