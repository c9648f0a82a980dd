package verify

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/table"
)

var errIrreversible = errors.New("lands in a form that does not tell its value in MySQL")

// sqlValue turns the canonical text of a key's column into what a repair request takes: a JSON number or MySQL's text.
func sqlValue(value string, f *table.Field, as table.Type) (any, error) {
	switch kind := as.Kind; {
	case value == table.NullText && f.Column.NullIsZeroDate:
		return "0000-00-00", nil
	case value == table.NullText, f.Column.Masked, f.HoldsBits(), kind.IsNested(), kind == table.AsFloat, kind == table.AsDouble:
		return nil, errIrreversible
	case kind == table.AsBinary:
		return map[string]string{"hex": value}, nil
	case kind == table.AsText && f.Type.Kind == table.AsText && !isText(f.Column), strings.HasPrefix(value, unreadable):
		return nil, errIrreversible
	case !kind.IsNumber(), f.Column.SQLType.Name == "decimal":
		return value, nil
	}
	return json.Number(value), nil
}

// isText is false for a column of dates or numbers, which is shown as text only if a transform has altered it.
func isText(c *connect.Column) bool {
	return !slices.Contains([]string{"date", "datetime", "timestamp", "time", "decimal"}, c.SQLType.Name)
}
