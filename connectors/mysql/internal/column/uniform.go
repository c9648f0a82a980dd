package column

import (
	"strings"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// asServerShows respells a column as SHOW CREATE TABLE has it, so that its field
// is the same whether it was learnt from a snapshot or from DDL in the binlog.
func asServerShows(declared *tabledef.Column) *tabledef.Column {
	c := *declared
	switch {
	case c.JDBCType == tabledef.JDBCBoolean:
		c.TypeName, c.JDBCType, c.Length = "TINYINT", tabledef.JDBCTinyInt, 1
	case c.Type == tabledef.Double:
		c.JDBCType = tabledef.JDBCDouble
	case c.Type == tabledef.Float:
		c.TypeName, c.JDBCType = strings.Replace(c.TypeName, "FLOAT4", "FLOAT", 1), tabledef.JDBCFloat
	case c.Length == 0 && tabledef.Time <= c.Type && c.Type <= tabledef.Timestamp:
		c.Length = tabledef.Unset
	case c.Charset == "binary" && tabledef.Char <= c.Type && c.Type <= tabledef.LongText:
		c.Type, c.Charset = c.Type-tabledef.Char+tabledef.Binary, ""
	default:
		return declared
	}
	return &c
}
