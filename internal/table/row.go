package table

import (
	"bytes"
	"encoding/json"
	"errors"
	"strconv"

	"github.com/millrace-cdc/millrace/connect"
)

// Row is a landed line, split into its fields.
type Row map[string]json.RawMessage

// ParseRow splits a line.
func ParseRow(line []byte) (r Row, _ error) {
	if err := json.Unmarshal(line, &r); err != nil || r == nil {
		return nil, errors.New("it is no JSON object, so readers fail on it too")
	}
	return r, nil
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
