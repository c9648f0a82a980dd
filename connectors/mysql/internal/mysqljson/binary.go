// Package mysqljson turns MySQL's binary JSON into text, and applies the partial
// updates that a binlog holds under binlog_row_value_options=PARTIAL_JSON.
package mysqljson

import (
	"encoding/binary"
	"errors"
)

// maxDepth is well past the 100 levels that the server stores.
const maxDepth = 200

var (
	errCorrupt = errors.New("the binary JSON is corrupt")
	errTooDeep = errors.New("the JSON is nested more than 200 levels deep")
)

type tag byte

const (
	tagSmallObject tag = iota
	tagLargeObject
	tagSmallArray
	tagLargeArray
	tagLiteral
	tagInt16
	tagUint16
	tagInt32
	tagUint32
	tagInt64
	tagUint64
	tagDouble
	tagString
	tagOpaque tag = 0x0f
)

// value is one JSON value. data starts with it and may run on past its end.
type value struct {
	tag  tag
	data []byte
}

// document returns the root. The server reads an empty document as null.
func document(stored []byte) value {
	if len(stored) == 0 {
		return value{tagLiteral, []byte{0}}
	}
	return value{tag(stored[0]), stored[1:]}
}

func (t tag) isContainer() bool { return t <= tagLargeArray }
func (t tag) isObject() bool    { return t <= tagLargeObject }

// container is an object or an array whose entry tables lie within data.
type container struct {
	data []byte
	// word is the size of a count or an offset: 2 or 4.
	word, count int
	// values and end are where the value entries start and end.
	values, end int
}

func (c *container) open(v value) error {
	c.data = v.data
	c.word = 2
	if v.tag == tagLargeObject || v.tag == tagLargeArray {
		c.word = 4
	}
	if len(c.data) < 2*c.word {
		return errCorrupt
	}
	size := c.wordAt(c.word)
	c.count = c.wordAt(0)
	c.values = 2 * c.word
	if v.tag.isObject() {
		c.values += c.count * (c.word + 2)
	}
	c.end = c.values + c.count*(1+c.word)
	if size > len(c.data) || c.end > size {
		return errCorrupt
	}
	c.data = c.data[:size]
	return nil
}

func (c *container) wordAt(at int) int {
	if c.word == 2 {
		return int(binary.LittleEndian.Uint16(c.data[at:]))
	}
	return int(binary.LittleEndian.Uint32(c.data[at:]))
}

func (c *container) key(i int) ([]byte, error) {
	entry := 2*c.word + i*(c.word+2)
	start := c.wordAt(entry)
	end := start + int(binary.LittleEndian.Uint16(c.data[entry+c.word:]))
	if end > len(c.data) {
		return nil, errCorrupt
	}
	return c.data[start:end], nil
}

func (c *container) element(i int) (value, error) {
	entry := c.values + i*(1+c.word)
	t := tag(c.data[entry])
	fitsInEntry := tagLiteral <= t && t <= tagUint16 || c.word == 4 && (t == tagInt32 || t == tagUint32)
	if fitsInEntry {
		return value{t, c.data[entry+1:]}, nil
	}
	start := c.wordAt(entry + 1)
	if start < c.end || start > len(c.data) {
		return value{}, errCorrupt
	}
	return value{t, c.data[start:]}, nil
}

// counted returns the bytes that follow a variable-length count.
func counted(data []byte) ([]byte, error) {
	n, size := binary.Uvarint(data)
	if size <= 0 || n > uint64(len(data)-size) {
		return nil, errCorrupt
	}
	return data[size:][:n], nil
}
