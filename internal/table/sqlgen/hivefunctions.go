package sqlgen

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/internal/table"
)

// exactText avoids CAST, in which Hive 3 first makes a decimal a DECIMAL(38,18): rounded, or NULL if it is too large.
func (Hive) exactText(value string) string { return "concat(" + value + ", '')" }

func (Hive) computeOnce(s *steps, text string) string { return s.pin(text) }

func (h Hive) matches(text, pattern string) string { return text + " RLIKE " + h.literal(pattern) }

func (h Hive) replaceAll(text, pattern, replacement string) string {
	return fmt.Sprintf("regexp_replace(%s, %s, %s)", text, h.literal(pattern), h.literal(replacement))
}

func (Hive) divide(dividend string, divisor int64) string {
	return fmt.Sprintf("((%s) DIV %d)", dividend, divisor)
}

func (Hive) dateOfDays(days string) string {
	return "date_add(DATE '1970-01-01', " + cast(days, "INT") + ")"
}

func (Hive) daysOfDate(text string) string {
	return cast("datediff("+cast(text, "DATE")+", DATE '1970-01-01')", "BIGINT")
}

func (Hive) bytesOfBase64(text string) string { return "unbase64(" + text + ")" }
func (Hive) bytesOfText(text string) string   { return cast(text, "BINARY") }
func (Hive) textOfBytes(bytes string) string  { return asText(bytes) }
func (Hive) numberOfHex(digits string) string { return "conv(" + digits + ", 16, 10)" }

// tryNumber checks the text before it casts, since Hive has no try_cast and Spark fails on a bad cast.
func (h Hive) tryNumber(s *steps, text string, to table.Type) string {
	switch to.Kind {
	case table.AsFloat, table.AsDouble:
		return cast(onlyIf(h.matches(text, table.NumberPattern), text), "DOUBLE")
	case table.AsInt, table.AsBigInt:
		limit := int64(math.MaxInt64)
		if to.Kind == table.AsInt {
			limit = math.MaxInt32
		}
		wide := s.let(cast(onlyIf(h.matches(text, `^-?[0-9]{1,19}([.][0-9]+)?$`), text), "DECIMAL(20,0)"))
		return cast(onlyIf(fmt.Sprintf("%[1]s >= %[2]dBD AND %[1]s <= %[3]dBD", wide, -limit-1, limit), wide), commonType(to))
	}
	whole := to.Precision - to.Scale
	// The lookahead refuses the nines that would be rounded up to one digit too many.
	fits := fmt.Sprintf(`^-?(?!0*9{%[1]d}[.]9{%[2]d}[5-9])(?=[0-9])0*[0-9]{0,%[1]d}([.][0-9]+)?$`, whole, to.Scale)
	scientific := cast(onlyIf(h.matches(text, `^-?[0-9]+([.][0-9]+)?[eE][-+]?[0-9]{1,2}$`), text), "DOUBLE")
	limit := strconv.FormatFloat(math.Pow10(whole)-math.Pow10(-to.Scale)/2, 'E', -1, 64)
	return cast(onlyIf(h.matches(text, fits)+" OR abs("+scientific+") < "+limit, text), commonType(to))
}

// nested relies on the members of a geometry and the elements of a vector, which hold no comma, colon or quotation mark.
func (h Hive) nested(text string, to table.Type) string {
	switch to.Kind {
	case table.AsGeometry:
		return "str_to_map(" + h.replaceAll(text, `,"[a-z]+":null|"[a-z]+":null,|[{}"]`, "") + ", ',', ':')"
	case table.AsVector:
		return "split(" + substrToLast(text) + ", ',')"
	}
	return text
}

func substrToLast(text string) string { return "substr(" + text + ", 2, length(" + text + ") - 2)" }

func (Hive) fromLines(name string, _ directory) string { return name }

// fromColumns adds a lateral view that changes no row. It keeps the query from Hive 3's cost-based planner,
// which would write out each named value wherever it is used, and take minutes over the result.
func (Hive) fromColumns(name string, _ *filesTable) string {
	return name + " LATERAL VIEW explode(array(1)) once AS millrace_once"
}

func (h Hive) addMembers(s *steps, object string, names []string) (values []string) {
	literals := make([]string, len(names))
	for i, name := range names {
		literals[i] = h.literal(name)
		values = append(values, s.newName())
	}
	s.extend(fmt.Sprintf("LATERAL VIEW json_tuple(%s, %s) j AS %s", object, strings.Join(literals, ", "), strings.Join(values, ", ")))
	return values
}

func (Hive) addBoth(s *steps) string {
	name := s.newName()
	s.extend("LATERAL VIEW explode(array(true, false)) j AS " + name)
	return name
}

func (h Hive) scalarText(value string, t *fileType) string {
	switch t.kind {
	case fileString:
		return value
	case fileBytes:
		return "hex(" + value + ")"
	case fileDecimal:
		return h.exactText(value)
	case fileBoolean: // Hive writes TRUE.
		return "lower(" + asText(value) + ")"
	}
	return asText(value)
}
