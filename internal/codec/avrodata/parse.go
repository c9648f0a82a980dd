package avrodata

import (
	"errors"
	"fmt"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/connectdata"
	"github.com/millrace-cdc/millrace/internal/codec/jsoncodec"
)

// Definition is an Avro schema in JSON.
type Definition struct {
	Text string
	// References define the named types that Text uses, each before its users.
	References []string
}

func (d Definition) parse() (n *node, err error) {
	p := parser{named: map[string]*node{}}
	for _, text := range append(d.References[:len(d.References):len(d.References)], d.Text) {
		tree, err := jsoncodec.NewDecoder(jsoncodec.Options{}).Decode(&connect.Arena{}, nil, []byte(text))
		if err == nil {
			n, err = p.schema(tree, "")
		}
		if err != nil {
			return nil, fmt.Errorf("not a valid Avro schema: %w", err)
		}
	}
	return n, nil
}

type parser struct{ named map[string]*node }

// schema reads a type inside the namespace outer.
func (p *parser) schema(tree connect.Value, outer string) (*node, error) {
	switch tree.Type() {
	case connect.TypeString:
		return p.byName(tree.Text(), outer)
	case connect.TypeMap:
		return p.object(tree.Elements(), outer)
	case connect.TypeArray:
		n := union()
		for _, element := range tree.Elements() {
			member, err := p.schema(element, outer)
			if err != nil {
				return nil, err
			}
			if member.kind == kindUnion {
				return nil, errors.New("a union holds a union")
			}
			n.members = append(n.members, member)
		}
		return n, nil
	}
	return nil, errors.New("a type is missing")
}

func (p *parser) byName(name, outer string) (*node, error) {
	switch k := kind(name); k {
	case kindNull, kindBoolean, kindInt, kindLong, kindFloat, kindDouble, kindBytes, kindString:
		return &node{kind: k}, nil
	}
	for _, full := range []string{qualify(name, outer), name} {
		if n := p.named[full]; n != nil {
			return n, nil
		}
	}
	return nil, fmt.Errorf("the type %q is not defined", name)
}

func qualify(name, space string) string {
	if space == "" || strings.Contains(name, ".") {
		return name
	}
	return space + "." + name
}

func (p *parser) object(o object, outer string) (n *node, err error) {
	n = &node{kind: kind(o.text("type")), properties: o}
	switch n.kind {
	case kindArray:
		n.items, err = p.schema(o.get("items"), outer)
	case kindMap:
		n.items, err = p.schema(o.get("values"), outer)
	case kindRecord, kindEnum, kindFixed:
		err = p.define(n, outer)
	default:
		if n, err = p.byName(o.text("type"), outer); err == nil && n.name == "" {
			n.properties = o
		}
	}
	return n, err
}

func (p *parser) define(n *node, outer string) error {
	o := n.properties
	if o.text("name") == "" {
		return fmt.Errorf("a %s has no name", n.kind)
	}
	if !o.get("namespace").IsNull() {
		outer = o.text("namespace")
	}
	n.name, n.doc, n.defaultSymbol = qualify(o.text("name"), outer), o.text("doc"), o.text("default")
	p.named[n.name] = n
	switch n.kind {
	case kindFixed:
		var ok bool
		n.size, ok = o.integer("size")
		if !ok || n.size < 0 {
			return fmt.Errorf("%s has no size", n.name)
		}
	case kindEnum:
		for _, symbol := range o.list("symbols", connect.TypeArray) {
			if symbol.Type() != connect.TypeString {
				return fmt.Errorf("a symbol of %s is no string", n.name)
			}
			n.symbols = append(n.symbols, symbol.Text())
		}
	default:
		return p.fields(n)
	}
	return nil
}

func (p *parser) fields(n *node) (err error) {
	space, _ := splitName(n.name)
	for _, tree := range n.properties.list("fields", connect.TypeArray) {
		if tree.Type() != connect.TypeMap {
			return fmt.Errorf("a field of %s is no object", n.name)
		}
		o := object(tree.Elements())
		f := field{name: o.text("name"), doc: o.text("doc")}
		f.defaultValue, f.hasDefault = tree.Lookup("default")
		f.node, err = p.schema(o.get("type"), space)
		if err != nil {
			return connectdata.InField(f.name, err)
		}
		n.fields = append(n.fields, f)
	}
	return nil
}
