//go:build servers && long

package mirror_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// changeRows raises the column n of some rows of two shards, and adds and removes others. It does the like in a table without a key.
func (p *pipeline) changeRows(t *testing.T, random *rand.Rand, round int) {
	var statements []string
	for range 20 {
		shard, id := random.IntN(2), random.IntN(30)
		statements = append(statements,
			fmt.Sprintf("INSERT INTO t_%d (id, n, a, b) VALUES (%d, %d, 1, 2) ON DUPLICATE KEY UPDATE n = %[3]d", shard, id, round),
			fmt.Sprintf("DELETE FROM t_%d WHERE id = %d", shard, random.IntN(90)),
			fmt.Sprintf("INSERT INTO keyless VALUES (%d)", id%5), fmt.Sprintf("DELETE FROM keyless WHERE a = %d LIMIT 1", random.IntN(8)))
	}
	p.exec(t, statements...)
}

func TestKillsOutagesAndARewind(t *testing.T) {
	l := startLab(t)
	p := l.newPipeline(t, "CREATE TABLE t_0 (id INT PRIMARY KEY, n INT, a INT, b INT)", "CREATE TABLE t_1 LIKE t_0", "CREATE TABLE keyless (a INT)")
	catalog := testenv.StartRelay(t, strings.TrimPrefix(l.catalog["uri"], "http://"))
	random, round := rand.New(rand.NewPCG(1, 1)), 0
	p.changeRows(t, random, round)
	p.start(t, nil, props{"tasks.max": "2", "iceberg.catalog.uri": "http://" + catalog.Addr()})
	reader := l.catalog.StartReader(t, servers.PyIcebergReader)
	p.awaitEqual(t, reader, "t", "keyless")
	start := p.db.Query(t, "SHOW BINARY LOG STATUS")[0]

	seen := map[string]int{}
	step := func() {
		t.Helper()
		round++
		p.changeRows(t, random, round)
		time.Sleep(time.Duration(random.IntN(700)) * time.Millisecond)
		answer, now := reader.Query(t, "SELECT * FROM "+p.name+".t"), map[string]bool{}
		for _, row := range answer.Rows {
			key := row[0] + " of " + row[slices.Index(answer.Columns, "__table")]
			n, _ := strconv.Atoi(row[1])
			if now[key] || n < seen[key] {
				t.Fatalf("the row %s is there twice, or has gone back from %d to %d", key, seen[key], n)
			}
			seen[key], now[key] = n, true
		}
	}
	for i := range 4 {
		step()
		p.exec(t, fmt.Sprintf("ALTER TABLE t_%d RENAME COLUMN a TO b, RENAME COLUMN b TO a, ADD c%d INT DEFAULT 7", i%2, i/2))
		step()
		p.worker.Restart(t)
		p.worker.AwaitTasks(t, p.sink(), "RUNNING")
		step()
	}
	p.awaitEqual(t, reader, "t", "keyless")

	catalog.Cut()
	step()
	p.awaitStatus(t, "RUNNING", "some tables to become writable")
	catalog.Release()
	p.awaitEqual(t, reader, "t", "keyless")

	p.worker.StopConnector(t, p.name)
	position, _ := strconv.Atoi(start[1])
	testenv.Eventually(t, func() error {
		reply := p.worker.Do(t, http.MethodPatch, "/connectors/"+p.name+"/offsets", map[string]any{"offsets": []any{
			map[string]any{"partition": props{"server": p.name}, "offset": map[string]any{"file": start[0], "pos": position}},
		}})
		if reply.Status != http.StatusOK {
			return fmt.Errorf("%s", reply.Body)
		}
		return nil
	})
	p.worker.Call(t, http.MethodPut, "/connectors/"+p.name+"/resume", nil, nil)
	for range 3 {
		step()
	}
	p.awaitEqual(t, reader, "t", "keyless")
	p.worker.RequireNoFailure(t, p.sink())
}
