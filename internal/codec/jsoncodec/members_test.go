package jsoncodec

import (
	"slices"
	"testing"
)

func TestMembersAreSplitAsTheyAreWritten(t *testing.T) {
	got, ok := AppendMembers(nil, `{"a\"":{"b":[1,"}"]},"c":"\uD83D\uDE00\n"}`)
	if want := []Member{{`"a\""`, `{"b":[1,"}"]}`}, {`"c"`, `"\uD83D\uDE00\n"`}}; !ok || !slices.Equal(got, want) {
		t.Fatalf("got %q, %t", got, ok)
	}
	if text := string(AppendUnquoted(nil, got[1].Value)); text != "😀\n" {
		t.Errorf("got %q", text)
	}
	for text, want := range map[string]bool{`{}`: true, ``: false, `[]`: false, `{"a":1`: false, `{"a": 1}`: false, `{"a":1,}`: false} {
		if _, ok := AppendMembers(nil, text); ok != want {
			t.Errorf("%s: got %t", text, ok)
		}
	}
}
