package history

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/jsoncodec"
)

// Decoder reads the history's entries. A start reads all of them, which would take encoding/json seconds for a long history.
// The zero Decoder is ready to use, by one goroutine at a time.
type Decoder struct {
	json  jsoncodec.Decoder
	arena connect.Arena
	// offset is the last position, and members its JSON. All records of a snapshot have the same.
	offset  connect.SourceOffset
	members []connect.Value
}

// decode reports false for anything but a history record. Clone the record's statement, position or tables before keeping many.
func (d *Decoder) decode(entry []byte) (r *record, ok bool) {
	d.arena.Reset()
	rest, table := withoutTable(entry)
	root, err := d.json.Decode(&d.arena, nil, rest)
	at := member(root, "position")
	if err != nil || at.Type() != connect.TypeMap {
		return nil, false
	}
	r = &record{
		Server: sharedText(member(root, "source"), "server"), Position: d.offsetOf(at), Millis: integer(scalar(member(root, "ts_ms"))),
		DatabaseName: text(root, "databaseName"), DDL: sharedText(root, "ddl"),
	}
	if changes := member(root, "tableChanges"); changes.Type() == connect.TypeArray {
		r.TableChanges = make([]tableChange, len(changes.Elements()))
		for i, c := range changes.Elements() {
			change := &r.TableChanges[i]
			*change = tableChange{Type: sharedText(c, "type"), ID: text(c, "id"), PreviousID: text(c, "previousId"), Comment: text(c, "comment")}
			if stored := member(c, "table"); stored.Type() == connect.TypeBoolean {
				change.Table = table
			} else if !stored.IsNull() {
				change.Table = jsonOf(stored)
			}
		}
	}
	extra := member(root, "millrace")
	return r, extra.IsNull() || json.Unmarshal(jsonOf(extra), &r.Millrace) == nil
}

// MayBeOf is a quick test of whether an entry's server has a prefix. The server is an entry's first member.
func MayBeOf(serverPrefix string, entry []byte) bool {
	const beforeServer = 64
	return bytes.Contains(entry[:min(len(entry), beforeServer+len(serverPrefix))], []byte(serverPrefix))
}

// withoutTable cuts out an entry's first table, which is most of it and is rarely needed, and puts true in its place.
// It finds the table by its indentation, since no JSON string holds a line break. An entry in another layout stays whole.
func withoutTable(entry []byte) (rest, table []byte) {
	const indent, name = "\n    ", `"table" : `
	start := bytes.Index(entry, []byte(name+"{"+indent+"  \""))
	if start < 0 || !bytes.HasSuffix(entry[:start], []byte(indent)) {
		return entry, nil
	}
	start += len(name)
	for end := start; ; {
		brace := bytes.IndexByte(entry[end:], '}')
		if brace < 0 {
			return entry, nil
		}
		end += brace + 1
		if bytes.HasSuffix(entry[:end], []byte(indent+"}")) {
			return bytes.Join([][]byte{entry[:start], entry[end:]}, []byte("true")), entry[start:end]
		}
	}
}

// member returns null unless object is an object with such a member.
func member(object connect.Value, name string) (v connect.Value) {
	if object.Type() == connect.TypeMap {
		v, _ = object.Lookup(name)
	}
	return v
}

func text(object connect.Value, name string) string { return strings.Clone(sharedText(object, name)) }

func sharedText(object connect.Value, name string) string {
	if v := member(object, name); v.Type() == connect.TypeString {
		return v.Text()
	}
	return ""
}

// offsetOf returns a map that must not be changed.
func (d *Decoder) offsetOf(position connect.Value) connect.SourceOffset {
	isSame := func(a, b connect.Value) bool { return a.Type() < connect.TypeArray && a.Equal(b) } // Nested values do not outlive the arena's reset.
	if d.offset != nil && slices.EqualFunc(d.members, position.Elements(), isSame) {
		return d.offset
	}
	d.offset, d.members = connect.SourceOffset{}, append(d.members[:0], position.Elements()...)
	for pairs := d.members; len(pairs) > 0; pairs = pairs[2:] {
		d.offset[pairs[0].Text()] = scalar(pairs[1])
	}
	return d.offset
}

func scalar(v connect.Value) any {
	switch v.Type() {
	case connect.TypeString:
		return v.Text()
	case connect.TypeInt64:
		return v.Int()
	case connect.TypeFloat64:
		return v.Float()
	case connect.TypeBoolean:
		return v.Bool()
	default:
		return nil
	}
}

func jsonOf(v connect.Value) []byte {
	text, _ := new(jsoncodec.Encoder).Append(nil, nil, v) // What was read as JSON can be written as JSON.
	return text
}
