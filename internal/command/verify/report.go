package verify

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/millrace-cdc/millrace/internal/table"
)

// report prints the findings as they come, so that no list of keys is held in memory.
type report interface {
	difference(d *difference)
	table(r *tableResult)
	// end is called once, also after an error.
	end(o *outcome) error
}

// textReport is for a person. It shares a terminal with the progress bar.
type textReport struct {
	out      io.Writer
	progress *progress
}

func (r textReport) printf(format string, args ...any) {
	r.progress.clear()
	fmt.Fprintf(r.out, format+"\n", args...)
}

func (r textReport) difference(d *difference) {
	detail := ""
	if len(d.columns) > 0 {
		detail = " (" + strings.Join(d.columns, ", ") + ")"
	} else if d.rows > 1 {
		detail = fmt.Sprintf(" (%d rows)", d.rows)
	}
	r.printf("%-9s %s %s%s", d.kind, d.shard.ID, d.shard.describeKey(d.key), detail)
}

func (r textReport) table(t *tableResult) {
	for _, a := range t.Altered {
		r.printf("altered   %s: %s by %s, in %d rows such as %s", table.ShardID(a.Shard), a.Column, a.Cause, a.Rows, a.Example)
	}
	for _, s := range t.Suspects {
		r.printf("suspect   %s: %s", table.ShardID(s.Shard), s.Cause)
	}
	if t.Compared {
		r.printf("%s: %d rows in MySQL, %d objects; %d missing, %d stale, %d undeleted", t.Name, t.MySQLRows, t.Objects, t.Missing, t.Stale, t.Undeleted)
	}
	if t.Unlisted > 0 {
		r.printf("%s: %d more keys differ; --all-keys lists them", t.Name, t.Unlisted)
	}
	for _, p := range t.Problems {
		if p.Rows == 0 {
			r.printf("%s: not compared, since %s", t.Name, p.Cause)
		} else {
			r.printf("%s: %d rows were not compared, since %s", t.Name, p.Rows, p.Cause)
		}
	}
}

func (r textReport) end(o *outcome) error {
	if o.Repaired > 0 {
		r.printf("%d keys were sent again, and have landed.", o.Repaired)
	}
	return nil
}

// jsonReport writes one object: the differences, and then the members of the [outcome].
type jsonReport struct {
	out    *bufio.Writer
	listed int
}

func newJSONReport(out io.Writer) *jsonReport {
	r := &jsonReport{out: bufio.NewWriter(out)}
	fmt.Fprint(r.out, `{"differences":[`)
	return r
}

type jsonDifference struct {
	Kind  differenceKind `json:"kind"`
	Table string         `json:"table"`
	Shard shardName      `json:"shard"`
	// Key has text for every type, since many readers of JSON would round a long number.
	Key     map[string]*string `json:"key"`
	Columns []string           `json:"columns,omitempty"`
	Rows    int                `json:"rows"`
}

func (r *jsonReport) difference(d *difference) {
	key := make(map[string]*string, len(d.key))
	for i, c := range d.shard.keyColumns {
		key[c.Name] = nil
		if d.key[i] != table.NullText {
			key[c.Name] = &d.key[i]
		}
	}
	// Strings and numbers cannot fail to encode.
	text, _ := json.Marshal(jsonDifference{Kind: d.kind, Table: d.shard.table.Name, Shard: shardName(d.shard.ID), Key: key, Columns: d.columns, Rows: d.rows})
	if r.listed > 0 {
		fmt.Fprint(r.out, ",")
	}
	r.listed++
	fmt.Fprintf(r.out, "\n%s", text)
}

// table does nothing, since the outcome has the tables.
func (*jsonReport) table(*tableResult) {}

func (r *jsonReport) end(o *outcome) error {
	members, err := json.Marshal(o)
	if err != nil {
		return err
	}
	fmt.Fprintf(r.out, "\n],%s\n", members[1:])
	return r.out.Flush()
}
