package verify

import (
	"slices"

	"github.com/millrace-cdc/millrace/internal/table"
)

// differenceKind says how the landed rows of a key differ from MySQL.
type differenceKind string

const (
	missing   differenceKind = "missing"
	stale     differenceKind = "stale"
	undeleted differenceKind = "undeleted"
)

// difference is one key that differs. In a table without a key, it is one content of a row.
type difference struct {
	kind  differenceKind
	shard *comparedShard
	// key has the canonical value of each of the shard's keyColumns.
	key []string
	// columns are those of a stale row that differ.
	columns []string
	// rows is how many rows are missing or undeleted. Only without a key can it be more than 1.
	rows int
}

// tableResult is what was found in one table. Its JSON form is documented.
type tableResult struct {
	Name      string `json:"table"`
	Compared  bool   `json:"compared"`
	MySQLRows int    `json:"mysql_rows"`
	Objects   int    `json:"objects"`
	Missing   int    `json:"missing"`
	Stale     int    `json:"stale"`
	Undeleted int    `json:"undeleted"`
	// Unlisted counts the differences that were not printed.
	Unlisted int           `json:"unlisted"`
	Problems []problem     `json:"problems"`
	Altered  []*alteration `json:"altered"`
	Suspects []suspect     `json:"suspects"`
}

// problem is a reason why a table, or some of its rows, could not be compared.
type problem struct {
	// Rows is 0 if the problem is with the whole table.
	Rows int `json:"rows"`
	// Cause includes the remedy.
	Cause string `json:"cause"`
}

// shardName is a [table.ShardID] in JSON.
type shardName struct {
	Server   string `json:"server"`
	Database string `json:"database"`
	Table    string `json:"table"`
}

type suspect struct {
	Shard shardName           `json:"shard"`
	Kind  table.SuspicionKind `json:"kind"`
	Cause string              `json:"cause"`
}

func newTableResult(name string) *tableResult {
	return &tableResult{Name: name, Compared: true, Problems: []problem{}, Altered: []*alteration{}, Suspects: []suspect{}}
}

// skippedTable returns the result of a table that could not be compared at all.
func skippedTable(name, cause string) *tableResult {
	r := newTableResult(name)
	r.Compared, r.Problems = false, []problem{{Cause: cause}}
	return r
}

func (r *tableResult) count(d *difference) {
	switch d.kind {
	case missing:
		r.Missing += d.rows
	case stale:
		r.Stale += d.rows
	case undeleted:
		r.Undeleted += d.rows
	}
}

func (r *tableResult) differs() bool { return r.Missing+r.Stale+r.Undeleted > 0 }

// outcome is the result of the whole command. Its JSON form is documented.
type outcome struct {
	Tables []*tableResult `json:"tables"`
	// Repaired counts the keys that were sent again and have landed, and Unrepaired those that --repair could not send.
	Repaired   int `json:"repaired"`
	Unrepaired int `json:"unrepaired"`
	// OK means that the command exits with 0. Otherwise Error says why not.
	OK    bool   `json:"ok"`
	Error string `json:"error,omitempty"`
}

func (o *outcome) differs() bool { return slices.ContainsFunc(o.Tables, (*tableResult).differs) }

// incomplete returns the names of the tables that were not compared whole.
func (o *outcome) incomplete() (names []string) {
	for _, t := range o.Tables {
		if len(t.Problems) > 0 {
			names = append(names, t.Name)
		}
	}
	return names
}
