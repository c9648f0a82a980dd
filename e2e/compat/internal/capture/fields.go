package capture

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// mismatch is one field that differs. A side's text is JSON, or empty if that side lacks the field.
type mismatch struct {
	field          string
	java, millrace string
}

// isExtraDigits recognises a large number that a JDK before 19 prints with more digits than it needs.
func (m mismatch) isExtraDigits() bool {
	const floatDigits = 9
	digits, _, large := strings.Cut(strings.TrimPrefix(m.java, "-"), "E")
	same := func(bits int) bool {
		theirs, err1 := strconv.ParseFloat(m.java, bits)
		ours, err2 := strconv.ParseFloat(m.millrace, bits)
		return err1 == nil && err2 == nil && theirs == ours
	}
	return large && strings.Contains(m.millrace, "E") && len(m.java) > len(m.millrace) &&
		(same(64) || len(digits)-len(".") <= floatDigits && same(32))
}

func diffRecords(java, millrace Record) []mismatch {
	return slices.Concat(
		diffBodies("key", java.Key, millrace.Key),
		diffBodies("value", java.Value, millrace.Value),
		diffMembers("headers", headerMembers(java), headerMembers(millrace), diffBodies))
}

func headerMembers(r Record) []member {
	members := make([]member, len(r.Headers))
	for i, header := range r.Headers {
		members[i] = member{name: header.Key, body: header.Value}
	}
	return numberRepeats(members)
}

// diffBodies returns nothing only if the bytes are equal. It parses JSON just to say where they differ.
func diffBodies(field string, java, millrace []byte) []mismatch {
	if sameBytes(java, millrace) {
		return nil
	}
	javaMembers, javaTail, javaKind := split(java)
	ourMembers, ourTail, ourKind := split(millrace)
	if javaKind == 0 || javaKind != ourKind {
		return []mismatch{{field, display(java), display(millrace)}}
	}
	found := diffMembers(field, javaMembers, ourMembers, diffBodies)
	if javaTail != ourTail {
		found = append(found, mismatch{field + ".(layout)", strconv.Quote(javaTail), strconv.Quote(ourTail)})
	}
	return found
}

func diffMembers(field string, java, millrace []member, diff func(string, []byte, []byte) []mismatch) []mismatch {
	var found []mismatch
	var javaOrder, ourOrder []string
	for i, theirs := range java {
		path := field + "." + theirs.name
		at := slices.IndexFunc(millrace, func(m member) bool { return m.name == theirs.name })
		if at < 0 {
			found = append(found, mismatch{field: path, java: display(theirs.body)})
			continue
		}
		javaOrder = append(javaOrder, theirs.name)
		found = append(found, diff(path, theirs.body, millrace[at].body)...)
		// Only a member that is not the first has a comma before it.
		if prefix := millrace[at].prefix; prefix != theirs.prefix && (i == 0) == (at == 0) {
			found = append(found, mismatch{path + ".(layout)", strconv.Quote(theirs.prefix), strconv.Quote(prefix)})
		}
	}
	for _, ours := range millrace {
		if slices.Contains(javaOrder, ours.name) {
			ourOrder = append(ourOrder, ours.name)
		} else {
			found = append(found, mismatch{field: field + "." + ours.name, millrace: display(ours.body)})
		}
	}
	if !slices.Equal(javaOrder, ourOrder) {
		theirs, _ := json.Marshal(javaOrder) // Strings always marshal.
		ours, _ := json.Marshal(ourOrder)
		found = append(found, mismatch{field + ".(order)", string(theirs), string(ours)})
	}
	return found
}

// member is a part of a JSON object or array. prefix is all the text between the previous body and this one.
type member struct {
	name   string
	prefix string
	body   []byte
}

// split cuts an object or array one level deep. kind is its opening bracket, or 0 for any other body.
func split(body []byte) (members []member, tail string, kind json.Delim) {
	if !json.Valid(body) {
		return nil, "", 0
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	first, _ := decoder.Token() // Valid JSON decodes without error, here and below.
	kind, _ = first.(json.Delim)
	if kind == 0 {
		return nil, "", 0
	}
	previous := 0
	for decoder.More() {
		var name string
		if kind == '{' {
			key, _ := decoder.Token()
			name, _ = key.(string)
		}
		var raw json.RawMessage
		_ = decoder.Decode(&raw)
		if kind == '[' {
			name = elementName(raw, len(members))
		}
		end := int(decoder.InputOffset())
		members = append(members, member{name, string(body[previous : end-len(raw)]), raw})
		previous = end
	}
	return numberRepeats(members), string(body[previous:]), kind
}

// elementName calls a schema's field or a table's column by its name, and any other element by its index.
func elementName(raw []byte, index int) string {
	var element struct{ Field, Name string }
	_ = json.Unmarshal(raw, &element) // Anything but such an object leaves both empty.
	return cmp.Or(element.Field, element.Name, strconv.Itoa(index))
}

func numberRepeats(members []member) []member {
	seen := map[string]int{}
	for i, m := range members {
		seen[m.name]++
		if seen[m.name] > 1 {
			members[i].name += "#" + strconv.Itoa(seen[m.name])
		}
	}
	return members
}

// display gives JSON as it is, and any other body as a quoted string.
func display(body []byte) string {
	switch {
	case body == nil:
		return `"<no bytes>"`
	case json.Valid(body):
		return string(body)
	default:
		return strconv.Quote(string(body))
	}
}
