package transforms

import (
	"strconv"

	"github.com/millrace-cdc/millrace/connect"
)

const millisPerDay = 24 * 60 * 60 * 1000

func logicalSchema(typ connect.Type, name string) connect.Schema {
	return connect.Schema{Type: typ, Name: name, Version: 1}
}

func isConnectLogical(schema *connect.Schema) bool {
	return schema != nil && (schema.Name == connect.LogicalDecimal || isConnectTime(schema))
}

func isConnectTime(schema *connect.Schema) bool {
	return schema != nil && (schema.Name == connect.LogicalDate || schema.Name == connect.LogicalTime || schema.Name == connect.LogicalTimestamp)
}

// maxScale bounds the zeros that a schema can make us write out.
const maxScale = 1 << 14

func decimalScale(schema *connect.Schema) (scale int, ok bool) {
	if schema == nil || schema.Type != connect.TypeBytes || schema.Name != connect.LogicalDecimal {
		return 0, false
	}
	text, _ := schema.Parameter("scale")
	scale, err := strconv.Atoi(text)
	return scale, err == nil && max(scale, -scale) <= maxScale
}
