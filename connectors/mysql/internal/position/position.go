// Package position holds binlog positions and GTID sets, and converts them to and
// from Debezium's offsets.
package position

import (
	"cmp"
	"fmt"
	"strings"
)

// FirstEvent is the position of the first event of every binlog file.
const FirstEvent = 4

// Position is a point in the binlog from which reading can resume.
type Position struct {
	// Inside a transaction, File and Pos give the start of its BEGIN event.
	// Otherwise they give the end of the last event read.
	File string
	Pos  int64
	// GTIDs are the finished transactions. A server without GTIDs has none.
	GTIDs GTIDSet
	// Event counts the transaction's events that are done, BEGIN among them, and
	// Row the rows of the next one.
	Event, Row int64
	// OwnCount means that Debezium would count this transaction's events differently, as in a compressed
	// or XA one. Event is then stored under a key that Debezium ignores, so it reads the transaction again.
	OwnCount bool
}

// Precedes reports whether p lies before a position in the same server's binlog.
func (p Position) Precedes(file string, pos int64) bool {
	// The length is compared first, since a file's number can outgrow its six digits.
	return cmp.Or(cmp.Compare(len(p.File), len(file)), cmp.Compare(p.File, file), cmp.Compare(p.Pos, pos)) < 0
}

func (p Position) String() string {
	var parts []string
	if p.File != "" {
		parts = append(parts, fmt.Sprintf("%s:%d", p.File, p.Pos))
	}
	if len(p.GTIDs) > 0 {
		parts = append(parts, "gtids "+p.GTIDs.String())
	}
	if p.Event > 0 {
		parts = append(parts, fmt.Sprintf("event %d, row %d", p.Event, p.Row))
	}
	return strings.Join(parts, ", ")
}
