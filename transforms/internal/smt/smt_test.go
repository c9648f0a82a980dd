package smt

import (
	"strings"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/connect"
)

type configurable func(*connect.ConfigDef)

func (define configurable) Define(d *connect.ConfigDef) { define(d) }

func TestCopiedHeadersShareNoMemory(t *testing.T) {
	var allocator HeaderAllocator
	original := append(make([]connect.Header, 0, 4), connect.Header{Key: "a"}, connect.Header{Key: "b"})
	first, second := allocator.Copy(original, 1), allocator.Copy(original, 1)
	first = append(first, connect.Header{Key: "c"}, connect.Header{Key: "beyond the room"})
	rest := allocator.Without(original, []string{"a"})
	if first[2].Key != "c" || second[0].Key != "a" || len(rest) != 1 || rest[0].Key != "b" {
		t.Errorf("got %v, %v and %v", first, second, rest)
	}
	if original[0].Key != "a" || original[:3][2].Key != "" {
		t.Errorf("the original became %v", original[:3])
	}
}

func TestPutChangesEveryEntryOfTheCopyOnly(t *testing.T) {
	one, two := connect.Int64(1), connect.Int64(2)
	original := MapBuilder{}.Add("a", one).Add("a", one).Value()
	got := CopyMap(&connect.Arena{}, original, 1).Put("a", two).Put("b", one).Value()
	if want := (MapBuilder{}).Add("a", two).Add("a", two).Add("b", one).Value(); !got.Equal(want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if !Lookup(original, "a").Equal(one) || !Lookup(original, "b").IsNull() {
		t.Errorf("the original became %v", original)
	}
}

func TestAddFieldRefusesATakenName(t *testing.T) {
	field := connect.Field{Name: "id", Schema: &connect.Schema{Type: connect.TypeInt32}}
	schema := &connect.Schema{Type: connect.TypeStruct, Name: "Row"}
	if err := AddField(schema, field, "rename it"); err != nil {
		t.Fatal(err)
	}
	err := AddField(schema, field, "rename it")
	if err == nil || !strings.HasSuffix(err.Error(), "Row has one already; rename it") || len(schema.Fields) != 1 {
		t.Errorf("got %v and %d fields", err, len(schema.Fields))
	}
}

func TestRenamerRewritesOnlyAWholeMatch(t *testing.T) {
	var renamer Renamer
	settings := configurable(func(d *connect.ConfigDef) { renamer.Define(d, "regex", "A regex.", "replacement", "A name.") })
	if err := connect.Parse(settings, connect.Props{"regex": `(\w+)_\d`}); err == nil {
		t.Error("a regex without a replacement was accepted")
	}
	if err := connect.Parse(settings, connect.Props{"regex": `(\w+)_\d`, "replacement": "$1"}); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"orders_1": "orders", "shop.orders_1": "shop.orders_1"} {
		if got, matched, err := renamer.Rename(name); got != want || matched != (name != want) || err != nil {
			t.Errorf("%s gave %s, %t, %v", name, got, matched, err)
		}
	}
}

func TestZonedTimestampsInEachOfJavasForms(t *testing.T) {
	want := time.Date(2024, 6, 1, 7, 0, 0, 0, time.UTC)
	for _, text := range []string{"2024-06-01T07:00:00Z", "2024-06-01T15:00+08:00", "2024-06-01T04:00:30-02:59:30"} {
		if got, err := ParseZonedTimestamp(text); err != nil || !got.Equal(want) {
			t.Errorf("%s gave %v, %v", text, got, err)
		}
	}
	if got, err := ParseZonedTimestamp("2024-06-01T07:00:00"); err == nil {
		t.Errorf("a time without an offset gave %v", got)
	}
}
