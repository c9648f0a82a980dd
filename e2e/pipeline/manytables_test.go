//go:build servers && long

package pipeline_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestTheBrokerCreatesTheTopicsOfManyTablesInOneSnapshot(t *testing.T) {
	const tables = 600
	e := loadExamples(t, "../..")
	statements := []string{"CREATE DATABASE shop"}
	for i := range tables {
		statements = append(statements, fmt.Sprintf("CREATE TABLE shop.t%d SELECT 1 AS id", i))
	}
	e.db.Exec(t, statements...)
	delete(e.source.Config, "topic.creation.default.partitions")
	delete(e.source.Config, "topic.creation.default.replication.factor")
	e.source.Config["include.schema.changes"] = "false"
	worker := testenv.StartWorker(t, e.props)
	post(t, worker, e.source)

	testenv.Within(t, 5*time.Minute, func() error {
		worker.RequireNoFailure(t, e.source.Name)
		if written := worker.Metric(t, "kafka_connect_source_task_source_record_write_total"); written < tables {
			return fmt.Errorf("%v records are written", written)
		}
		return nil
	})
	if read, restarts := worker.Metric(t, "millrace_mysql_rows_total"), worker.Metric(t, "millrace_task_restarts_total"); read != tables || restarts > 0 {
		t.Errorf("the snapshot read %v rows, with %v restarts", read, restarts)
	}
}
