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

// faultRig is one worker on which connectors are set up wrongly, one at a time.
type faultRig struct {
	worker *testenv.Worker
	db     *testenv.MySQLServer
	at     shop.Addresses
}

func TestFaultsAreExplained(t *testing.T) {
	t.Parallel()
	kafka, db := testenv.Kafka(t), testenv.StartMySQL(t)
	db.Exec(t, "CREATE DATABASE shop", "CREATE TABLE shop.users (id INT PRIMARY KEY)", "INSERT INTO shop.users VALUES (1)")
	r := faultRig{
		worker: testenv.StartWorker(t, kafka.WorkerProps()),
		db:     db,
		at:     shop.Addresses{MySQL: db.Server(), Kafka: kafka.Addr, S3URL: testenv.MinIO(t).URL},
	}
	t.Run("bad source config", r.badSourceConfig)
	t.Run("bad sink config", r.badSinkConfig)
	t.Run("wrong MySQL password", r.wrongPassword)
	t.Run("statement binlog", r.statementBinlog)
	t.Run("missing grant", r.missingGrant)
	t.Run("missing bucket", r.missingBucket)
	t.Run("wrong S3 secret", r.wrongSecret)
}

func (r faultRig) badSourceConfig(t *testing.T) {
	r.checkRefused(t, "source.json", map[string]any{
		"database.hostname":     nil,
		"database.port":         "mysql",
		"snapshot.mode":         "sometimes",
		"table.include.list":    "shop.(orders",
		"decimal.handling.mode": "roughly",

		"transforms.unwrap.delete.tombstone.handling.mode": "keep",
	})
}

func (r faultRig) badSinkConfig(t *testing.T) {
	r.checkRefused(t, "sink.json", map[string]any{
		"s3.bucket.name":         nil,
		"flush.size":             "many",
		"s3.compression.type":    "rar",
		"tasks.max":              0,
		"transforms.merge.regex": "(east",
	})
}

func (r faultRig) wrongPassword(t *testing.T) {
	const password = "not-the-password"
	source := r.connector(t, "source.json", map[string]any{"database.password": password})
	r.checkSecretKept(t, password, r.checkFails(t, source, "Access denied", "database.password"))
}

func (r faultRig) statementBinlog(t *testing.T) {
	r.db.Exec(t, "SET GLOBAL binlog_format = STATEMENT")
	source := r.connector(t, "source.json", nil)
	r.checkFails(t, source, "binlog_format", "STATEMENT", "ROW")
	r.db.Exec(t, "SET GLOBAL binlog_format = ROW")
	r.checkRecovers(t, source)
}

func (r faultRig) missingGrant(t *testing.T) {
	r.db.Exec(t, "SET GLOBAL binlog_format = ROW")
	for _, privilege := range []string{"REPLICATION SLAVE", "REPLICATION CLIENT", "SELECT"} {
		t.Run(privilege, func(t *testing.T) {
			user := testenv.Unique("user")
			r.db.Exec(t, "CREATE USER '"+user+"' IDENTIFIED BY 'cdc'",
				"GRANT SELECT, RELOAD, SHOW DATABASES, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO '"+user+"'",
				"REVOKE "+privilege+" ON *.* FROM '"+user+"'")
			source := r.connector(t, "source.json", map[string]any{"database.user": user})
			r.checkFails(t, source, privilege, "GRANT", user)
			r.db.Exec(t, "GRANT "+privilege+" ON *.* TO '"+user+"'")
			r.checkRecovers(t, source)
		})
	}
}

func (r faultRig) missingBucket(t *testing.T) {
	bucket := testenv.Unique("absent")
	sink := r.connector(t, "sink.json", map[string]any{"s3.bucket.name": bucket, "tasks.max": 1})
	r.checkFails(t, sink, bucket, "create", "s3.bucket.name")
	testenv.MinIO(t).CreateBucket(t, bucket)
	r.restart(t, sink)
}

func (r faultRig) wrongSecret(t *testing.T) {
	const secret = "not-the-secret"
	bucket := testenv.Unique("bucket")
	testenv.MinIO(t).CreateBucket(t, bucket)
	sink := r.connector(t, "sink.json", map[string]any{"s3.bucket.name": bucket, "aws.secret.access.key": secret})
	r.checkSecretKept(t, secret, r.checkFails(t, sink, bucket, "aws.secret.access.key"))
}

// connector loads one of today's connectors under a name of its own. A nil edit removes its key.
func (r faultRig) connector(t *testing.T, file string, edits map[string]any) shop.Connector {
	t.Helper()
	name := testenv.Unique("faulty")
	connector := load(t, "testdata/today/"+file, r.at, "east", name)
	connector.Name = name
	maps.Copy(connector.Config, edits)
	maps.DeleteFunc(connector.Config, func(_ string, value any) bool { return value == nil })
	return connector
}

func (r faultRig) checkRefused(t *testing.T, file string, edits map[string]any) {
	t.Helper()
	connector := r.connector(t, file, edits)
	reply := r.worker.Do(t, http.MethodPost, "/connectors", connector)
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
	if reply := r.worker.Do(t, http.MethodGet, "/connectors/"+connector.Name, nil); reply.Status != http.StatusNotFound {
		t.Errorf("the refused connector exists: %d %s", reply.Status, reply.Body)
	}
}

// checkFails creates a connector whose task must fail with all the given words, in any case. It returns the trace.
func (r faultRig) checkFails(t *testing.T, connector shop.Connector, words ...string) string {
	t.Helper()
	r.worker.Call(t, http.MethodPost, "/connectors", connector, nil)
	trace := r.worker.AwaitTasks(t, connector.Name, "FAILED").Tasks[0].Trace
	t.Log(trace)
	for _, word := range words {
		if !strings.Contains(strings.ToLower(trace), strings.ToLower(word)) {
			t.Errorf("the trace does not say %q", word)
		}
	}
	return trace
}

func (r faultRig) checkSecretKept(t *testing.T, secret, trace string) {
	t.Helper()
	if strings.Contains(trace+r.worker.Log(), secret) {
		t.Errorf("the trace or the log shows %q", secret)
	}
}

// checkRecovers shows that the remedy was the whole remedy: after a restart, the snapshot and the binlog both flow.
func (r faultRig) checkRecovers(t *testing.T, source shop.Connector) {
	t.Helper()
	r.restart(t, source)
	kafka, topic := testenv.Kafka(t), source.Name+".shop.users"
	kafka.AwaitRecords(t, topic, 1)
	r.db.Exec(t, "INSERT INTO shop.users VALUES (2)", "DELETE FROM shop.users WHERE id = 2")
	kafka.AwaitRecords(t, topic, 3)
	r.worker.StopConnector(t, source.Name) // The next source uses the same server id.
}

func (r faultRig) restart(t *testing.T, connector shop.Connector) {
	t.Helper()
	testenv.Eventually(t, func() error { // A restart is refused while a rebalance is pending.
		return r.worker.REST.Call(t.Context(), http.MethodPost, "/connectors/"+connector.Name+"/tasks/0/restart", nil, nil)
	})
	testenv.Eventually(t, func() error {
		status, err := r.worker.REST.Status(t.Context(), connector.Name)
		if err != nil {
			return err
		}
		return status.TasksAre("RUNNING")
	})
}
