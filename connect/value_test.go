package connect

import (
	"runtime"
	"slices"
	"testing"
	"unsafe"
	"weak"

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

func TestACloneKeepsNoBatchInMemory(t *testing.T) {
	recordIn := func(buffer []byte) Record {
		text := unsafe.String(&buffer[0], 2)
		list := Array([]Value{String(text), String(text[:0]), Bytes(buffer[:2]), Bytes(buffer[:0]), RawJSON(buffer[:2]), Float64(12).WithLiteral(text)})
		row := &Struct{Values: []Value{Map([]Value{String(text), list})}}
		return Record{Topic: text, Key: list, Value: row.Value(), Headers: []Header{{Key: text, Value: list}}}
	}
	batch := append(make([]byte, 0, 1<<20), "12"...)
	inMemory := weak.Make(&batch[0])
	clone := recordIn(batch).Clone()
	runtime.GC()
	if inMemory.Value() != nil {
		t.Error("the clone holds the batch")
	}
	want := recordIn([]byte("12"))
	if clone.Topic != "12" || !clone.Key.Equal(want.Key) || !clone.Value.Equal(want.Value) || !clone.Headers[0].Value.Equal(want.Key) {
		t.Errorf("the clone is %v", clone)
	}
	if list := clone.Key.Elements(); list[3].Bytes() == nil || list[5].Literal() != "12" {
		t.Error("the clone has turned empty bytes into nil, or lost a number's literal")
	}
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
