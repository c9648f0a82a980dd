//go:build servers && long

package pipeline_test

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// firstRelease is the commit that wrote version 1 of every stored format.
const firstRelease = "228213e"

func TestConnectorsOfTheFirstReleaseCarryOn(t *testing.T) {
	old := t.TempDir()
	build := exec.CommandContext(t.Context(), "sh", "-c",
		`git -C ../.. archive "$1" | tar -x -C "$2" && cd "$2" && go build -o millrace ./cmd/millrace`, "sh", firstRelease, old)
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("cannot build %s, which needs the repository's history: %v\n%s", firstRelease, err, out)
	}
	e := loadExamples(t, old)
	delete(e.props, "listeners")
	// That release took both, and today's refuses to add either.
	e.source.Config["column.exclude.lsit"] = "shop.orders_0.none"
	e.source.Config["transforms.unwrap.millrace.replace.null.with.default"] = "false"
	e.db.Exec(t, "CREATE DATABASE shop", extremeTable, fmt.Sprintf(extremeInsert, 1))
	worker := testenv.StartWorkerFrom(t, filepath.Join(old, "millrace"), e.props)
	post(t, worker, e.source)
	e.kafka.AwaitRecords(t, "mysql.shop.orders", 1)
	post(t, worker, e.sink)
	e.db.Exec(t, "ALTER TABLE shop.orders_0 MODIFY ratio FLOAT COMMENT 'for the history'", fmt.Sprintf(extremeInsert, 2))
	e.awaitExtremeRows(t, 2)

	t.Log("both releases share the group, and a mask that is written back through the old leader keeps the password")
	upgraded := testenv.StartWorker(t, e.props)
	var config map[string]string
	upgraded.Call(t, http.MethodGet, "/connectors/shop/config", nil, &config)
	config["heartbeat.interval.ms"] = "60000"
	upgraded.Call(t, http.MethodPut, "/connectors/shop/config", config, nil)
	upgraded.Call(t, http.MethodPatch, "/connectors/"+sinkName+"/config", map[string]string{"tasks.max": "2"}, nil)
	e.db.Exec(t, fmt.Sprintf(extremeInsert, 3))
	e.awaitExtremeRows(t, 3)

	t.Log("today's release carries on alone")
	worker.Terminate(t)
	e.db.Exec(t, fmt.Sprintf(extremeInsert, 4))
	e.awaitExtremeRows(t, 4)
	upgraded.Terminate(t)
	e.db.Exec(t, fmt.Sprintf(extremeInsert, 5))
	testenv.StartWorker(t, e.props)
	e.awaitExtremeRows(t, 5)
}
