package kafkasmt

import (
	"errors"
	"fmt"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/transforms/internal/smt"
)

type extractField struct {
	smt.Stateless
	nullPolicy
	part  part
	path  []string
	plans connect.PlanCache[*connect.Schema, *selection]
}

func (t *extractField) Define(d *connect.ConfigDef) {
	var field, syntax string
	d.String(&field, "field", "The field that takes the place of the key or value.").Required()
	connect.Enum(d, &syntax, "field.syntax.version",
		"V2 reads field as a path with dots, in which backticks enclose a name that has a dot.", "V1", "V2").Default("V1")
	t.nullPolicy.define(d)
	d.Rule(func() {
		t.path = []string{field}
		if syntax == "V2" {
			var err error
			t.path, err = parseFieldPath(field)
			if err != nil {
				d.Reject("field", err.Error())
			}
		}
	})
}

func parseFieldPath(text string) (path []string, err error) {
	for more := true; more; {
		var name string
		if quoted, ok := strings.CutPrefix(text, "`"); ok {
			name, text, more, err = cutQuotedName(quoted)
		} else {
			name, text, more = strings.Cut(text, ".")
		}
		if err != nil {
			return nil, err
		}
		path = append(path, name)
	}
	return path, nil
}

// cutQuotedName reads a name up to its closing backtick, which is followed by a dot or ends the text.
// A backslash before such a backtick makes it part of the name.
func cutQuotedName(text string) (name, rest string, more bool, err error) {
	for {
		before, after, found := strings.Cut(text, "`.")
		if !found {
			break
		}
		unescaped, isEscaped := strings.CutSuffix(before, `\`)
		if !isEscaped {
			return name + before, after, true, nil
		}
		name += unescaped + "`."
		text = after
	}
	last, closed := strings.CutSuffix(text, "`")
	if !closed || strings.HasSuffix(last, `\`) {
		return "", "", false, errors.New("a backtick is not closed")
	}
	return name + last, "", false, nil
}

func (t *extractField) Apply(_ *connect.Arena, r *connect.Record) (bool, error) {
	schema, v, err := t.part.getFields(r)
	if err != nil {
		return false, err
	}
	if schema == nil {
		return true, t.extractMember(r, v)
	}
	plan, err := t.plans.Get(schema, t.plan)
	if err != nil {
		return false, err
	}
	for _, index := range plan.from {
		if !v.IsNull() {
			v = t.read(v.Struct(), index)
		}
	}
	t.part.set(r, plan.schema, v)
	return true, nil
}

func (t *extractField) extractMember(r *connect.Record, v connect.Value) error {
	for i, name := range t.path {
		if v.IsNull() {
			break
		}
		if v.Type() != connect.TypeMap {
			return fmt.Errorf("field: %q is %s, which has no field %q; correct the path", t.path[i-1], v.Type(), name)
		}
		v = smt.Lookup(v, name)
	}
	t.part.set(r, nil, v)
	return nil
}

// plan lists the position of each step of the path.
func (t *extractField) plan(schema *connect.Schema) (*selection, error) {
	plan := &selection{schema: schema}
	for _, name := range t.path {
		index := plan.schema.FieldIndex(name)
		if index == smt.Absent {
			return nil, smt.NoSuchField("field", plan.schema, name)
		}
		plan.schema = plan.schema.Fields[index].Schema
		plan.from = append(plan.from, index)
	}
	return plan, nil
}
