package binlog

import (
	"encoding/binary"
	"math/bits"
)

// cursor reads an event's fields. Past the end it returns zeros, and err then returns ErrMalformed.
type cursor struct {
	rest  []byte
	short bool
}

func (c *cursor) bytes(n int) []byte {
	if n < 0 || n > len(c.rest) {
		c.rest, c.short = nil, true
		return nil
	}
	b := c.rest[:n]
	c.rest = c.rest[n:]
	return b
}

// uint reads a little-endian number of n bytes, which are at most eight.
func (c *cursor) uint(n int) (v uint64) {
	if len(c.rest) >= 8 { // One load is quicker than the loop, and small transactions are mostly such numbers.
		v = binary.LittleEndian.Uint64(c.rest) & (1<<(8*n) - 1)
		c.rest = c.rest[n:]
		return v
	}
	for i, b := range c.bytes(n) {
		v |= uint64(b) << (8 * i)
	}
	return v
}

// counted reads bytes that follow a one-byte length.
func (c *cursor) counted() []byte { return c.bytes(int(c.uint(1))) }

// packed reads the client protocol's length-encoded number.
func (c *cursor) packed() uint64 {
	switch first := c.uint(1); first {
	case 0xfc:
		return c.uint(2)
	case 0xfd:
		return c.uint(3)
	case 0xfe:
		return c.uint(8)
	default:
		return first
	}
}

// varint reads a number whose first byte's trailing ones count the further bytes.
func (c *cursor) varint() uint64 {
	first := c.uint(1)
	more := bits.TrailingZeros8(^uint8(first))
	if more == 8 {
		return c.uint(8)
	}
	return (first | c.uint(more)<<8) >> (more + 1)
}

func (c *cursor) err() error {
	if c.short {
		return ErrMalformed
	}
	return nil
}
