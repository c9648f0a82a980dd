package record

import (
	"strings"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// TopicOf returns the topic of a table's records.
func (f *Format) TopicOf(id tabledef.TableID) string {
	if f.server.LowerCaseTableNames == 1 {
		id.Database = strings.ToLower(id.Database)
	}
	return f.topic(id)
}
