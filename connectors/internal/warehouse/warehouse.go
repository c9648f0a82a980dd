// Package warehouse keeps a sink's tables true to their sources. It follows the sources' definitions and gaps, asks for
// mends, and reports what the sink has missed. A [Loop] does that in a sink's task 0, where it also stores the floors
// and hands the tables to a [Destination]. A [Model] does it in each task of a sink that applies the floors itself.
package warehouse

import "github.com/millrace-cdc/millrace/internal/table"

// Destination is where a sink keeps the definitions of its tables, such as a catalog.
type Destination interface {
	// SetTables takes the tables that are new or have changed, which after a start is all of them. It must not block.
	// The tables never change afterwards. Their shards have no Floor, since the floors are stored, and the
	// destination must use neither their Rows nor their Source's Database or Route.
	SetTables(tables []*table.Table)
}
