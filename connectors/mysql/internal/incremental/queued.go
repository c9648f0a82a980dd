package incremental

import "github.com/millrace-cdc/millrace/connect"

// HasQueued reports whether an offset holds incremental snapshots that are not finished.
func HasQueued(offset connect.SourceOffset) bool {
	q, err := parseQueue(offset)
	return err == nil && len(q.Requests) > 0
}
