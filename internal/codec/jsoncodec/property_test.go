package jsoncodec

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/debezium"
)

// checkPathsAgree checks that the raw path, the general path and encoding/json
// read data alike. It reports whether the raw path was taken.
func checkPathsAgree(t *testing.T, data []byte) (tookRawPath bool) {
	t.Helper()
	decoder, arena := NewDecoder(Options{}), &connect.Arena{}
	tree, treeErr := decoder.Decode(arena, nil, data)
	raw, rawErr := decoder.DecodeRaw(arena, data)
	if (treeErr == nil) != (rawErr == nil) {
		t.Fatalf("%q: the general path gives %v, the raw path %v", data, treeErr, rawErr)
	}
	if treeErr != nil {
		if len(data) < maxNumberLength && json.Valid(data) && utf8.Valid(data) {
			t.Fatalf("%q is valid, but: %v", data, treeErr)
		}
		return false
	}
	written := encode(t, tree)
	if !json.Valid(written) || !utf8.Valid(written) || !bytes.Equal(written, encode(t, raw)) {
		t.Fatalf("%q: the general path writes %q, the raw path %q", data, written, encode(t, raw))
	}
	var original, got any
	if json.Unmarshal(data, &original) == nil && (json.Unmarshal(written, &got) != nil || marshal(t, original) != marshal(t, got)) {
		t.Fatalf("%q became %q", data, written)
	}
	tookRawPath = raw.Type() == connect.TypeRawJSON
	if tookRawPath != (isContainer(string(data)) && bytes.Equal(written, data)) {
		t.Fatalf("%q is written as %q, and the raw path was taken: %v", data, written, tookRawPath)
	}
	checkLookups(t, written, nil, tree)
	return tookRawPath
}

func checkLookups(t *testing.T, raw []byte, path []string, want connect.Value) {
	t.Helper()
	got, ok := Lookup(raw, path)
	if !ok || !bytes.Equal(encode(t, got), encode(t, want)) || got.Type() != connect.TypeRawJSON && !got.Equal(want) {
		t.Fatalf("%q at %q: got %v, %v, want %v", raw, path, got, ok, want)
	}
	keys := []string{"a", "missing"}
	for i := 0; want.Type() == connect.TypeMap && i < len(want.Elements()); i += 2 {
		keys = append(keys, want.Elements()[i].Text())
	}
	seen := map[string]bool{}
	for _, key := range keys {
		if seen[key] {
			continue
		}
		seen[key] = true
		child, exists := connect.Value{}, false
		if want.Type() == connect.TypeMap {
			child, exists = want.Lookup(key)
		}
		if exists {
			checkLookups(t, raw, append(path, key), child)
		} else if got, ok := Lookup(raw, append(path, key)); ok {
			t.Fatalf("%q has no %q at %q, but got %v", raw, key, path, got)
		}
	}
}

func encode(t testing.TB, v connect.Value) []byte {
	t.Helper()
	out, err := NewEncoder(Options{}).Append(nil, nil, v)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func marshal(t *testing.T, v any) string {
	text, err := json.Marshal(v)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func randomString(r *rand.Rand) string {
	var text string
	for range r.IntN(4) {
		text += pick(r, "a", "a", "b", "eight ch", "é", "订单", "\x7f", `\"`, `\\`, `\n`, `\u001F`, `\uD83D\uDE00`, `\uD83D`, `\uDE00`,
			pick(r, "😀", `\/`, `\u001f`, `\u000A`, `\u0061`, `\ud83d\ude00`, "\xff", "\xed\xa0\x80", "\n", `\u12`))
	}
	return `"` + text + `"`
}

func randomJSON(r *rand.Rand, depth int) string {
	kind := r.IntN(depth + 3)
	if depth > 0 && kind < 2 {
		return pick(r, randomString(r), randomString(r), pick(r, "null", "true", "false", "0", "-0", "12.30", "1e400", "-1.5E-7",
			"9223372036854775807", "-9223372036854775808", "9223372036854775808", "18446744073709551615", "-007", " 1"))
	}
	var members []string
	for range r.IntN(5 - depth) {
		members = append(members, randomJSON(r, depth+1))
	}
	if kind%3 == 0 {
		return "[" + strings.Join(members, ",") + "]"
	}
	for i := range members {
		members[i] = randomString(r) + ":" + members[i]
	}
	return "{" + strings.Join(members, ",") + "}"
}

func TestRawPathEqualsGeneralPath(t *testing.T) {
	const runs = 10000
	r, rawPathRuns := rand.New(rand.NewPCG(1, 2)), 0
	for range runs {
		data := []byte(randomJSON(r, 0))
		if checkPathsAgree(t, data) {
			rawPathRuns++
		}
		data[r.IntN(len(data))] = pick(r, []byte(`{}[]",:\ 0e-`)...)
		checkPathsAgree(t, data)
		checkPathsAgree(t, data[:r.IntN(len(data))])
	}
	if rawPathRuns < runs/10 || rawPathRuns > runs*9/10 {
		t.Errorf("%d of %d inputs took the raw path, which leaves one path barely tested", rawPathRuns, runs)
	}
}

func TestAnyBytesBecomeAValidString(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 10000 {
		var text string
		for range r.IntN(20) {
			text += pick(r, "a", "a", "a", "订", "😀", "\xed\xa0", string([]byte{byte(r.Uint32())}))
		}
		quoted := AppendString(nil, text)
		var back string
		if err := json.Unmarshal(quoted, &back); err != nil || !utf8.Valid(quoted) || utf8.ValidString(text) && back != text {
			t.Fatalf("%q became %q: %v", text, quoted, err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(`{"a":[1,-2.50e3,{"b":null}],"\n":"\uD83D\uDE00订"}`))
	f.Add([]byte(`{"schema":{"type":"struct","fields":[{"type":"map","keys":{"type":"int8"},"values":{"type":"bytes",` +
		`"name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"}},"default":[],"field":"m"}]},"payload":{"m":[[1,2.5]]}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		checkPathsAgree(t, data)
		options := Options{NumericDecimals: true, Nulls: debezium.ReplaceNulls}
		schema, v, err := NewDecoder(options).DecodeEnvelope(&connect.Arena{}, data)
		if err != nil {
			return
		}
		if written, err := NewEncoder(options).AppendEnvelope(nil, schema, v); err != nil || !json.Valid(written) {
			t.Fatalf("%q was read, but is written as %q: %v", data, written, err)
		}
	})
}
