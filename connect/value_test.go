package connect

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestClonesAndTextOutliveTheirArena(t *testing.T) {
	schema := &Schema{Type: TypeStruct, Fields: []Field{{Name: "text", Schema: &Schema{Type: TypeString}}, {Name: "list", Schema: &Schema{Type: TypeArray}}}}
	rapid.Check(t, func(t *rapid.T) {
		var (
			arena        Arena
			clones, want []Value
		)
		for range rapid.IntRange(1, 4).Draw(t, "batches") {
			for range rapid.IntRange(0, 10).Draw(t, "rows") {
				text, size := rapid.String().Draw(t, "text"), rapid.IntRange(0, 600).Draw(t, "size")
				row, list := arena.Struct(schema), arena.Values(size)
				if slices.ContainsFunc(slices.Concat(row.Values, list), func(v Value) bool { return !v.IsNull() }) {
					t.Fatal("the arena hands out used values")
				}
				for i := range list {
					list[i] = Int64(int64(len(want)))
				}
				row.Values[0], row.Values[1] = arena.String([]byte(text)), Array(list)
				clones = append(clones, row.Value().Clone())
				want = append(want, (&Struct{Schema: schema, Values: []Value{String(text), Array(slices.Clone(list))}}).Value())
			}
			arena.Reset()
		}
		if !slices.EqualFunc(clones, want, Value.Equal) {
			t.Fatalf("got %v, want %v", clones, want)
		}
	})
}

func TestValuesOfOtherTypesOrContentDiffer(t *testing.T) {
	values := []Value{{}, Int32(1), Int64(1), Int64(-1), Float64(1), Bool(true), String(""), String("1"), Bytes([]byte("1")), Array(nil), Map(nil), Array([]Value{{}})}
	for i, a := range values {
		for j, b := range values {
			if a.Equal(b) != (i == j) {
				t.Errorf("%v equals %v: %v", a, b, a.Equal(b))
			}
		}
	}
}

func TestAnUnsignedNumberIsNeverReadAsANegativeOne(t *testing.T) {
	if fits := Uint64(1<<63 - 1); !fits.Equal(Int64(1<<63 - 1)) {
		t.Errorf("2^63-1 is %v", fits)
	}
	large := Uint64(1 << 63)
	if large.Uint() != 1<<63 {
		t.Errorf("2^63 is %v", large)
	}
	defer func() {
		if err, ok := recover().(error); !ok || err.Error() != ErrUint64.Error() {
			t.Errorf("reading it as an int64 gave %v", err)
		}
	}()
	large.Int()
}
