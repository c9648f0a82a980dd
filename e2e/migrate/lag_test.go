//go:build servers && long

package migrate

import (
	"net/http"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// The backlog is far more than compare keeps, so it has to wait for the live connector.
func TestCompareKeepsItsMemoryWhileTheConnectorLags(t *testing.T) {
	const maxMiB = 600
	kafka, db := testenv.Kafka(t), testenv.StartMySQL(t)
	db.Exec(t, "CREATE DATABASE shop", "CREATE TABLE shop.t (id INT PRIMARY KEY, note TEXT)")
	worker := props(kafka.WorkerProps()).With(props{"key.converter.schemas.enable": "false", "value.converter.schemas.enable": "false"})
	live := testenv.StartWorker(t, worker)
	live.CreateConnector(t, "lagging", sourceConfig(db, kafka, "lagging").With(props{"producer.override.compression.type": "lz4"}))
	awaitCommit(t, live, "lagging")
	live.StopConnector(t, "lagging")
	db.Exec(t, "SET cte_max_recursion_depth = 1000000",
		"INSERT INTO shop.t WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000000) SELECT i, REPEAT('x', 100) FROM n")
	run := newShell(t, worker).start(t, compareLine("lagging", live.URL, "--for 30s --wait 10m"))
	run.await(t, "Comparing")
	time.Sleep(20 * time.Second) // It gets ahead meanwhile. The result is the same if it does not.
	live.Call(t, http.MethodPut, "/connectors/lagging/resume", nil, nil)
	out := run.expect(t, 0, `shop\.t +1000000 +0 +0`)
	if peak := regexp.MustCompile(`at most (\d+) MiB`).FindStringSubmatch(out); peak != nil {
		if used, _ := strconv.Atoi(peak[1]); used > maxMiB {
			t.Errorf("it took %d MiB", used)
		}
	}
}
