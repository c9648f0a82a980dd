//go:build servers

package mysql_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/millrace-cdc/millrace/connect"
)

// mirror is the table items as two consumers see it: one keeps each key's last record, and the other the record with the greatest source.order.
type mirror struct {
	mu             sync.Mutex
	last, greatest map[string]version
	reads          int
}

// version is one state of a row. Its name is "" if the row was deleted.
type version struct{ order, name string }

func (h *harness) mirror() *mirror {
	m := &mirror{last: map[string]version{}, greatest: map[string]version{}}
	h.Props["millrace.source.order"] = "true"
	h.Deliver = func(record *connect.Record) (string, error) {
		if record.Value.IsNull() || !strings.HasSuffix(record.Topic, ".items") {
			return "", nil
		}
		value, id := record.Value.Struct(), fmt.Sprint(record.Key.Struct().Values[0].Int())
		v := version{order: strings.Clone(value.Get("source").Struct().Get("order").Text())}
		if after := value.Get("after"); !after.IsNull() {
			v.name = strings.Clone(after.Struct().Get("name").Text())
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		if value.Get("op").Text() == "r" {
			m.reads++
		}
		switch best := m.greatest[id]; {
		case v.order > best.order:
			m.greatest[id] = v
		case v.order == best.order && v != best:
			return "", fmt.Errorf("%v and %v of the key %s tie", v, best, id)
		}
		m.last[id] = v
		return "", nil
	}
	return m
}

func (m *mirror) rowsRead() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.reads
}

func (h *harness) expectMirrored(m *mirror) {
	h.Helper()
	h.Drain()
	m.mu.Lock()
	defer m.mu.Unlock()
	for by, versions := range map[string]map[string]version{"arrival": m.last, "order": m.greatest} {
		rest := maps.Clone(versions)
		for _, row := range h.Query("SELECT id, name FROM shop.items") {
			if rest[row[0]].name != row[1] {
				h.Fatalf("by %s, the key %s is %.80v, and in the table %.40q", by, row[0], rest[row[0]], row[1])
			}
			delete(rest, row[0])
		}
		for id, v := range rest {
			if v.name != "" {
				h.Fatalf("by %s, the key %s is %.80v, and not in the table", by, id, v)
			}
		}
	}
}

// randomWrite changes a few of the keys below a bound.
func randomWrite(random *rand.Rand, keys int) string {
	id, other, name := random.IntN(keys), random.IntN(keys), random.Uint32()
	return []string{
		fmt.Sprintf("REPLACE INTO shop.items (id, name) VALUES (%d, 'a%[3]d'), (%[2]d, 'b%[3]d'), (%[1]d, 'c%[3]d')", id, other, name),
		fmt.Sprintf("UPDATE shop.items SET name = 'u%d' WHERE id BETWEEN %d AND %[2]d + 3", name, id),
		fmt.Sprintf("DELETE FROM shop.items WHERE id = %d", id),
		fmt.Sprintf("UPDATE IGNORE shop.items SET id = %d WHERE id = %d", other, id),
	}[random.IntN(4)]
}

// keepWriting changes the table until the function that it returns is called.
func (h *harness) keepWriting(keys int) (finish func()) {
	const mostWrites = 20000
	var writing sync.WaitGroup
	var enough atomic.Bool
	conn, random := h.db.Conn(h), rand.New(rand.NewPCG(*seed, 1))
	writing.Go(func() {
		for i := 0; i < mostWrites && !enough.Load(); i++ {
			if _, err := conn.Execute(randomWrite(random, keys)); err != nil && !strings.Contains(err.Error(), "Deadlock") {
				h.Error(err)
				return
			}
		}
	})
	finish = func() { enough.Store(true); writing.Wait() }
	h.Cleanup(finish)
	return finish
}

// insertEach inserts count rows, with $n in the expressions replaced by 0, 1 and so on.
func (h *harness) insertEach(table string, count int, expressions string) {
	rows := make([]string, count)
	for n := range rows {
		rows[n] = "(" + strings.ReplaceAll(expressions, "$n", fmt.Sprint(n)) + ")"
	}
	h.Exec("INSERT INTO " + table + " VALUES " + strings.Join(rows, ", "))
}
