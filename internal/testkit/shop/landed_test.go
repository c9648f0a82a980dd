package shop

import (
	"fmt"
	"strings"
	"testing"
)

func line(id, pos int, deleted bool, columns string) string {
	return fmt.Sprintf(`{"id":%d,%s,"__name":"east","__table":"users","__file":"b.1","__pos":%d,"__deleted":"%t"}`+"\n", id, columns, pos, deleted)
}

func TestTheLatestRowGoesByBinlogPosition(t *testing.T) {
	landed, err := ReadObjects(map[string][]byte{
		"a.json": []byte(line(1, 30, false, `"name":"\u00e9"`) + line(2, 40, true, `"name":"gone"`)),
		"b.json": []byte(line(1, 10, false, `"name":"old"`) + line(2, 20, false, `"name":"gone"`)),
	})
	if err != nil {
		t.Fatal(err)
	}
	latest := Latest(landed)
	if row := latest[Key{"east", "users", 1}]; len(latest) != 1 || row.Row.String() != `id=1 name="é"` || row.Object != "a.json" {
		t.Errorf("got %v", latest)
	}
}

func TestALineWithoutTheDeleteFlagIsAnError(t *testing.T) {
	_, err := ReadObjects(map[string][]byte{"a.json": []byte(line(1, 1, false, `"n":1`) + `{"id":2}`)})
	if !strings.Contains(fmt.Sprint(err), "a.json, line 2: __deleted") {
		t.Errorf("got %v", err)
	}
}

func TestDiffShowsLostRepeatedAndUnexpectedTexts(t *testing.T) {
	want := map[string]int{"lost": 1, "repeated": 1, "right": 1}
	if err := Diff(want, want); err != nil {
		t.Error(err)
	}
	got := fmt.Sprint(Diff(map[string]int{"repeated": 2, "right": 1, "unexpected": 1}, want))
	if got != "3 of 4 differ:\n  got 0, want 1: lost\n  got 2, want 1: repeated\n  got 1, want 0: unexpected" {
		t.Errorf("got %s", got)
	}
}
