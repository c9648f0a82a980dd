package apply

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/millrace-cdc/millrace/internal/runtime/secrets"
)

// document is a file of valid JSON. Unlike [json.Unmarshal], it knows each key's line, and notices a key that is there twice.
type document struct {
	path string
	text []byte
}

// member is a key of an object, and its value.
type member struct {
	key   string
	value json.RawMessage
	line  int
	// offset is where the value starts in the document.
	offset int
}

// foldKey gives one spelling to the keys that a worker takes for the same.
func foldKey(key string) string { return strings.ToLower(strings.TrimSpace(key)) }

func (m member) is(key string) bool { return foldKey(m.key) == key }

func (m member) isObject() bool { return m.value[0] == '{' }

// newDocument takes UTF-8, or the UTF-16 that PowerShell writes.
func newDocument(path string, content []byte) (document, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), bytes.TrimPrefix(content, []byte("\uFEFF")))
	d := document{path, text}
	if err != nil {
		return d, fmt.Errorf("%s: %w", path, err)
	}
	for i, line := range bytes.Split(text, []byte("\n")) {
		if !utf8.Valid(line) || bytes.Contains(line, []byte{0}) {
			return d, d.errorAt(i+1, "this is not UTF-8; save the file in that encoding")
		}
	}
	if !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) && (json.Valid(text) || len(bytes.TrimSpace(text)) == 0) {
		return d, d.errorAt(1, `expected one connector, as {"name": …, "config": {…}} or as its config alone`)
	}
	err = json.Unmarshal(text, new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset, cause := explainSyntax(text, int(syntax.Offset)-1)
		return d, d.errorAt(1+bytes.Count(text[:offset], []byte("\n")), "%s", cause)
	}
	return d, err
}

// explainSyntax says what is wrong at the byte where the JSON went bad. It quotes nothing, since that may be part of a password.
func explainSyntax(text []byte, bad int) (offset int, cause string) {
	before := bytes.TrimSpace(text[:bad])
	switch {
	case errors.Is(json.NewDecoder(bytes.NewReader(text)).Decode(new(json.RawMessage)), io.ErrUnexpectedEOF):
		return bad, "the file ends too early; a closing brace or quote is missing"
	case json.Valid(before):
		return bad, "there is more text after the closing brace; a file holds one connector"
	case bytes.HasSuffix(text[:bad], []byte(`\`)):
		return bad, `JSON needs each backslash twice, as in "shop\\.orders"`
	case text[bad] == '/', text[bad] == '#':
		return bad, "JSON has no comments"
	case text[bad] == '}' && bytes.HasSuffix(before, []byte(",")):
		return len(before), "JSON allows no comma after the last setting"
	case text[bad] == '\n', text[bad] == '\r', text[bad] == '\t':
		return bad, "a closing quote is missing, or a value has a tab or a line break"
	case text[bad] == '"' && bytes.Contains(text[len(before):bad], []byte("\n")):
		return len(before), "a comma is missing at the end of the line"
	}
	return bad, `this is not JSON; expected "setting": "value", in straight double quotes and with commas between the settings`
}

func (d document) errorAt(line int, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s", d.path, line, fmt.Sprintf(format, args...))
}

// members lists the object that starts at an offset.
func (d document) members(offset int) ([]member, error) {
	decoder := json.NewDecoder(bytes.NewReader(d.text[offset:]))
	if _, err := decoder.Token(); err != nil {
		return nil, err
	}
	var members []member
	lineOf := map[string]int{}
	line, counted := 1, 0
	for decoder.More() {
		key, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		keyEnd := offset + int(decoder.InputOffset())
		line += bytes.Count(d.text[counted:keyEnd], []byte("\n"))
		counted = keyEnd
		m := member{key: key.(string), line: line}
		if err := decoder.Decode(&m.value); err != nil {
			return nil, err
		}
		m.offset = offset + int(decoder.InputOffset()) - len(m.value)
		if first, twice := lineOf[foldKey(m.key)]; twice {
			return nil, d.errorAt(line, "%s is also on line %d; keep one of them", secrets.Key(m.key), first)
		}
		lineOf[foldKey(m.key)] = line
		members = append(members, m)
	}
	return members, nil
}

// scalar returns a value as text, or nil for null. A number keeps its digits.
func (d document) scalar(m member) (value *string, err error) {
	switch m.value[0] {
	case '{', '[':
		return nil, d.errorAt(m.line, "%s holds an array or an object; a config is flat, and a list in it is one comma-separated string", secrets.Key(m.key))
	case '"', 'n':
		err = json.Unmarshal(m.value, &value)
		return value, err
	}
	return new(string(m.value)), nil
}
