package column_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/millrace-cdc/millrace/connect"
)

// sample is a column type with random parameters.
type sample struct {
	sql    string
	logged logged
	// cell returns a random value as a row image holds it.
	cell func() []byte
	// want converts go-mysql's reading of a cell to the value under default settings.
	want func(oracle any) connect.Value
}

type sampler struct{ *rand.Rand }

func newSampler(seed uint64) sampler { return sampler{rand.New(rand.NewPCG(seed, 0))} }

func pick[T any](r sampler, choices ...T) T { return choices[r.IntN(len(choices))] }

// below favours the ends of the range.
func (r sampler) below(n int) int { return pick(r, 0, n-1, r.IntN(n), r.IntN(n)) }

func (r sampler) bits(n int) uint64 {
	return pick(r, 0, math.MaxUint64, 1<<63, 1<<63-1, r.Uint64(), r.Uint64()) >> (64 - n)
}

func (r sampler) families() []func() sample {
	return []func() sample{
		r.integer, r.decimal, r.float, r.double, r.bit, r.year, r.date, r.dateTime, r.oldDateTime, r.timestamp, r.oldTimestamp,
		r.duration, r.text, r.binary, r.enum, r.set, r.document, r.vector,
	}
}

func (r sampler) integer() sample {
	i, unsigned := r.IntN(5), r.IntN(2)
	size := []int{1, 2, 3, 4, 8}[i]
	width := [][]int{{8, 16, 32, 32, 64}, {16, 32, 32, 64, 64}}[unsigned][i]
	return sample{
		sql:    []string{"TINYINT", "SMALLINT", "MEDIUMINT", "INT", "BIGINT"}[i] + []string{"", " UNSIGNED"}[unsigned],
		logged: logged{[]byte{mysql.MYSQL_TYPE_TINY, mysql.MYSQL_TYPE_SHORT, mysql.MYSQL_TYPE_INT24, loggedInt[0], loggedBigInt[0]}[i]},
		cell:   func() []byte { return littleEndian(r.bits(8*size), size) },
		want: func(oracle any) connect.Value {
			n := number(fmt.Sprint(oracle)).Int64()
			if unsigned == 1 && size == 8 {
				return connect.Uint64(uint64(n))
			}
			if unsigned == 1 && n < 0 {
				n += 1 << (8 * size)
			}
			return map[int]connect.Value{
				8: connect.Int8(int8(n)), 16: connect.Int16(int16(n)), 32: connect.Int32(int32(n)), 64: connect.Int64(n),
			}[width]
		},
	}
}

func number(digits string) *big.Int {
	n, _ := new(big.Int).SetString(digits, 10)
	return n
}

func (r sampler) decimal() sample {
	precision := 1 + r.below(65)
	scale := r.below(min(precision, 30) + 1)
	whole := precision - scale
	groups := slices.Concat([]int{whole % 9}, slices.Repeat([]int{9}, whole/9+scale/9), []int{scale % 9})
	return sample{
		sql:    fmt.Sprintf("DECIMAL(%d,%d)", precision, scale),
		logged: logged{mysql.MYSQL_TYPE_NEWDECIMAL, byte(precision), byte(scale)},
		cell: func() (stored []byte) {
			for _, digits := range groups {
				size := []int{0, 1, 1, 2, 2, 3, 3, 4, 4, 4}[digits]
				stored = append(stored, bigEndian(uint64(r.below(int(math.Pow10(digits)))), size)...)
			}
			stored[0] ^= 0x80
			sign := pick[byte](r, 0, 0xff)
			for i := range stored {
				stored[i] ^= sign
			}
			return stored
		},
		want: func(oracle any) connect.Value {
			n := number(strings.Replace(oracle.(string), ".", "", 1))
			size := n.BitLen()/8 + 1
			if n.Sign() < 0 {
				size = new(big.Int).Not(n).BitLen()/8 + 1
				n.Add(n, new(big.Int).Lsh(big.NewInt(1), uint(8*size)))
			}
			return connect.Bytes(n.FillBytes(make([]byte, size)))
		},
	}
}

func (r sampler) float() sample {
	return sample{
		"FLOAT", logged{mysql.MYSQL_TYPE_FLOAT, 4},
		func() []byte { return littleEndian(r.bits(32)&^(1<<23), 4) }, // The clear bit keeps it finite.
		func(oracle any) connect.Value { return connect.Float32(oracle.(float32)) },
	}
}

func (r sampler) double() sample {
	return sample{
		"DOUBLE", logged{mysql.MYSQL_TYPE_DOUBLE, 8},
		func() []byte { return littleEndian(r.bits(64)&^(1<<52), 8) },
		func(oracle any) connect.Value { return connect.Float64(oracle.(float64)) },
	}
}

func (r sampler) bit() sample {
	length := 1 + r.below(64)
	return sample{
		fmt.Sprintf("BIT(%d)", length), logged{mysql.MYSQL_TYPE_BIT, byte(length % 8), byte(length / 8)},
		func() []byte { return bigEndian(r.bits(length), (length+7)/8) },
		func(oracle any) connect.Value {
			if length == 1 {
				return connect.Bool(oracle.(int64) == 1)
			}
			return connect.Bytes(littleEndian(uint64(oracle.(int64)), (length+7)/8))
		},
	}
}

// letters returns up to most characters of one to four bytes each.
func (r sampler) letters(most int) string {
	letters := make([]rune, r.below(most+1))
	for i := range letters {
		letters[i] = pick(r, 'a', 0, '"', 'é', '中', '😀')
	}
	return string(letters)
}

// stringType returns a CHAR, VARCHAR or TEXT, or the same of bytes, and the size of a value's length.
func (r sampler) stringType(names [3]string, charSize int) (s sample, length, prefix int) {
	length, prefix = 1+r.below(255), 1
	if length*charSize > 255 {
		prefix = 2
	}
	switch kind := r.IntN(3); kind {
	case 0, 1:
		s.sql = fmt.Sprintf("%s(%d)", names[kind], length)
		s.logged = []func(uint16) logged{char, varChar}[kind](uint16(length * charSize))
		return s, length, prefix
	default:
		prefix = 1 + r.IntN(4)
		s.sql, s.logged = []string{"TINY", "", "MEDIUM", "LONG"}[prefix-1]+names[2], logged{mysql.MYSQL_TYPE_BLOB, byte(prefix)}
		return s, min(60*prefix*prefix, 300), prefix
	}
}

func (r sampler) text() sample {
	s, length, prefix := r.stringType([3]string{"CHAR", "VARCHAR", "TEXT"}, 4)
	s.cell = func() []byte { return prefixed(prefix, r.letters(length)) }
	s.want = func(oracle any) connect.Value { return connect.String(fmt.Sprintf("%s", oracle)) }
	return s
}

func (r sampler) binary() sample {
	s, length, prefix := r.stringType([3]string{"BINARY", "VARBINARY", "BLOB"}, 1)
	s.cell = func() []byte {
		content := r.letters(length)
		return prefixed(prefix, content[:min(length, len(content))])
	}
	s.want = func(oracle any) connect.Value {
		content := fmt.Appendf([]byte{}, "%s", oracle)
		if strings.HasPrefix(s.sql, "BINARY") {
			content = append(content, make([]byte, length-len(content))...)
		}
		return connect.Bytes(content)
	}
	return s
}

func labels(n int) (list []string, sql string) {
	for i := range n {
		list = append(list, fmt.Sprint("é", i))
	}
	return list, "('" + strings.Join(list, "','") + "')"
}

func (r sampler) enum() sample {
	list, sql := labels(pick(r, 1, 7, 255, 256))
	size := 1 + len(list)/256
	return sample{
		"ENUM" + sql, logged{mysql.MYSQL_TYPE_STRING, mysql.MYSQL_TYPE_ENUM, byte(size)},
		func() []byte { return littleEndian(uint64(r.below(len(list)+1)), size) },
		func(oracle any) connect.Value { return connect.String(append([]string{""}, list...)[oracle.(int64)]) },
	}
}

func (r sampler) set() sample {
	list, sql := labels(1 + r.below(64))
	size := (len(list) + 7) / 8
	if size > 4 {
		size = 8
	}
	return sample{
		"SET" + sql, logged{mysql.MYSQL_TYPE_STRING, mysql.MYSQL_TYPE_SET, byte(size)},
		func() []byte { return littleEndian(r.bits(len(list)), size) },
		func(oracle any) connect.Value {
			var members []string
			for i, label := range list {
				if oracle.(int64)>>i&1 == 1 {
					members = append(members, label)
				}
			}
			return connect.String(strings.Join(members, ","))
		},
	}
}

// document is an array of two small numbers. Package mysqljson tests the rest of the format.
func (r sampler) document() sample {
	return sample{
		"JSON", logged{mysql.MYSQL_TYPE_JSON, 4},
		func() []byte {
			return prefixed(4, fmt.Sprintf("\x02\x02\x00\x0a\x00\x05%s\x06%s", littleEndian(r.bits(16), 2), littleEndian(r.bits(16), 2)))
		},
		func(oracle any) connect.Value { return connect.String(oracle.(string)) },
	}
}

func (r sampler) vector() sample {
	return sample{
		"VECTOR(9)", logged{mysql.MYSQL_TYPE_VECTOR, 4},
		func() []byte { return prefixed(4, string(slices.Concat(r.float().cell(), r.float().cell()))) },
		func(oracle any) connect.Value {
			stored := oracle.([]byte)
			return connect.Array([]connect.Value{
				connect.Float32(mysql.ParseBinaryFloat32(stored)), connect.Float32(mysql.ParseBinaryFloat32(stored[4:])),
			})
		},
	}
}
