package sqlgen

import (
	"fmt"
	"strings"
)

// The full table stores the newest row of each key. It keeps deletes, so that directories may be merged again, and in any order.
// The methods that write it need a table that passes [table.Table.CheckLatest].

// FullTable creates the full table from all files.
func (g *Generator) FullTable() {
	g.add(g.sql.createFull(g.tableName, g.selectNewest(g.tableName("changes")))...)
}

// MergeJob merges the directory that the job is given into the full table.
func (g *Generator) MergeJob() {
	g.add(g.sql.addJobPartition(g)...)
	var tests []string
	for _, p := range g.files.location.partitions {
		tests = append(tests, g.sql.quote(p.name)+" = "+g.sql.variable(p.variable))
	}
	g.add(g.sql.replaceFull(g.tableName, g.selectMerged(g.tableName("full"), " WHERE "+strings.Join(tests, " AND ")))...)
}

// selectMerged selects the newest rows among stored ones, which have the full table's columns, and the changes that meet a condition.
func (g *Generator) selectMerged(stored, condition string) string {
	union := fmt.Sprintf("(\n    SELECT %[1]s, 0 AS millrace_fresh\n    FROM %[2]s kept\n    UNION ALL\n    SELECT %[1]s, 1 AS millrace_fresh\n    FROM %[3]s%[4]s\n  )",
		g.columnList(), stored, g.tableName("changes"), condition)
	return g.selectNewest(union, "millrace_fresh")
}
