package jsoncodec

import (
	"strings"
)

// Member is a member of an object. Both parts are as they are written, quotes and escapes included.
type Member struct{ Name, Value string }

// AppendMembers splits an object without allocating. It returns false unless the text starts with a canonical JSON object.
func AppendMembers(dst []Member, object string) ([]Member, bool) {
	for i, separator := 0, byte('{'); at(object, i) == separator && at(object, i+1) == '"'; separator = ',' {
		colon := canonicalStringEnd(object, i+1)
		if at(object, colon) != ':' {
			return dst, false
		}
		end := canonicalEnd(object, colon+1, 1)
		if end == invalid {
			return dst, false
		}
		dst = append(dst, Member{object[i+1 : colon], object[colon+1 : end]})
		if at(object, end) == '}' {
			return dst, true
		}
		i = end
	}
	return dst, strings.HasPrefix(object, "{}")
}

// AppendUnquoted appends the content of a string in canonical JSON.
func AppendUnquoted(dst []byte, quoted string) []byte {
	return appendUnescaped(dst, quoted[1:len(quoted)-1])
}
