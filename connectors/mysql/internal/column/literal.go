package column

import (
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

func lazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)^(` + pattern + `)$`) })
}

var (
	plainNumber = lazyPattern(`-?\d+(\.\d+)?|true|false`)
	plainTime   = lazyPattern(`[1-9]\d{3}(-\d\d-\d\d( \d\d:\d\d:\d\d(\.\d+)?)?)?|-?\d+:\d\d:\d\d(\.\d+)?`)
	// respelled matches what the server spells differently if it had no quotes, which a definition does not tell.
	respelled = lazyPattern(`true|false|[-+]?[\d.]+e[-+]?\d+|(\+|-?0\d|-?\.\d)[\d.]*|-?\d+\.|-0[.0]*`)
)

// isStoredAsWritten reports whether a constant default is sure to be the value that the server stores.
// The server rounds, pads and converts other spellings, and the schema's default, which is Debezium's, does not.
func isStoredAsWritten(d *tabledef.Column) bool {
	text, isLiteral := d.Default.Text, d.Default.Kind == tabledef.DefaultLiteral
	_, fraction, _ := strings.Cut(text, ".")
	digits := len(strings.TrimRight(fraction, "0"))
	switch t := d.Type; {
	case d.Default.Recoded:
		return false
	case t == tabledef.Bit:
		return d.Default.Kind == tabledef.DefaultBits && d.Debezium.Default == text || isLiteral && d.Length == 1
	case !isLiteral, d.Charset == "binary":
		return false
	case t == tabledef.Enum, t == tabledef.Set:
		return true
	case t.HasCharset():
		return !respelled().MatchString(text) && (t != tabledef.VarChar || utf8.RuneCountInString(text) <= d.Length)
	case t.IsBinary():
		return !respelled().MatchString(text) && d.Debezium.Default == text && (t != tabledef.Binary || len(text) == d.Length)
	case t == tabledef.Float, t == tabledef.Double:
		return plainNumber().MatchString(text) && (d.Scale == tabledef.Unset || digits <= d.Scale)
	case t.IsInteger(), t == tabledef.Decimal:
		return plainNumber().MatchString(text) && digits <= max(d.Scale, 0)
	case t == tabledef.Timestamp:
		return false // The server reads it in the time zone of the session that adds the column.
	default:
		return plainTime().MatchString(text) && digits <= max(d.Length, 0)
	}
}
