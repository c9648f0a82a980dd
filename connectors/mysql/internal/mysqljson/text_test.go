package mysqljson

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func packedTime(columnType byte, seconds, micros int64) opaque {
	return opaque{columnType, string(binary.LittleEndian.AppendUint64(nil, uint64(seconds<<24+micros)))}
}

func TestStyles(t *testing.T) {
	const day, clock = (2020*13+1)<<22 | 2<<17, 3<<12 | 4<<6 | 5
	for _, c := range []struct {
		document        any
		compact, server string
	}{
		{map[string]any{"bb": []any{true, nil}, "c": map[string]any{}}, `{"c":{},"bb":[true,null]}`, `{"c": {}, "bb": [true, null]}`},
		{"</é\x1f\n\"", `"</é\u001F\n\""`, `"</é\u001f\n\""`},
		{[]any{1.0, math.Copysign(0, -1), 1e7, 1.5e20}, `[1.0,-0.0,10000000,150000000000000000000]`, `[1.0, -0.0, 10000000.0, 1.5e20]`},
		{1.0 / (1 << 60), "0.000000000000000000867361737988403547205962240695953369140625", "8.673617379884035e-19"},
		{uint32(3e9), "3000000000", "3000000000"},
		{opaque{typeDecimal, "\x03\x02\x81\x32"}, "1.50", "1.50"},
		{packedTime(typeDate, day, 0), `"2020-01-02"`, `"2020-01-02"`},
		{packedTime(typeTime, -clock, -60000), `"-03:04:05.06"`, `"-03:04:05.060000"`},
		{packedTime(typeDateTime, day|clock, 0), `"2020-01-02 03:04:05"`, `"2020-01-02 03:04:05.000000"`},
		{opaque{15, "\xca\xfe"}, `"base64:type15:yv4="`, `"base64:type15:yv4="`},
	} {
		for style, want := range map[Style]string{Compact: c.compact, Server: c.server} {
			if got, err := Append([]byte("x"), encode(c.document, false), style); err != nil || string(got) != "x"+want {
				t.Errorf("got %s, %v; want x%s", got, err, want)
			}
		}
	}
}

// same reports whether parsed, from encoding/json, is document.
func same(parsed, document any) bool {
	switch want := document.(type) {
	case []any:
		got, ok := parsed.([]any)
		return ok && slices.EqualFunc(got, want, same)
	case map[string]any:
		got, ok := parsed.(map[string]any)
		for key, v := range want {
			member, found := got[key]
			ok = ok && found && same(member, v)
		}
		return ok && len(got) == len(want)
	case float64:
		number, _ := parsed.(json.Number)
		got, err := number.Float64()
		return err == nil && got == want
	case nil, bool, string:
		return parsed == want
	}
	return parsed == json.Number(fmt.Sprint(document))
}

func TestTextParsesToTheStoredDocument(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		document := randomDocument(r, 3)
		text, err := Append(nil, encode(document, r.IntN(2) == 0), Style(r.IntN(2)))
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		var parsed any
		if err = errors.Join(err, decoder.Decode(&parsed)); err != nil || !same(parsed, document) {
			t.Fatalf("%#v became %s, %v", document, text, err)
		}
	}
}

func TestADocumentThatIsCutShortIsRefused(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		stored := encode(randomDocument(r, 2), r.IntN(2) == 0)
		for end := 1; end < len(stored); end++ {
			if text, err := Append(nil, stored[:end:end], Compact); !errors.Is(err, errCorrupt) {
				t.Fatalf("%d bytes of %x became %s, %v", end, stored, text, err)
			}
		}
	}
}

func TestNestingIsLimited(t *testing.T) {
	var document any
	for range maxDepth {
		document = []any{document}
	}
	want := strings.Repeat("[", maxDepth) + "null" + strings.Repeat("]", maxDepth)
	if text, err := Append(nil, encode(document, false), Compact); err != nil || string(text) != want {
		t.Errorf("at the limit: %s, %v", text, err)
	}
	if _, err := Append(nil, encode([]any{document}, false), Compact); !errors.Is(err, errTooDeep) {
		t.Errorf("past the limit: %v", err)
	}
}

func TestEntriesThatShareAValueCannotFillTheMemory(t *testing.T) {
	array := []byte{0, 0, 4, 0}
	for range 60 {
		head := binary.LittleEndian.AppendUint16([]byte{2, 0}, uint16(10+len(array)))
		array = slices.Concat(head, bytes.Repeat([]byte{byte(tagSmallArray), 10, 0}, 2), array)
	}
	if _, err := Append(nil, append([]byte{byte(tagSmallArray)}, array...), Compact); !errors.Is(err, errCorrupt) {
		t.Errorf("got %v", err)
	}
}

func TestTheLongestDoublesAreNotTakenForCorruption(t *testing.T) {
	document := slices.Repeat([]any{-math.SmallestNonzeroFloat64}, 100)
	if text, err := Append(nil, encode(document, false), Compact); err != nil || !json.Valid(text) {
		t.Errorf("got %d bytes, %v", len(text), err)
	}
}

func FuzzAppendPatched(f *testing.F) {
	r := rand.New(rand.NewPCG(5, 6))
	for i := range 20 {
		document := map[string]any{"a": []any{randomDocument(r, 2), packedTime(typeTime, 1, 2), opaque{typeDecimal, "\x03\x02\x81\x32"}}}
		f.Add(encode(document, i%2 == 0), diff(operation(i%3), "$.a[last-1]", randomDocument(r, 1)), i%4 == 0)
	}
	f.Fuzz(func(t *testing.T, stored, diffs []byte, server bool) {
		style := map[bool]Style{true: Server}[server]
		if text, err := AppendPatched(nil, stored, diffs, style); err == nil && utf8.Valid(text) && !json.Valid(text) {
			t.Errorf("%q is not JSON", text)
		}
	})
}
