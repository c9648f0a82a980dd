package column

import (
	"strings"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/catalog"
)

// asServerShows respells a column as SHOW CREATE TABLE has it, so that its field
// is the same whether it was learnt from a snapshot or from DDL in the binlog.
func asServerShows(declared *catalog.Column) *catalog.Column {
	c := *declared
	switch {
	case c.JDBCType == catalog.JDBCBoolean:
		c.TypeName, c.JDBCType, c.Length = "TINYINT", catalog.JDBCTinyInt, 1
	case c.Type == catalog.Double:
		c.JDBCType = catalog.JDBCDouble
	case c.Type == catalog.Float:
		c.TypeName, c.JDBCType = strings.Replace(c.TypeName, "FLOAT4", "FLOAT", 1), catalog.JDBCFloat
	case c.Length == 0 && catalog.Time <= c.Type && c.Type <= catalog.Timestamp:
		c.Length = catalog.Unset
	case c.Charset == "binary" && catalog.Char <= c.Type && c.Type <= catalog.LongText:
		c.Type, c.Charset = c.Type-catalog.Char+catalog.Binary, ""
	default:
		return declared
	}
	return &c
}
