package mysqltest

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

// Describe gives a change as "u items id=1 name=pen", with the row as it is afterwards, or as it was if deleted.
func Describe(r *connect.Record) string {
	table := r.Topic[strings.LastIndexByte(r.Topic, '.')+1:]
	if r.Value.IsNull() {
		return "tombstone " + table + DescribeFields(r.Key)
	}
	value := r.Value.Struct()
	if value.Get("op").IsNull() {
		return table + DescribeFields(r.Value)
	}
	row := value.Get("after")
	if row.IsNull() {
		row = value.Get("before")
	}
	return value.Get("op").Text() + " " + table + DescribeFields(row) + DescribeFields(value.Get("transaction"))
}

// ShownLength is the length at which a line cuts a value off.
const ShownLength = 60

// DescribeFields gives a struct as " id=1 name=pen", and null as "".
func DescribeFields(v connect.Value) string {
	if v.IsNull() {
		return ""
	}
	var text strings.Builder
	for i, field := range v.Struct().Schema.Fields {
		value := v.Struct().Values[i]
		shown := value.String()
		switch {
		case value.Type() == connect.TypeString:
			shown = cmp.Or(value.Text(), `""`)
		case value.Type().IsInteger():
			shown = fmt.Sprint(value.Int())
		}
		fmt.Fprintf(&text, " %s=%.*s", field.Name, ShownLength, shown)
	}
	return text.String()
}
