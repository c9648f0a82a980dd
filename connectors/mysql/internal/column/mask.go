package column

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha3"
	"crypto/sha512"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash"
	"math"
	"strings"
	"sync"
	"unicode/utf16"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// valueMapper changes a value, which may be null, on its way into the row.
type valueMapper func(d *Decoder, v connect.Value) connect.Value

// truncator counts text in UTF-16 units, as Java does, but splits no character.
func truncator(length int, c *tabledef.Column) valueMapper {
	isBinary := c.Type.IsBinary()
	return func(_ *Decoder, v connect.Value) connect.Value {
		switch {
		case v.Type() == connect.TypeBytes && isBinary && len(v.Bytes()) > length:
			return connect.Bytes(v.Bytes()[:length])
		case v.Type() == connect.TypeString && len(v.Text()) > length:
			units := 0
			for i, r := range v.Text() {
				units += utf16.RuneLen(r)
				if units > length {
					return connect.String(v.Text()[:i])
				}
			}
		}
		return v
	}
}

func hashByName(name string) (func() hash.Hash, error) {
	newHash, ok := map[string]func() hash.Hash{
		"MD5": md5.New, "SHA": sha1.New, "SHA1": sha1.New,
		"SHA224": sha256.New224, "SHA256": sha256.New, "SHA384": sha512.New384, "SHA512": sha512.New,
		"SHA512/224": sha512.New512_224, "SHA512/256": sha512.New512_256,
		"SHA3224": func() hash.Hash { return sha3.New224() }, "SHA3256": func() hash.Hash { return sha3.New256() },
		"SHA3384": func() hash.Hash { return sha3.New384() }, "SHA3512": func() hash.Hash { return sha3.New512() },
	}[strings.ReplaceAll(strings.ToUpper(name), "-", "")]
	if !ok {
		return nil, fmt.Errorf("unknown hash %q; use MD5, SHA-1, or a SHA-2 or SHA-3 hash such as SHA-256", name)
	}
	return newHash, nil
}

// hasher writes the salted hash in hexadecimal, cut to the column's length.
func (r *rule) hasher(length int) valueMapper {
	if length <= 0 {
		length = math.MaxInt
	}
	hashes := &sync.Pool{New: func() any { return r.newHash() }}
	return func(d *Decoder, v connect.Value) connect.Value {
		if v.IsNull() {
			return v
		}
		input := d.scratch[:0]
		input = append(input, r.salt...)
		if r.kind == ruleHashV1 {
			input = appendSerialized(input, v.Text())
		} else {
			input = append(input, v.Text()...)
		}
		h := hashes.Get().(hash.Hash)
		defer hashes.Put(h)
		h.Reset()
		h.Write(input)
		sum := h.Sum(input[:0])
		digits := hex.AppendEncode(sum, sum)
		d.keep(digits)
		digits = digits[len(sum):]
		return d.Arena.String(digits[:min(length, len(digits))])
	}
}

// appendSerialized appends what Java's ObjectOutputStream makes of a string.
func appendSerialized(dst []byte, text string) []byte {
	const streamHeader, shortString, longString = "\xac\xed\x00\x05", 0x74, 0x7c
	dst = append(dst, streamHeader...)
	size := len(appendModifiedUTF8(dst, text)) - len(dst)
	if size <= math.MaxUint16 {
		dst = binary.BigEndian.AppendUint16(append(dst, shortString), uint16(size))
	} else {
		dst = binary.BigEndian.AppendUint64(append(dst, longString), uint64(size))
	}
	return appendModifiedUTF8(dst, text)
}

func appendModifiedUTF8(dst []byte, text string) []byte {
	var units [2]uint16
	for _, r := range text {
		for _, c := range utf16.AppendRune(units[:0], r) {
			switch {
			case 0 < c && c < 0x80:
				dst = append(dst, byte(c))
			case c < 0x800:
				dst = append(dst, 0xc0|byte(c>>6), 0x80|byte(c&63))
			default:
				dst = append(dst, 0xe0|byte(c>>12), 0x80|byte(c>>6&63), 0x80|byte(c&63))
			}
		}
	}
	return dst
}
