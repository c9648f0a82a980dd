package detect

import (
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/charset"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// keepsValues reports whether every value of one type is the same in another. If in doubt, it is not.
func keepsValues(from, to *tabledef.Column) bool {
	a, b := storedType(from), storedType(to)
	keepsSign := from.Unsigned || !to.Unsigned
	switch {
	case a.IsInteger() && b.IsInteger():
		return keepsSign && (a < b || a == b && from.Unsigned == to.Unsigned)
	case isText(a) && isText(b):
		// CHAR drops trailing spaces.
		return keepsCharacters(from, to) && (b != tabledef.Char || a == b) && fits(from, to)
	case a.IsBinary() && b == tabledef.Binary: // It pads with zero bytes.
		return a == b && declaredLength(from) == declaredLength(to)
	case a.IsBinary() && b.IsBinary():
		return fits(from, to)
	case a != b:
		return false
	}
	switch a {
	case tabledef.Decimal:
		fromScale, toScale := max(from.Scale, 0), max(to.Scale, 0)
		return keepsSign && fromScale <= toScale && from.Length-fromScale <= to.Length-toScale
	case tabledef.Float, tabledef.Double:
		return keepsSign && from.Scale == to.Scale && (to.Scale == tabledef.Unset || from.Length == to.Length)
	case tabledef.Bit: // Records hold one bit as a boolean, and more as whole bytes.
		return from.Length == to.Length || 1 < from.Length && from.Length < to.Length && (from.Length+7)/8 == (to.Length+7)/8
	case tabledef.Time, tabledef.DateTime, tabledef.Timestamp, tabledef.Vector:
		return max(from.Length, 0) <= max(to.Length, 0)
	case tabledef.Enum, tabledef.Set:
		return keepsCharacters(from, to) && len(from.Labels) <= len(to.Labels) && slices.Equal(from.Labels, to.Labels[:len(from.Labels)])
	case tabledef.Unknown:
		return from.TypeName == to.TypeName
	default:
		return true
	}
}

// storedType takes text in the charset "binary" for bytes, as the server does.
func storedType(c *tabledef.Column) tabledef.Type {
	if isText(c.Type) && c.Charset == "binary" {
		return c.Type - tabledef.Char + tabledef.Binary
	}
	return c.Type
}

func isText(t tabledef.Type) bool { return tabledef.Char <= t && t <= tabledef.LongText }

// keepsCharacters allows only the one conversion that leaves the bytes alone.
func keepsCharacters(from, to *tabledef.Column) bool {
	a, b := strings.TrimSuffix(from.Charset, "mb3"), strings.TrimSuffix(to.Charset, "mb3")
	return a == b || a == "utf8" && b == "utf8mb4"
}

// fits reports whether the longest string of one column fits another.
func fits(from, to *tabledef.Column) bool {
	switch {
	case !countsCharacters(to):
		return capacity(from) <= capacity(to)
	case countsCharacters(from):
		return declaredLength(from) <= declaredLength(to)
	}
	return capacity(from) <= declaredLength(to)
}

func countsCharacters(c *tabledef.Column) bool {
	return slices.Contains([]tabledef.Type{tabledef.Char, tabledef.VarChar, tabledef.Binary, tabledef.VarBinary}, c.Type)
}

func declaredLength(c *tabledef.Column) int64 { return int64(max(c.Length, 1)) }

// capacity returns how many bytes a column of text or bytes holds.
func capacity(c *tabledef.Column) int64 {
	const tiny, plain, medium, long = 1<<8 - 1, 1<<16 - 1, 1<<24 - 1, 1<<32 - 1
	declared := declaredLength(c)
	if set, known := charset.ByName(c.Charset); known {
		declared *= int64(set.MaxBytes())
	}
	switch {
	case countsCharacters(c):
		return declared
	case c.Length != tabledef.Unset: // The server chooses the smallest type that holds the length.
		sizes := []int64{tiny, plain, medium, long}
		i, _ := slices.BinarySearch(sizes, min(declared, long))
		return sizes[i]
	case c.Type == tabledef.TinyText, c.Type == tabledef.TinyBlob:
		return tiny
	case c.Type == tabledef.Text, c.Type == tabledef.Blob:
		return plain
	case c.Type == tabledef.MediumText, c.Type == tabledef.MediumBlob:
		return medium
	}
	return long
}

// keepsExpressions reports whether any expression gives the same result for a column whose values are kept.
// CONCAT, for one, shows a wider fraction's zeros.
func keepsExpressions(from, to *tabledef.Column) bool {
	zeroFills := strings.Contains(from.TypeName, "ZEROFILL") || strings.Contains(to.TypeName, "ZEROFILL")
	if from.Type.IsInteger() && !zeroFills {
		return from.Unsigned == to.Unsigned
	}
	return from.TypeName == to.TypeName && from.Charset == to.Charset && from.Scale == to.Scale &&
		(from.Length == to.Length || from.Type == tabledef.VarChar)
}

// mayBeNull allows for the NOT NULL that a primary key or AUTO_INCREMENT implies.
func mayBeNull(t *tabledef.Table, c *tabledef.Column) bool {
	inPrimaryKey := slices.ContainsFunc(t.Indexes, func(index tabledef.Index) bool {
		return index.Name == tabledef.Primary && containsFold(index.Columns, c.Name)
	})
	return c.Optional && !inPrimaryKey && (!c.AutoIncrement || c.KeptNullable)
}

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}
