package position

import (
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

// MovedOffset returns the offset that makes a connector start at p, by its GTIDs or else by its file and position.
// It keeps what the current offset holds besides a position, such as the tables that are set aside or wait for a snapshot.
func MovedOffset(current connect.SourceOffset, p Position, byGTID bool) connect.SourceOffset {
	offset := connect.SourceOffset{"file": p.File, "pos": p.Pos}
	if byGTID {
		offset = connect.SourceOffset{"gtids": p.GTIDs.String()}
	}
	for key, value := range current {
		isExtension := strings.HasPrefix(key, "millrace_") || strings.HasPrefix(key, "incremental_snapshot_")
		if isExtension && !IsOfPlace(key) {
			offset[key] = value
		}
	}
	return offset
}
