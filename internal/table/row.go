package table

import (
	"bytes"
	"encoding/json"
	"errors"
	"strconv"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/jsoncodec"
)

// Row is a landed line, split into its fields.
type Row map[string]json.RawMessage

// usualFields is enough for a narrow table and its added fields.
const usualFields = 24

// ParseRow splits a line. The row is valid for as long as the line is.
func ParseRow(line []byte) (Row, error) {
	r := make(Row, usualFields)
	if jsoncodec.SplitObject(line, func(name string, value []byte) { r[name] = value }) {
		return r, nil
	}
	var parsed Row
	if err := json.Unmarshal(line, &parsed); err != nil || parsed == nil {
		return nil, errors.New("it is no JSON object, so readers fail on it too")
	}
	return parsed, nil
}

// Text returns a field as [TextOf] does, or "" if it is null or missing.
func (r Row) Text(name string) string {
	if IsNull(r[name]) {
		return ""
	}
	return TextOf(r[name])
}

// Int returns a field's number, or 0 if it has none.
func (r Row) Int(name string) int64 {
	n, _ := strconv.ParseInt(r.Text(name), 10, 64)
	return n
}

// TextOf returns the content of a JSON string, and any other value as it is written.
func TextOf(value json.RawMessage) string {
	if len(value) < 2 || value[0] != '"' {
		return string(value)
	}
	if bytes.IndexByte(value, '\\') < 0 {
		return string(value[1 : len(value)-1])
	}
	var content string
	_ = json.Unmarshal(value, &content) // It was checked when its line was parsed.
	return content
}

// IsNull reports whether a value is null or missing.
func IsNull(value json.RawMessage) bool { return len(value) == 0 || value[0] == 'n' }

// holds reports whether a landed value says the same as a string or an integer.
func holds(landed json.RawMessage, v connect.Value) bool {
	if v.Type().IsInteger() {
		return TextOf(landed) == strconv.FormatInt(v.Int(), 10)
	}
	return v.Type() == connect.TypeString && TextOf(landed) == v.Text()
}
