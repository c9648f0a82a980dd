package jsoncodec

import (
	"encoding/json"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

func TestAStringIsItsCharactersWhereverTheyFall(t *testing.T) {
	pieces := [][2]string{
		{"a", "a"}, {"abcde", "abcde"}, {" !#[]\x7f", " !#[]\x7f"}, {`"`, `\"`}, {`\`, `\\`}, {"\x00", `\u0000`}, {"\n", `\n`},
		{"\x1f", `\u001F`}, {"é", "é"}, {"河", "河"}, {"😀", `\uD83D\uDE00`}, {"\xff", "\ufffd"},
	}
	random := rand.New(rand.NewPCG(3, 4))
	for range 20_000 {
		text, want := "", ""
		for range random.IntN(12) {
			piece := pieces[random.IntN(1+random.IntN(len(pieces)))]
			text, want = text+piece[0], want+piece[1]
		}
		if got := string(AppendString(make([]byte, 0, random.IntN(40)), text)); got != `"`+want+`"` {
			t.Fatalf("%q became %s", text, got)
		}
	}
}

// The names and strings are made to look like each other, and like the punctuation around them.
func TestMemberIsNotMisledByLookalikes(t *testing.T) {
	words := []string{"a", "aa", "b", "", ",", ":", "{", "}", `"a":`, `,"a`, ":1,", `a\`, "a,"}
	random := rand.New(rand.NewPCG(5, 6))
	word := func() string { return string(AppendString(nil, words[random.IntN(1+random.IntN(len(words)))])) }
	var object func(depth int) string
	object = func(depth int) string {
		members := make([]string, random.IntN(5))
		for i := range members {
			values := []string{word(), word(), strconv.Itoa(i), "[" + word() + "," + word() + "]"}
			if depth < 2 {
				values = append(values, object(depth+1), "["+object(depth+1)+"]")
			}
			members[i] = word() + ":" + values[random.IntN(len(values))]
		}
		return "{" + strings.Join(members, ",") + "}"
	}
	for range 2000 {
		text, want := object(0), map[string]json.RawMessage{}
		if err := json.Unmarshal([]byte(text), &want); err != nil {
			t.Fatal(err)
		}
		for _, key := range words {
			if got := member(text, key); got != string(want[key]) {
				t.Fatalf("%q in %s: got %s, want %s", key, text, got, want[key])
			}
		}
	}
}
