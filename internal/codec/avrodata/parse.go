package avrodata

import (
	"errors"
	"fmt"
	"slices"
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

func (d Definition) parse() (root *node, err error) {
	p := parser{named: map[string]*node{}}
	for _, text := range slices.Concat(d.References, []string{d.Text}) {
		tree, err := jsoncodec.NewDecoder(jsoncodec.Options{}).Decode(&connect.Arena{}, nil, []byte(text))
		if err == nil {
			root, err = p.schema(tree, "")
		}
		if err != nil {
			return nil, invalidSchema(err)
		}
	}
	return root, root.check()
}

// parser turns a schema's JSON into nodes, which goavro cannot do: its codecs show neither fields nor properties.
// The parser resolves names, and leaves what goavro can check to [node.check].
type parser struct{ named map[string]*node }

// schema reads a type that stands inside a namespace.
func (p *parser) schema(tree connect.Value, namespace string) (*node, error) {
	switch tree.Type() {
	case connect.TypeString:
		return p.byName(tree.Text(), namespace)
	case connect.TypeMap:
		return p.object(tree.Elements(), namespace)
	case connect.TypeArray:
		n := union()
		for _, element := range tree.Elements() {
			member, err := p.schema(element, namespace)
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

func (p *parser) byName(name, namespace string) (*node, error) {
	switch k := kind(name); k {
	case kindNull, kindBoolean, kindInt, kindLong, kindFloat, kindDouble, kindBytes, kindString:
		return &node{kind: k}, nil
	}
	for _, full := range []string{qualify(name, namespace), name} {
		if n := p.named[full]; n != nil {
			return n, nil
		}
	}
	return nil, fmt.Errorf("the type %q is not defined", name)
}

func qualify(name, namespace string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return name
	}
	return namespace + "." + name
}

func (p *parser) object(o object, namespace string) (n *node, err error) {
	n = &node{kind: kind(o.text("type")), properties: o}
	switch n.kind {
	case kindArray:
		n.items, err = p.schema(o.get("items"), namespace)
	case kindMap:
		n.items, err = p.schema(o.get("values"), namespace)
	case kindRecord, kindEnum, kindFixed:
		err = p.define(n, namespace)
	default:
		n, err = p.byName(o.text("type"), namespace)
		if err == nil && n.name == "" { // a primitive with properties
			n.properties = o
		}
	}
	return n, err
}

// define reads a named type. It registers the name first, since a record may refer to itself.
func (p *parser) define(n *node, namespace string) error {
	o := n.properties
	if !o.get("namespace").IsNull() {
		namespace = o.text("namespace")
	}
	if name := o.text("name"); name != "" {
		n.name = qualify(name, namespace)
		p.named[n.name] = n
	}
	n.doc = o.text("doc")
	switch n.kind {
	case kindFixed:
		n.size = notFound
		if size, ok := o.integer("size"); ok {
			n.size = size
		}
	case kindEnum:
		n.defaultSymbol = o.text("default")
		for _, symbol := range o.list("symbols", connect.TypeArray) {
			n.symbols = append(n.symbols, textOf(symbol))
		}
	default:
		return p.fields(n)
	}
	return nil
}

func (p *parser) fields(record *node) (err error) {
	namespace, _ := splitName(record.name)
	for _, tree := range record.properties.list("fields", connect.TypeArray) {
		var o object
		if tree.Type() == connect.TypeMap {
			o = tree.Elements()
		}
		f := field{name: o.text("name"), doc: o.text("doc")}
		f.defaultValue, f.hasDefault = connect.Map(o).Lookup("default")
		f.node, err = p.schema(o.get("type"), namespace)
		if err != nil {
			return connectdata.InField(f.name, err)
		}
		record.fields = append(record.fields, f)
	}
	return nil
}
