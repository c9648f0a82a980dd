//go:build servers || compat

package compat

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/e2e/compat/internal/capture"
	"github.com/millrace-cdc/millrace/e2e/compat/internal/cases"
	"github.com/millrace-cdc/millrace/internal/testkit/servers"
)

// connector is one side's connector for one case.
type connector struct {
	*stack
	worker     worker
	name, user string
	logStart   int

	offsets    *kgo.Client
	lastOffset *kgo.Record
	// state is RUNNING until the config is REFUSED or the task has FAILED, and then trace says why.
	state, trace string
}

// offset is the part of a source offset that shows how far a connector has come.
type offset struct {
	position
	Event             int  `json:"event"`
	Row               int  `json:"row"`
	Snapshot          any  `json:"snapshot"`
	SnapshotCompleted bool `json:"snapshot_completed"`
}

func (s *stack) createConnector(t *testing.T, c *cases.Case, db *database) *connector {
	w := s.workers[c.WorkerTimeZone]
	user, serverID := db.newAccount(t, c.Grants)
	k := &connector{
		stack: s, worker: w, name: c.Name, user: user, state: "RUNNING", logStart: len(w.Log()),
		offsets: s.kafka.Client(t, kgo.ConsumeTopics(w.offsetsTopic), kgo.FetchMaxWait(time.Second)),
	}
	config := c.ConnectorConfig(s.side, cases.Endpoints{
		Kafka: s.kafka.Addr, Host: db.Host, Port: db.Port, User: user, Password: password, ServerID: serverID,
	})
	reply := k.request(t, http.MethodPut, "/config", config)
	switch {
	case reply.Status == http.StatusBadRequest:
		k.state, k.trace = "REFUSED", string(reply.Body)
	case reply.Status >= http.StatusMultipleChoices:
		t.Fatalf("%s: create the connector: status %d: %s", s.side, reply.Status, reply.Body)
	}
	return k
}

// request tries again while a rebalance, which another case may have caused, stands in the way.
func (k *connector) request(t *testing.T, method, path string, body any) (reply servers.Response) {
	t.Helper()
	await(t, func() (err error) {
		reply, err = k.worker.REST.Do(t.Context(), method, "/connectors/"+k.name+path, body)
		if reply.Status == http.StatusConflict || reply.Status == http.StatusInternalServerError &&
			bytes.Contains(reply.Body, []byte("rebalance")) {
			return fmt.Errorf("%s: %s %s: %s", k.side, method, path, reply.Body)
		}
		return err
	})
	return reply
}

func (k *connector) command(t *testing.T, path string) {
	t.Helper()
	if reply := k.request(t, http.MethodPut, path, nil); reply.Status >= http.StatusMultipleChoices {
		t.Fatalf("%s: PUT %s: status %d: %s", k.side, path, reply.Status, reply.Body)
	}
}

// awaitOrFailure waits until a condition holds or the connector has failed.
func (k *connector) awaitOrFailure(t *testing.T, what string, holds func() bool) {
	t.Helper()
	await(t, func() error {
		if k.state != "RUNNING" || holds() {
			return nil
		}
		status, err := k.worker.REST.Status(t.Context(), k.name)
		for _, part := range append(status.Tasks, status.Connector) {
			if part.State == "FAILED" {
				k.state, k.trace = part.State, part.Trace
				return nil
			}
		}
		return errors.Join(err, fmt.Errorf("%s has not %s; its status is %.2000s, and its offset %+v",
			k.side, what, fmt.Sprint(status), k.offset(t)))
	})
}

// offset returns the last offset that the connector is known to have committed.
func (k *connector) offset(t *testing.T) offset {
	for _, record := range poll(t, k.offsets) {
		if bytes.Contains(record.Key, []byte("["+strconv.Quote(k.name))) {
			k.lastOffset = record
		}
	}
	var o offset
	if k.lastOffset != nil {
		must(t, json.Unmarshal(k.lastOffset.Value, &o))
	}
	return o
}

func (k *connector) stop(t *testing.T, db *database) {
	k.command(t, "/stop")
	await(t, func() error {
		status, err := k.worker.REST.Status(t.Context(), k.name)
		return cmp.Or(err, status.Stopped())
	})
	// The server notices that a replica has left only when it next has an event for it.
	db.endSessions(t, "user = '"+k.user+"'")
}

// output returns all that the connector wrote.
func (k *connector) output(t *testing.T, c *cases.Case) []capture.Record {
	records := append(k.records(t, c), capture.Record{Topic: capture.TaskTopic, Value: []byte(strconv.Quote(k.state))})
	if k.lastOffset != nil {
		records = append(records, capture.Record{Topic: capture.OffsetTopic, Key: k.lastOffset.Key, Value: k.lastOffset.Value})
	}
	return records
}
