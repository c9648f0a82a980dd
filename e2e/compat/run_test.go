//go:build servers || compat

package compat

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/e2e/compat/internal/capture"
	"github.com/millrace-cdc/millrace/e2e/compat/internal/cases"
)

// run is one case under way on one server, with a connector for each side.
type run struct {
	*cases.Case
	db         *database
	connectors []*connector
	sessions   map[string]session
	session    session
	sentinel   session
}

// runCase returns each side's masked output.
func runCase(t *testing.T, c *cases.Case, db *database, stacks []*stack) map[string][]capture.Record {
	r := newRun(t, c, db)
	r.play(t, c.Setup)
	mask := capture.Run{Time: time.Now(), ServerUUID: db.uuid}
	defer r.deleteConnectors(t)
	for _, s := range stacks {
		r.connectors = append(r.connectors, s.createConnector(t, c, db))
	}
	r.awaitStart(t)
	r.play(t, c.Stream)
	r.sync(t)

	outputs := map[string][]capture.Record{}
	for _, k := range r.connectors {
		outputs[k.side] = comparablePart(c, mask.Mask(k.output(t, c)))
		save(t, c, k.side+".txt", capture.Text(outputs[k.side]))
		r.checkOutcome(t, k)
	}
	return outputs
}

func newRun(t *testing.T, c *cases.Case, db *database) *run {
	db.reset(t)
	r := &run{Case: c, db: db, sessions: map[string]session{}, sentinel: db.openSession(t, 100)}
	must(t, r.sentinel.run("CREATE DATABASE compat"))
	must(t, r.sentinel.run("CREATE TABLE compat.sentinel (id INT NOT NULL AUTO_INCREMENT PRIMARY KEY)"))
	r.useSession(t, "main")
	return r
}

func (r *run) useSession(t *testing.T, name string) {
	if _, open := r.sessions[name]; !open {
		r.sessions[name] = r.db.openSession(t, 101+len(r.sessions))
	}
	r.session = r.sessions[name]
}

func (r *run) play(t *testing.T, steps []cases.Step) {
	for _, step := range steps {
		switch step.Action {
		case cases.Execute:
			must(t, r.session.run(step.Text))
		case cases.Fail:
			if r.session.run(step.Text) == nil {
				t.Fatalf("%s: it should have failed", step.Text)
			}
		case cases.Session:
			r.useSession(t, step.Text)
		case cases.Sync:
			r.sync(t)
		case cases.Await:
			for _, k := range r.connectors {
				k.awaitOrFailure(t, "written "+step.Text, func() bool {
					return slices.ContainsFunc(k.records(t, r.Case), func(record capture.Record) bool { return record.Contains(step.Text) })
				})
			}
		case cases.Stop:
			r.sync(t)
			for _, k := range r.connectors {
				k.stop(t, r.db)
			}
		case cases.Resume:
			for _, k := range r.connectors {
				k.command(t, "/resume")
			}
			r.awaitStart(t)
		}
	}
}

func (r *run) streams() bool { return r.Setting("snapshot.mode") != "initial_only" }

func (r *run) awaitStart(t *testing.T) {
	for _, k := range r.connectors {
		if r.streams() {
			k.awaitOrFailure(t, "begun to read the binlog", func() bool { return r.db.isStreamingTo(t, k.user) })
			continue
		}
		k.awaitOrFailure(t, "finished its snapshot", func() bool {
			o := k.offset(t)
			return o.File != "" && (o.Snapshot == nil || o.SnapshotCompleted)
		})
	}
}

// sync writes a sentinel and waits for its offset, which is committed only once all earlier records are in Kafka.
func (r *run) sync(t *testing.T) {
	if !r.streams() {
		return
	}
	before := r.db.position(t)
	must(t, r.sentinel.run(cmp.Or(r.Sentinel, "INSERT INTO compat.sentinel VALUES ()")))
	after := r.db.position(t)
	endFollowsRow := strings.EqualFold(r.Setting("provide.transaction.metadata"), "true")
	for _, k := range r.connectors {
		k.awaitOrFailure(t, "committed the sentinel's offset", func() bool {
			o := k.offset(t)
			if k.side == capture.Millrace {
				return o.position == after
			}
			atLastRecord := o.Row > 0
			if endFollowsRow {
				atLastRecord = o.Row == 0 && o.Event > 2 // BEGIN, the table map and the row are behind it.
			}
			return o.compare(after) >= 0 || o.compare(before) >= 0 && atLastRecord
		})
	}
}

func (r *run) checkOutcome(t *testing.T, k *connector) {
	want, shouldFail := r.Fails[k.side]
	switch failed := k.state != "RUNNING"; {
	case failed && (!shouldFail || !strings.Contains(k.trace, want)):
		t.Errorf("%s: %s: %.1500s", k.side, k.state, withoutStackFrames(k.trace))
	case shouldFail && !failed:
		t.Errorf("%s should have failed with %q", k.side, want)
	}
}

func withoutStackFrames(trace string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(trace, "\n"), func(line string) bool {
		return strings.HasPrefix(line, "\t")
	}), "\n")
}

func (r *run) deleteConnectors(t *testing.T) {
	for _, k := range r.connectors {
		save(t, r.Case, k.side+".log", []byte(k.worker.Log()[k.logStart:]))
		k.request(t, http.MethodDelete, "", nil)
	}
}

// comparablePart leaves out what depends on timing: how many heartbeats there are, and the offset that a heartbeat or
// a failure leaves behind.
func comparablePart(c *cases.Case, records []capture.Record) []capture.Record {
	beats := cmp.Or(c.Setting("heartbeat.interval.ms"), "0") != "0"
	if beats || len(c.Fails) > 0 {
		records = capture.Without(records, capture.OffsetTopic)
	}
	topic := cmp.Or(c.Setting("topic.heartbeat.prefix"), "__debezium-heartbeat") + "." + c.Name
	return slices.CompactFunc(records, func(a, b capture.Record) bool { return a.Topic == topic && a.Equal(b) })
}
