package kafkasmt

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/transforms/internal/smt"
)

type replaceField struct {
	smt.Stateless
	nullPolicy
	part             part
	exclude, include []string
	renames          map[string]string
	plans            connect.PlanCache[*connect.Schema, *selection]
}

func (t *replaceField) Define(d *connect.ConfigDef) {
	var renames []string
	d.List(&t.exclude, "exclude", "The fields to remove. This wins over include.").Alias("blacklist")
	d.List(&t.include, "include", "If set, the only fields to keep, under their old names.").Alias("whitelist")
	d.List(&renames, "renames", "A list of old:new.")
	t.nullPolicy.define(d)
	d.Rule(func() {
		t.renames = map[string]string{}
		for _, entry := range renames {
			from, to, _ := strings.Cut(entry, ":")
			from, to = strings.TrimSpace(from), strings.TrimSpace(to)
			if to == "" || strings.Contains(to, ":") {
				d.Reject("renames", fmt.Sprintf("%q must be old:new", entry))
			}
			t.renames[from] = to
		}
	})
}

// newName reports what a field is to be called, if it is kept.
func (t *replaceField) newName(old string) (name string, keep bool) {
	if slices.Contains(t.exclude, old) || len(t.include) > 0 && !slices.Contains(t.include, old) {
		return "", false
	}
	if name, renamed := t.renames[old]; renamed {
		return name, true
	}
	return old, true
}

func (t *replaceField) Apply(arena *connect.Arena, r *connect.Record) (bool, error) {
	schema, v, err := t.part.getFields(r)
	if err != nil || v.IsNull() {
		return err == nil, err
	}
	if schema == nil {
		return true, t.replaceMembers(arena, r, v.Elements())
	}
	plan, err := t.plans.Get(v.Struct().Schema, t.plan)
	if err != nil {
		return false, err
	}
	t.part.set(r, plan.schema, t.pick(arena, v.Struct(), plan))
	return true, nil
}

const collisionRemedy = "correct renames, or exclude one of the two"

func (t *replaceField) replaceMembers(arena *connect.Arena, r *connect.Record, pairs []connect.Value) error {
	out := smt.NewMap(arena, len(pairs)/2)
	for pair := range slices.Chunk(pairs, 2) {
		if pair[0].Type() != connect.TypeString {
			return fmt.Errorf("the %s is a map whose keys are %s, not names", t.part, pair[0].Type())
		}
		name, keep := t.newName(pair[0].Text())
		if !keep {
			continue
		}
		if name != pair[0].Text() && t.collides(pairs, pair[0].Text(), name) {
			return fmt.Errorf("two fields would be named %q; %s", name, collisionRemedy)
		}
		out = out.Add(name, pair[1])
	}
	t.part.set(r, nil, out.Value())
	return nil
}

// collides reports whether a map entry other than old would also be called name.
func (t *replaceField) collides(pairs []connect.Value, old, name string) bool {
	for pair := range slices.Chunk(pairs, 2) {
		if other, keep := t.newName(smt.TextOf(pair[0])); keep && other == name && smt.TextOf(pair[0]) != old {
			return true
		}
	}
	return false
}

func (t *replaceField) plan(old *connect.Schema) (*selection, error) {
	plan := &selection{schema: smt.RequiredCopy(old)}
	plan.schema.Fields = nil
	for i, field := range old.Fields {
		var keep bool
		field.Name, keep = t.newName(field.Name)
		if !keep {
			continue
		}
		if err := smt.AddField(plan.schema, field, collisionRemedy); err != nil {
			return nil, err
		}
		plan.from = append(plan.from, i)
	}
	return plan, nil
}
