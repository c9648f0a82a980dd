//go:build servers

package pipeline_test

import (
	"encoding/json"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/shop"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// faultFixture is one worker on which connectors are set up wrongly, one at a time.
type faultFixture struct {
	worker *testenv.Worker
	db     *testenv.MySQLServer
	at     shop.Addresses
}

func TestFaultsAreExplained(t *testing.T) {
	t.Parallel()
	kafka, db := testenv.Kafka(t), testenv.StartMySQL(t)
	db.Exec(t, "CREATE DATABASE shop", "CREATE TABLE shop.users (id INT PRIMARY KEY)", "INSERT INTO shop.users VALUES (1)")
	f := faultFixture{
		worker: testenv.StartWorker(t, kafka.WorkerProps()),
		db:     db,
		at:     shop.Addresses{MySQL: db.Server(), Kafka: kafka.Addr, S3URL: testenv.MinIO(t).URL},
	}
	t.Run("bad source config", f.badSourceConfig)
	t.Run("bad sink config", f.badSinkConfig)
	t.Run("wrong MySQL password", f.wrongPassword)
	t.Run("statement binlog", f.statementBinlog)
	t.Run("missing grant", f.missingGrant)
	t.Run("missing bucket", f.missingBucket)
	t.Run("wrong S3 secret", f.wrongSecret)
}

func (f faultFixture) badSourceConfig(t *testing.T) {
	f.checkRefused(t, "source.json", map[string]any{
		"database.hostname":     nil,
		"database.port":         "mysql",
		"snapshot.mode":         "sometimes",
		"table.include.list":    "shop.(orders",
		"decimal.handling.mode": "roughly",

		"transforms.unwrap.delete.tombstone.handling.mode": "keep",
	})
}

func (f faultFixture) badSinkConfig(t *testing.T) {
	f.checkRefused(t, "sink.json", map[string]any{
		"s3.bucket.name":         nil,
		"flush.size":             "many",
		"s3.compression.type":    "rar",
		"tasks.max":              0,
		"transforms.merge.regex": "(east",
	})
}

func (f faultFixture) wrongPassword(t *testing.T) {
	const password = "not-the-password"
	source := f.connector(t, "source.json", map[string]any{"database.password": password})
	f.checkSecretKept(t, password, f.checkFails(t, source, "Access denied", "database.password"))
}

func (f faultFixture) statementBinlog(t *testing.T) {
	f.db.Exec(t, "SET GLOBAL binlog_format = STATEMENT")
	source := f.connector(t, "source.json", nil)
	f.checkFails(t, source, "binlog_format", "STATEMENT", "ROW")
	f.db.Exec(t, "SET GLOBAL binlog_format = ROW")
	f.checkRecovers(t, source)
}

func (f faultFixture) missingGrant(t *testing.T) {
	f.db.Exec(t, "SET GLOBAL binlog_format = ROW")
	for _, privilege := range []string{"REPLICATION SLAVE", "REPLICATION CLIENT", "SELECT"} {
		t.Run(privilege, func(t *testing.T) {
			user := testenv.Unique("user")
			f.db.Exec(t, "CREATE USER '"+user+"' IDENTIFIED BY 'cdc'",
				"GRANT SELECT, RELOAD, SHOW DATABASES, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO '"+user+"'",
				"REVOKE "+privilege+" ON *.* FROM '"+user+"'")
			source := f.connector(t, "source.json", map[string]any{"database.user": user})
			f.checkFails(t, source, privilege, "GRANT", user)
			f.db.Exec(t, "GRANT "+privilege+" ON *.* TO '"+user+"'")
			f.checkRecovers(t, source)
		})
	}
}

func (f faultFixture) missingBucket(t *testing.T) {
	bucket := testenv.Unique("absent")
	sink := f.connector(t, "sink.json", map[string]any{"s3.bucket.name": bucket, "tasks.max": 1})
	f.checkFails(t, sink, bucket, "create", "s3.bucket.name")
	testenv.MinIO(t).CreateBucket(t, bucket)
	f.restart(t, sink)
}

func (f faultFixture) wrongSecret(t *testing.T) {
	const secret = "not-the-secret"
	bucket := testenv.Unique("bucket")
	testenv.MinIO(t).CreateBucket(t, bucket)
	sink := f.connector(t, "sink.json", map[string]any{"s3.bucket.name": bucket, "aws.secret.access.key": secret})
	f.checkSecretKept(t, secret, f.checkFails(t, sink, bucket, "aws.secret.access.key"))
}

// connector loads one of today's connectors under a name of its own. A nil edit removes its key.
func (f faultFixture) connector(t *testing.T, file string, edits map[string]any) shop.Connector {
	t.Helper()
	name := testenv.Unique("faulty")
	connector := load(t, "testdata/today/"+file, f.at, "east", name)
	connector.Name = name
	maps.Copy(connector.Config, edits)
	maps.DeleteFunc(connector.Config, func(_ string, value any) bool { return value == nil })
	return connector
}

func (f faultFixture) checkRefused(t *testing.T, file string, edits map[string]any) {
	t.Helper()
	connector := f.connector(t, file, edits)
	reply := f.worker.Do(t, http.MethodPost, "/connectors", connector)
	if reply.Status != http.StatusBadRequest {
		t.Fatalf("status %d, want 400: %s", reply.Status, reply.Body)
	}
	var body struct{ Message string }
	check(t, json.Unmarshal(reply.Body, &body))
	t.Log(body.Message)
	for key := range edits {
		if !strings.Contains(body.Message, key) {
			t.Errorf("the message does not name %s", key)
		}
	}
	if reply := f.worker.Do(t, http.MethodGet, "/connectors/"+connector.Name, nil); reply.Status != http.StatusNotFound {
		t.Errorf("the refused connector exists: %d %s", reply.Status, reply.Body)
	}
}

// checkFails creates a connector whose task must fail with all the given words, in any case. It returns the trace.
func (f faultFixture) checkFails(t *testing.T, connector shop.Connector, words ...string) string {
	t.Helper()
	f.worker.Call(t, http.MethodPost, "/connectors", connector, nil)
	trace := f.worker.AwaitTasks(t, connector.Name, "FAILED").Tasks[0].Trace
	t.Log(trace)
	for _, word := range words {
		if !strings.Contains(strings.ToLower(trace), strings.ToLower(word)) {
			t.Errorf("the trace does not say %q", word)
		}
	}
	return trace
}

func (f faultFixture) checkSecretKept(t *testing.T, secret, trace string) {
	t.Helper()
	if strings.Contains(trace+f.worker.Log(), secret) {
		t.Errorf("the trace or the log shows %q", secret)
	}
}

// checkRecovers shows that the remedy was the whole remedy: after a restart, the snapshot and the binlog both flow.
func (f faultFixture) checkRecovers(t *testing.T, source shop.Connector) {
	t.Helper()
	f.restart(t, source)
	kafka, topic := testenv.Kafka(t), source.Name+".shop.users"
	kafka.AwaitRecords(t, topic, 1)
	f.db.Exec(t, "INSERT INTO shop.users VALUES (2)", "DELETE FROM shop.users WHERE id = 2")
	kafka.AwaitRecords(t, topic, 3)
	f.worker.StopConnector(t, source.Name) // The next source uses the same server id.
}

func (f faultFixture) restart(t *testing.T, connector shop.Connector) {
	t.Helper()
	testenv.Eventually(t, func() error { // A restart is refused while a rebalance is pending.
		return f.worker.REST.Call(t.Context(), http.MethodPost, "/connectors/"+connector.Name+"/tasks/0/restart", nil, nil)
	})
	testenv.Eventually(t, func() error {
		status, err := f.worker.REST.Status(t.Context(), connector.Name)
		if err != nil {
			return err
		}
		return status.TasksAre("RUNNING")
	})
}
