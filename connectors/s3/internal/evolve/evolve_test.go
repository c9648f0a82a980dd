package evolve

import (
	"slices"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
)

func row(version int32, name string, field connect.Schema) *connect.Schema {
	return &connect.Schema{Type: connect.TypeStruct, Version: version, Fields: []connect.Field{{Name: name, Schema: &field}}}
}

func TestProjectingOneField(t *testing.T) {
	type s = connect.Schema
	list := func(t connect.Type) s { return s{Type: connect.TypeArray, Values: &s{Type: t}} }
	table := func(t connect.Type) s {
		return s{Type: connect.TypeMap, Keys: &s{Type: connect.TypeString}, Values: &s{Type: t}}
	}
	seven, null, key := connect.Int32(7), connect.Value{}, connect.String("k")
	for i, c := range []struct {
		from, to s
		in, want connect.Value
		fits     bool
	}{
		{s{Type: connect.TypeInt32}, s{Type: connect.TypeInt64}, seven, connect.Int64(7), true},
		{s{Type: connect.TypeInt32}, s{Type: connect.TypeFloat64}, seven, connect.Float64(7), true},
		{s{Type: connect.TypeInt32, Optional: true}, s{Type: connect.TypeInt32, Optional: true, Default: seven}, null, null, true},
		{list(connect.TypeInt32), list(connect.TypeInt64), connect.Array([]connect.Value{seven}), connect.Array([]connect.Value{connect.Int64(7)}), true},
		{table(connect.TypeInt32), table(connect.TypeInt64), connect.Map([]connect.Value{key, seven}), connect.Map([]connect.Value{key, connect.Int64(7)}), true},
		{from: s{Type: connect.TypeInt64}, to: s{Type: connect.TypeInt32}},
		{from: s{Type: connect.TypeInt64}, to: s{Type: connect.TypeFloat64}},
		{from: s{Type: connect.TypeInt32, Optional: true}, to: s{Type: connect.TypeInt32, Default: seven}},
		{from: s{Type: connect.TypeInt32}, to: s{Type: connect.TypeInt32, Name: connect.LogicalDate}},
		{from: s{Type: connect.TypeBytes, Parameters: []connect.Parameter{{Name: "scale", Value: "2"}}}, to: s{Type: connect.TypeBytes}},
		{from: list(connect.TypeString), to: list(connect.TypeInt64)},
	} {
		from := row(1, "a", c.from)
		p := Backward.Project(from, row(2, "a", c.to))
		if (p != nil) != c.fits {
			t.Errorf("case %d gave %v", i, p)
		} else if p != nil {
			in := &connect.Struct{Schema: from, Values: []connect.Value{c.in}}
			if got := p.Apply(&connect.Arena{}, in.Value()).Struct().Values[0]; !got.Equal(c.want) {
				t.Errorf("case %d gave %v", i, got)
			}
		}
	}
}

func TestAnAbsentFieldTakesItsDefaultAndADroppedOneIsNamed(t *testing.T) {
	from := row(1, "a", connect.Schema{Type: connect.TypeInt32})
	if Full.Project(from, row(2, "b", connect.Schema{Type: connect.TypeInt32})) != nil {
		t.Error("a required field was left empty")
	}
	p := Full.Project(from, row(2, "b", connect.Schema{Type: connect.TypeInt32, Default: connect.Int32(7)}))
	in := &connect.Struct{Schema: from, Values: []connect.Value{connect.Int32(1)}}
	if got := p.Apply(&connect.Arena{}, in.Value()).Struct().Values[0]; got.Int() != 7 || !slices.Equal(p.Dropped, []string{"a"}) {
		t.Errorf("got %v without %v", got, p.Dropped)
	}
}

func TestSchemasThatVersionsDoNotTellApartNeverShareAnObject(t *testing.T) {
	field := connect.Schema{Type: connect.TypeInt32, Optional: true}
	for _, c := range []Compatibility{Backward, Forward, Full} {
		for _, versions := range [][2]int32{{0, 0}, {0, 1}, {1, 0}, {1, 1}} {
			if c.Project(row(versions[0], "a", field), row(versions[1], "b", field)) != nil {
				t.Errorf("%s projects %v", c, versions)
			}
		}
	}
}

func TestARecordJoinsAnObjectWhoseFieldsAreOnlyMoreOptional(t *testing.T) {
	required, optional := connect.Schema{Type: connect.TypeInt32}, connect.Schema{Type: connect.TypeInt32, Optional: true}
	for _, versions := range [][2]int32{{0, 0}, {2, 1}} {
		if None.Project(row(versions[0], "a", required), row(versions[1], "a", optional)) == nil {
			t.Errorf("versions %v start a new object", versions)
		}
	}
	if None.Project(row(0, "a", optional), row(0, "a", required)) != nil {
		t.Error("an optional field joins a required one")
	}
	optional.Type = connect.TypeInt64
	if None.Project(row(0, "a", required), row(0, "a", optional)) != nil {
		t.Error("a field of another type joins")
	}
}
