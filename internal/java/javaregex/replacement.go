package javaregex

import (
	"errors"
	"fmt"
	"strings"
)

// Replacement is the parsed argument of Java's Matcher.replaceFirst.
type Replacement struct {
	parts []replacementPart
}

// replacementPart is a group if literal is empty.
type replacementPart struct {
	literal string
	group   int
}

// ParseReplacement reads text, in which $1 and ${name} stand for groups of re
// and a backslash quotes the next character.
func ParseReplacement(re *Regex, text string) (Replacement, error) {
	var parts []replacementPart
	for text != "" {
		var part replacementPart
		switch special := strings.IndexAny(text, `\$`); {
		case special < 0:
			part.literal, text = text, ""
		case special > 0:
			part.literal, text = text[:special], text[special:]
		case text == `\`:
			return Replacement{}, errors.New(`a backslash at the end quotes nothing; write \\ for a backslash`)
		case text[0] == '\\':
			part.literal, text = text[1:2], text[2:]
		default:
			var err error
			part.group, text, err = re.cutGroupReference(text[1:])
			if err != nil {
				return Replacement{}, err
			}
		}
		parts = append(parts, part)
	}
	return Replacement{parts}, nil
}

// cutGroupReference reads what follows a dollar sign.
func (re *Regex) cutGroupReference(text string) (group int, rest string, err error) {
	if braced, ok := strings.CutPrefix(text, "{"); ok {
		name, rest, closed := strings.Cut(braced, "}")
		if group, known := re.groupByName[name]; closed && known {
			return group, rest, nil
		}
		return 0, "", fmt.Errorf("the regular expression has no group named %q; write ${name} or $1", name)
	}
	if text == "" || !isDecimalDigit(rune(text[0])) {
		return 0, "", errors.New(`$ must be followed by a group number or {name}; write \$ for a dollar sign`)
	}
	group, text = int(text[0]-'0'), text[1:]
	if group > re.groups {
		return 0, "", fmt.Errorf("$%d names no group: the regular expression has %d", group, re.groups)
	}
	// Further digits count only while they still name a group.
	for text != "" && isDecimalDigit(rune(text[0])) && group*10+int(text[0]-'0') <= re.groups {
		group, text = group*10+int(text[0]-'0'), text[1:]
	}
	return group, text, nil
}

func isDecimalDigit(r rune) bool { return '0' <= r && r <= '9' }
func isASCIILetter(r rune) bool  { return 'a' <= r|0x20 && r|0x20 <= 'z' }
