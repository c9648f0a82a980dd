//go:build servers && long

package operate

import (
	"errors"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/shop"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// checkPipeline lands a snapshot and some changes through the connectors of examples.
func checkPipeline(t *testing.T, w *testenv.Worker, kafka *testenv.KafkaServer, password string) {
	t.Helper()
	db, store := testenv.StartMySQL(t), testenv.StartMinIO(t)
	store.CreateBucket(t, "warehouse")
	orders, err := shop.Create(t.Context(), db.Server(), "mysql", 2, 5, 1)
	check(t, err)
	at := shop.Addresses{MySQL: db.Server(), Kafka: kafka.Addr, S3URL: store.URL}
	source, sourceErr := shop.LoadConnector(examples+"mysql-source.json", at)
	sink, sinkErr := shop.LoadConnector(examples+"s3-sink.json", at)
	check(t, errors.Join(sourceErr, sinkErr))
	source.Config["database.password"] = password
	w.Call(t, http.MethodPost, "/connectors", source, nil)
	w.AwaitTasks(t, source.Name, "RUNNING")
	kafka.AwaitRecords(t, "mysql.shop.users", 5)
	check(t, errors.Join(orders.Transact(), orders.InsertEverywhere()))
	w.Call(t, http.MethodPost, "/connectors", sink, nil)
	testenv.Eventually(t, func() error {
		landed, err := shop.ReadObjects(store.Objects(t, "warehouse"))
		return errors.Join(err, orders.Verify(landed))
	})
}

// run returns what a program prints to standard output.
func run(t *testing.T, environment []string, program string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), environment...), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", program, err, out, &stderr)
	}
	return string(out)
}

func write(t *testing.T, path, text string) {
	t.Helper()
	check(t, os.WriteFile(path, []byte(text), 0o600))
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	return string(text)
}
