package valuetext

import (
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/jsoncodec"
	"github.com/millrace-cdc/millrace/internal/java/biginteger"
)

const (
	headerDateLayout      = "2006-01-02"
	headerTimeLayout      = "15:04:05.000Z"
	headerTimestampLayout = headerDateLayout + "T" + headerTimeLayout
)

// headerNumber is bounded, so that a very long number stays text and costs nothing.
var headerNumber = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[+-]?\d{0,500}(?:\.(\d{0,500}))?(?:[eE]([+-]?\d{1,3}))?$`)
})

// Guesser reads text as Values.parseString does in Java, but only where the value is written as the
// same text again. So 007 and 1.10 stay strings. One goroutine at a time may use it.
type Guesser struct {
	decoder *jsoncodec.Decoder
	schemas connect.PlanCache[guessedType, *connect.Schema]
	text    []byte
}

type guessedType struct {
	typ     connect.Type
	logical string
	scale   int
}

// NewGuesser returns a guesser with no schemas yet.
func NewGuesser() *Guesser { return &Guesser{decoder: jsoncodec.NewDecoder(jsoncodec.Options{})} }

// Guess returns the value that data looks like. The result may share data.
func (g *Guesser) Guess(arena *connect.Arena, data []byte) (*connect.Schema, connect.Value) {
	if data == nil {
		return nil, connect.Value{}
	}
	v := connect.Bytes(data)
	if utf8.Valid(data) {
		v = arena.String(data)
		switch text := v.Text(); {
		case text == "":
		case text == "true" || text == "false":
			v = connect.Bool(text == "true")
		case text[0] == '{' || text[0] == '[':
			if tree, err := g.decoder.Decode(arena, nil, data); err == nil && g.writesAs(nil, tree, text) {
				return nil, tree
			}
		case strings.IndexByte("0123456789+-", text[0]) >= 0:
			if number, as, ok := guessNumberOrInstant(text); ok {
				if schema := g.schemaOf(number, as); g.writesAs(schema, number, text) {
					return schema, number
				}
			}
		}
	}
	return g.schemaOf(v, guessedType{}), v
}

func (g *Guesser) writesAs(schema *connect.Schema, v connect.Value, text string) bool {
	g.text = AppendHeader(g.text[:0], schema, v)
	return string(g.text) == text
}

func (g *Guesser) schemaOf(v connect.Value, guess guessedType) *connect.Schema {
	guess.typ = v.Type()
	schema, _ := g.schemas.Get(guess, guessedType.schema)
	return schema
}

func (g guessedType) schema() (*connect.Schema, error) {
	s := &connect.Schema{Type: g.typ, Name: g.logical}
	if g.logical != "" {
		s.Version = 1
	}
	if g.logical == connect.LogicalDecimal {
		s.Parameters = []connect.Parameter{{Name: "scale", Value: strconv.Itoa(g.scale)}}
	}
	return s, nil
}

func guessNumberOrInstant(text string) (connect.Value, guessedType, bool) {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return narrowest(n), guessedType{}, true
	}
	if t, err := time.Parse(headerDateLayout, text); err == nil {
		return connect.Int32(int32(t.UnixMilli() / millisPerDay)), guessedType{logical: connect.LogicalDate}, true
	}
	if t, err := time.Parse(headerTimestampLayout, text); err == nil {
		return connect.Int64(t.UnixMilli()), guessedType{logical: connect.LogicalTimestamp}, true
	}
	if t, err := time.Parse(headerTimestampLayout, "1970-01-01T"+text); err == nil {
		return connect.Int32(int32(t.UnixMilli())), guessedType{logical: connect.LogicalTime}, true
	}
	return guessNumber(text)
}

// guessNumber takes Java's choice: an integer if the number is one, else the
// narrowest float that does not overflow, else a decimal.
func guessNumber(text string) (_ connect.Value, _ guessedType, ok bool) {
	parts := headerNumber().FindStringSubmatch(text)
	if parts == nil {
		return connect.Value{}, guessedType{}, false
	}
	number, ok := new(big.Rat).SetString(text)
	if !ok {
		return connect.Value{}, guessedType{}, false
	}
	exponent, _ := strconv.Atoi(parts[2])
	scale := len(parts[1]) - exponent
	single, _ := number.Float32()
	double, _ := number.Float64()
	switch {
	case number.IsInt() && number.Num().IsInt64():
		return narrowest(number.Num().Int64()), guessedType{}, true
	case scale != 0 && !math.IsInf(float64(single), 0):
		return connect.Float32(single), guessedType{}, true
	case scale != 0 && !math.IsInf(double, 0):
		return connect.Float64(double), guessedType{}, true
	}
	mantissa, _, _ := strings.Cut(strings.ToLower(text), "e")
	unscaled, _ := new(big.Int).SetString(strings.Replace(mantissa, ".", "", 1), 10)
	return connect.Bytes(biginteger.Bytes(unscaled)), guessedType{logical: connect.LogicalDecimal, scale: scale}, true
}

func narrowest(n int64) connect.Value {
	switch n {
	case int64(int8(n)):
		return connect.Int8(int8(n))
	case int64(int16(n)):
		return connect.Int16(int16(n))
	case int64(int32(n)):
		return connect.Int32(int32(n))
	default:
		return connect.Int64(n)
	}
}
