package warehouse

import (
	"strconv"

	"github.com/millrace-cdc/millrace/connectors/mysql/inspect"
)

// Debezium writes a BIGINT UNSIGNED from 2^63 on as that value less 2^64, and so does this source under
// bigint.unsigned.handling.mode=long. Any file or full table may hold such wrapped numbers, whatever the
// config says today. They lose nothing, since the column has no negative values, so every reader here unwraps them.

// unsignedLong holds a BIGINT UNSIGNED.
var unsignedLong = encoding{kind: decimal, precision: 20}

const twoTo64 = "18446744073709551616"

func isUnsignedLong(c *inspect.Column) bool { return c != nil && c.Unsigned && c.SQLType == "bigint" }

// wraps reports whether a negative number in the field stands for one from 2^63 on.
func (f *field) wraps() bool { return f != nil && isUnsignedLong(f.column) && f.kind == decimal }

func unwrap(number string) string {
	if number == "" || number[0] != '-' {
		return number
	}
	if wrapped, err := strconv.ParseInt(number, 10, 64); err == nil {
		return strconv.FormatUint(uint64(wrapped), 10)
	}
	return number
}

// unwrapped is [unwrap] in SQL, for a value that is held as held. Its type is to.
func (s *script) unwrapped(value string, held, to encoding) string {
	number := s.typeOf(unsignedLong)
	if held.kind == text {
		value = s.convert(value, held, unsignedLong, unsignedLong)
	}
	return "CAST(CASE WHEN " + value + " < 0 THEN " + value + " + CAST('" + twoTo64 + "' AS " + number + ") ELSE " + value + " END AS " + s.typeOf(to) + ")"
}

// unwraps decides for the rows of one version. Where it can, it decides alike for all versions of
// a shard, since only a row's position tells them apart.
func (s *script) unwraps(c *column, sh *shard, f *field, held encoding) bool {
	today := c.in(sh, sh.today()).wraps()
	switch neverNegative := f.column != nil && f.column.Unsigned && !f.wraps(); {
	case held.kind == text && f.kind != decimal:
		return f.wraps()
	case neverNegative:
		return c.wrapsToday
	case !s.hasPosition():
		// An ALTER leaves no value that the new type lacks, so today's type is right for each latest row.
		return today
	}
	return f.wraps()
}

// fromFull reads a column of a full table, for the rows of one shard.
func (s *script) fromFull(was *column, sh *shard, to encoding) string {
	if was.in(sh, sh.today()).wraps() && was.kind == decimal {
		return s.unwrapped(s.name(was.name), was.encoding, to)
	}
	return s.convert(s.name(was.name), was.encoding, was.encoding, to)
}
