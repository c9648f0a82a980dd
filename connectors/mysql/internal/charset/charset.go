// Package charset decodes text in MySQL's character sets, to the characters that
// the server itself converts it to.
package charset

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// Charset decodes one character set. It is safe for concurrent use.
type Charset struct {
	name     string
	maxBytes int
	// keeps reports whether text has the same bytes in UTF-8. It is nil if even ASCII text differs.
	keeps func(text []byte) bool
	next  nextFunc
	// collations are the ids of its collations, as inclusive ranges.
	collations []idRange
}

// nextFunc reads the first character of text, which is not empty. It returns
// noChar for bytes that have none.
type nextFunc func(text []byte) (r rune, size int)

const noChar rune = -1

type idRange struct{ first, last int }

// ByName returns the character set that MySQL calls name, in any letter case.
func ByName(name string) (c *Charset, ok bool) {
	if strings.EqualFold(name, "utf8") {
		name = "utf8mb3"
	}
	return find(func(c *Charset) bool { return strings.EqualFold(c.name, name) })
}

// ByCollation returns the character set of a MySQL or MariaDB collation id.
func ByCollation(id int) (c *Charset, ok bool) {
	const noPad = 1024 // MariaDB's NO PAD collations have the id of the padded one plus this.
	if noPad < id && id < 2*noPad {
		id -= noPad
	}
	holdsID := func(r idRange) bool { return r.first <= id && id <= r.last }
	return find(func(c *Charset) bool { return slices.ContainsFunc(c.collations, holdsID) })
}

func find(wanted func(*Charset) bool) (c *Charset, ok bool) {
	if i := slices.IndexFunc(all, wanted); i >= 0 {
		return all[i], true
	}
	return nil, false
}

// Name returns MySQL's name for the character set.
func (c *Charset) Name() string { return c.name }

// MaxBytes returns the size of its longest character.
func (c *Charset) MaxBytes() int { return c.maxBytes }

// Keeps reports whether text needs no decoding, because it reads the same as UTF-8.
func (c *Charset) Keeps(text []byte) bool { return c.keeps != nil && c.keeps(text) }

// Decode returns text as UTF-8. Bytes that are no character become U+FFFD.
func (c *Charset) Decode(text []byte) string {
	if !c.Keeps(text) {
		text, _ = c.Append(nil, text)
	}
	return string(text)
}

// Append is Decode into a buffer. It also reports whether no bytes were replaced.
func (c *Charset) Append(dst, text []byte) (decoded []byte, intact bool) {
	intact = true
	for len(text) > 0 {
		r, size := c.next(text)
		if r == noChar {
			intact = false
		}
		dst = utf8.AppendRune(dst, r)
		text = text[size:]
	}
	return dst, intact
}

func isASCII(text []byte) bool {
	var bits byte
	for _, c := range text {
		bits |= c
	}
	return bits < utf8.RuneSelf
}
