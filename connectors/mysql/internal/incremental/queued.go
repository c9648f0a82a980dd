package incremental

import (
	"slices"

	"github.com/millrace-cdc/millrace/connect"
)

// HasQueued reports whether an offset holds incremental snapshots that are not finished.
func HasQueued(offset connect.SourceOffset) bool {
	q, err := parseQueue(offset)
	return err == nil && len(q.Requests) > 0
}

// HasFirstLoad reports whether an offset holds a table whose existing rows have never been read.
func HasFirstLoad(offset connect.SourceOffset) bool {
	q, err := parseQueue(offset)
	return err == nil && q.hasFirstLoad()
}

func (q *queue) hasFirstLoad() bool {
	return slices.ContainsFunc(q.Requests, func(r *request) bool { return r.Kind.isFirstLoad() })
}
