package stream

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
)

// TestRollbacksAgreeWithAStack plays random transactions, and begins to look at each at a random event.
func TestRollbacksAgreeWithAStack(t *testing.T) {
	type savepoint struct {
		name string
		rows int
	}
	random := rand.New(rand.NewPCG(5, 6))
	for range 2000 {
		var r rollbacks
		var savepoints []savepoint
		var written, kept []int64
		var script []string
		from := random.Int64N(10)
		for event := int64(2); event < 30; event++ {
			name, sql := string(rune('a'+random.IntN(3))), ""
			at := slices.IndexFunc(savepoints, func(s savepoint) bool { return s.name == name })
			switch choice := random.IntN(4); {
			case event == 29 && choice == 0:
				sql, kept = "ROLLBACK", nil
			case choice == 1:
				savepoints = slices.DeleteFunc(savepoints, func(s savepoint) bool { return s.name == name })
				sql, savepoints = "SAVEPOINT `"+name+"`", append(savepoints, savepoint{name, len(kept)})
			case choice == 2 && at >= 0:
				sql, kept, savepoints = `ROLLBACK TO "`+name+`"`, kept[:savepoints[at].rows], savepoints[:at+1]
			default:
				written, kept = append(written, event), append(kept, event)
			}
			script = append(script, sql)
			if sql != "" && event > from {
				const header = 14
				r.add(&binlog.Event{Type: binlog.TypeQuery, Body: append(make([]byte, header), sql...)}, binlog.Within, &binlog.Transaction{Events: event})
			}
		}
		for _, event := range written {
			if event >= from && r.undoes(event) == slices.Contains(kept, event) {
				t.Fatalf("in %q, seen from event %d, event %d is taken wrongly", script, from, event)
			}
		}
	}
}
