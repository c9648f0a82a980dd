package avrodata

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"unicode"
)

// name returns a field's name, or one part of a type's, as Avro gets it. Like
// Java's Avro it takes letters of any script.
func (o Options) name(name string) (string, error) {
	if o.ScrubInvalidNames {
		name = scrub(name)
	}
	for i, c := range name {
		if c != '_' && !unicode.IsLetter(c) && (i == 0 || !unicode.IsDigit(c)) {
			return "", fmt.Errorf("Avro does not allow the name %q; set scrub.invalid.names=true, or the source's "+
				"schema.name.adjustment.mode and field.name.adjustment.mode to avro", name)
		}
	}
	if name == "" {
		return "", errors.New("Avro does not allow an empty name; rename the field or the schema")
	}
	return name, nil
}

// fullName checks only the last part, since Java's Avro takes any namespace.
func (o Options) fullName(full string) (_ string, err error) {
	parts := strings.Split(full, ".")
	if o.ScrubInvalidNames {
		for i := range parts {
			parts[i] = scrub(parts[i])
		}
	}
	parts[len(parts)-1], err = o.name(parts[len(parts)-1])
	return strings.Join(parts, "."), err
}

// scrub encodes name as Java's URLEncoder does, and then replaces each character that is left over and that Avro does not allow.
func scrub(name string) string {
	encoded := url.QueryEscape(strings.ReplaceAll(name, "*", "_"))
	if encoded != "" && '0' <= encoded[0] && encoded[0] <= '9' {
		encoded = "x" + encoded
	}
	return scrubbedCharacters.Replace(encoded)
}

var scrubbedCharacters = strings.NewReplacer("~", "_7E", "%", "_", "+", "_", "-", "_", ".", "_")

// memberName returns the name of the field that holds a union's member in Connect.
func (o Options) memberName(member *node) string {
	switch _, short := splitName(member.name); {
	case member.name == "":
		return string(member.kind)
	case o.Enhanced:
		return member.name
	default:
		return short
	}
}
