package verify

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/table"
)

// keyLimits are --from-key and --before-key, as the user has given them. An empty one is no limit.
type keyLimits struct{ from, before string }

// keyRange selects a shard's rows by the first column of their key, just as its [connect.ColumnRange] does on the server.
// The zero keyRange has all rows.
type keyRange struct {
	onServer connect.ColumnRange
	// column is the place of that column among the shard's keyColumns.
	column       int
	class        valueClass
	from, before *orderedValue
}

// rangeOf fails if the limits are no values of the shard's key.
func (l keyLimits) rangeOf(s *comparedShard) (r keyRange, err error) {
	if l == (keyLimits{}) {
		return r, nil
	}
	if s.countsRows || len(s.Current().Key) == 0 {
		return r, errors.New("it has no key; run this without --from-key and --before-key")
	}
	fields := s.currentLayout().keyFields
	r.column = slices.IndexFunc(fields, func(f *table.Field) bool { return f.Column.Name == s.Current().Key[0] })
	if r.column < 0 || !tellsValue(fields[r.column]) {
		return r, fmt.Errorf("its key's column %s %w; run this without --from-key and --before-key", s.Current().Key[0], errIrreversible)
	}
	column := fields[r.column].Column
	r.class, r.onServer.Column = classOf(column), column.SQLName
	if r.class == floats {
		return r, fmt.Errorf("its key begins with the %s column %s, which has no exact ranges; run this without --from-key and --before-key", column.SQLType.Name, column.SQLName)
	}
	var fromErr, beforeErr error
	r.from, r.onServer.From, fromErr = r.class.parseLimit(l.from)
	r.before, r.onServer.Before, beforeErr = r.class.parseLimit(l.before)
	switch {
	case fromErr != nil || beforeErr != nil:
		return r, fmt.Errorf("its key begins with the %s column %s; give --from-key and --before-key as %s", column.SQLType.Name, column.SQLName, r.class)
	case r.from != nil && r.before != nil && r.from.compare(r.before) >= 0:
		return r, fmt.Errorf("no %s is at least %q and less than %q; give the lower limit to --from-key", column.SQLName, l.from, l.before)
	}
	return r, nil
}

func (r *keyRange) isAll() bool { return r.from == nil && r.before == nil }

// contains takes a value as [comparedShard.mysqlText] gives it.
func (r *keyRange) contains(text string) (bool, error) {
	if text == table.NullText {
		return r.from == nil, nil
	}
	value, err := r.class.parse(text)
	if err != nil {
		return false, err
	}
	return (r.from == nil || value.compare(r.from) >= 0) && (r.before == nil || value.compare(r.before) < 0), nil
}

// valueClass says how the values of a column are written and ordered. Its text is for messages.
type valueClass string

const (
	numbers valueClass = "numbers"
	floats  valueClass = "floating-point numbers"
	moments valueClass = "dates or times, such as 2026-03-01 or '2026-03-01 08:00:00'"
	spans   valueClass = "times, such as 08:00:00"
	octets  valueClass = "pairs of hex digits"
	texts   valueClass = "text"
)

func classOf(c *connect.Column) valueClass {
	switch name := c.SQLType.Name; {
	case strings.HasSuffix(name, "int") && !strings.HasSuffix(name, "point"), name == "decimal", name == "year", name == "bit":
		return numbers
	case name == "float", name == "double":
		return floats
	case name == "date", name == "datetime", name == "timestamp":
		return moments
	case name == "time":
		return spans
	case strings.HasSuffix(name, "binary"), strings.HasSuffix(name, "blob"):
		return octets
	}
	return texts
}

// orderedValue is compared by its number if it has one, and otherwise by its bytes.
type orderedValue struct {
	number *big.Rat
	bytes  string
}

func (v *orderedValue) compare(other *orderedValue) int {
	if v.number != nil {
		return v.number.Cmp(other.number)
	}
	return strings.Compare(v.bytes, other.bytes)
}

var (
	numberText = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^-?\d{1,65}(\.\d{1,30})?$`) })
	spanText   = regexp.MustCompile(`^(-?\d{1,3}):([0-5]\d):([0-5]\d(?:\.\d{1,6})?)$`)
	momentText = regexp.MustCompile(`^\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d(\.\d{1,6})?)?$`)

	errOtherClass = errors.New("is no value of its type")
)

// firstMoment supplies the digits that a shorter date or time leaves out.
const firstMoment = "0000-00-00 00:00:00.000000"

func (c valueClass) parse(text string) (*orderedValue, error) {
	switch {
	case c == texts:
		return &orderedValue{bytes: text}, nil
	case c == octets:
		content, err := hex.DecodeString(text)
		return &orderedValue{bytes: string(content)}, err
	case c == moments && momentText.MatchString(text):
		return &orderedValue{bytes: text + firstMoment[len(text):]}, nil
	case c == numbers && numberText().MatchString(text):
		number, _ := new(big.Rat).SetString(text)
		return &orderedValue{number: number}, nil
	case c == spans && spanText.MatchString(text):
		span, err := time.ParseDuration(spanText.ReplaceAllString(text, "${1}h${2}m${3}s"))
		return &orderedValue{number: big.NewRat(int64(span), 1)}, err
	}
	return nil, errOtherClass
}

// parseLimit also returns the limit for a [connect.ColumnRange].
func (c valueClass) parseLimit(text string) (limit *orderedValue, forServer string, err error) {
	if text == "" {
		return nil, "", nil
	}
	limit, err = c.parse(text)
	switch {
	case err != nil:
		return nil, "", err
	case c == octets:
		return limit, limit.bytes, nil
	case c == moments: // The server would take a day that does not exist for NULL, and select no row.
		_, err = time.Parse(time.DateTime, limit.bytes)
	}
	return limit, text, err
}
