package connectdata

import (
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

// IsSnapshotMarker reports whether a schema is that of Debezium's source.snapshot. Its null is no NULL of a
// column: it stands for its default, "false", which is what consumers expect to read.
func IsSnapshotMarker(schema *connect.Schema) bool {
	allowed, _ := schema.Parameter("allowed")
	return schema.Name == "io.debezium.data.Enum" && strings.HasPrefix(allowed, "true,first,first_in_data_collection,")
}
