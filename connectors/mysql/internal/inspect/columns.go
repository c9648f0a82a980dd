package inspect

import (
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/column"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
	"github.com/millrace-cdc/millrace/internal/debezium"
)

// sizedTypes are those whose length limits their values. An integer's is only a display width.
var sizedTypes = []tabledef.Type{
	tabledef.Char, tabledef.VarChar, tabledef.Binary, tabledef.VarBinary, tabledef.Bit, tabledef.Time, tabledef.DateTime, tabledef.Timestamp,
}

func newColumn(table *tabledef.Table, d *tabledef.Column, output column.Output) connect.Column {
	field := output.Field
	c := connect.Column{Field: field, SQLName: d.Name, SQLType: connect.SQLType{Name: d.Type.String(), Unsigned: d.Unsigned}}
	switch {
	case d.Type == tabledef.Decimal:
		c.SQLType.Precision, c.SQLType.Scale = d.Length, max(d.Scale, 0)
	case d.Type == tabledef.BigInt && d.Unsigned:
		c.SQLType.Precision = 20
	case slices.Contains(sizedTypes, d.Type):
		c.SQLType.Length = max(d.Length, 0)
	}
	c.Comment = commentText(d.Comment)
	c.Masked = isMasked(field.Schema) || isTruncated(field.Schema)
	// Debezium may take a column of the key for optional, which the server never does.
	inKey := slices.ContainsFunc(table.Key, func(name string) bool { return strings.EqualFold(name, d.Name) })
	c.NotNull = !d.Optional || inKey
	c.NullIsZeroDate = column.ZeroDateIsNull(d, field.Schema) && c.NotNull
	c.Backfill, c.BackfillUnknown = output.Backfill, !output.BackfillKnown
	return c
}

// commentText undoes the SQL escapes that a definition keeps.
func commentText(recorded string) string { return ddl.Unquote("'"+recorded+"'", 0) }

func isMasked(schema *connect.Schema) bool {
	_, found := schema.Parameter(debezium.MaskedParameter)
	return found
}

func isTruncated(schema *connect.Schema) bool {
	_, found := schema.Parameter(debezium.TruncatedParameter)
	return found
}
