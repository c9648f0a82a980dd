//go:build compat

package compat

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/e2e/compat/internal/capture"
	"github.com/millrace-cdc/millrace/e2e/compat/internal/cases"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// TestHandover passes one connector from Debezium to Millrace and back. Only the first worker is sent a request.
func TestHandover(t *testing.T) {
	kafka := testenv.StartKafka(t, nil)
	for name, gtids := range map[string]bool{"gtids": true, "positions": false, withExtras: true} {
		t.Run(name, func(t *testing.T) {
			db := testenv.StartMySQL(t, testenv.GTIDs(gtids))
			h := handover{name: name, kafka: kafka, props: workerProps(kafka), shop: newShop(t, db), relay: testenv.StartRelay(t, db.Addr())}
			for phase, side := range []string{capture.Java, capture.Millrace, capture.Java} {
				h.runPhase(t, phase, side)
			}
			h.checkRows(t)
			if name != withExtras { // Only Millrace's records have source.order.
				h.checkSamples(t)
			}
		})
	}
}

// withExtras is the variant in which Millrace adds members of its own to the history and the offset, which Java must ignore.
const withExtras = "extras"

type handover struct {
	name  string
	kafka *testenv.KafkaServer
	props map[string]string
	shop  *shop
	relay *testenv.Relay
}

func (h handover) runPhase(t *testing.T, phase int, side string) {
	const lastPhase = 2
	w := startWorker(t, side, h.props, "")
	defer func() {
		if t.Failed() {
			t.Log(w.LogTail())
		}
	}()
	if phase == 0 {
		db := h.shop.db
		config := (&cases.Case{Name: h.name}).ConnectorConfig(side, cases.Endpoints{
			Kafka: h.kafka.Addr, Host: h.relay.Host, Port: h.relay.Port, User: db.User, Password: db.Password, ServerID: 5401,
		})
		if h.name == withExtras {
			config["millrace.source.order"], config["millrace.source.watermark"] = "true", "true"
		}
		must(t, w.Call(t.Context(), http.MethodPost, "/connectors", map[string]any{"name": h.name, "config": config}, nil))
	}
	h.awaitRow(t, w, h.shop.lastID) // The last row of the snapshot, or of what was written while no worker ran.

	h.shop.alter(t)
	h.shop.addSampleTable(t)
	h.shop.write(t, 3)
	h.awaitRow(t, w, h.shop.lastID)
	if phase == lastPhase {
		return
	}

	// The worker gets only the first half of a long transaction, and stops there. That half is more than
	// Millrace holds in memory, so it looks for the transaction's end on a second connection.
	const rows, bytesPerRow = 10000, 3 * valueSize
	first := h.shop.lastID + 1
	h.relay.StallOpenAfter(rows * bytesPerRow / 2)
	h.shop.write(t, rows)
	h.awaitRow(t, w, first+rows/10)
	await(t, func() error { return h.checkInsideTransaction(t, w) })
	must(t, w.Terminate())
	must(t, h.checkInsideTransaction(t, w))
	h.relay.Release()

	h.shop.alter(t)
	h.shop.write(t, 3)
}

func (h handover) checkInsideTransaction(t *testing.T, w worker) error {
	const eventsOfShortWrite = 10
	offsets := h.kafka.ReadTopic(t, w.offsetsTopic)
	var o offset
	if len(offsets) > 0 {
		must(t, json.Unmarshal(offsets[len(offsets)-1].Value, &o))
	}
	if o.Event < eventsOfShortWrite {
		return fmt.Errorf("the offset %+v is not inside the long transaction", o)
	}
	return nil
}

func (h handover) awaitRow(t *testing.T, w worker, id int) {
	t.Helper()
	consumer := h.kafka.Client(t, kgo.ConsumeTopics(h.name+".shop.orders"), kgo.MetadataMinAge(pollPause))
	defer consumer.Close()
	key := fmt.Appendf(nil, `"payload":{"id":%d}`, id)
	await(t, func() error {
		for records := poll(t, consumer); len(records) > 0; records = poll(t, consumer) {
			for _, r := range records {
				if bytes.Contains(r.Key, key) {
					return nil
				}
			}
		}
		status, _ := w.Status(t.Context(), h.name) // There is none for a moment after the start.
		must(t, status.Failure())
		return fmt.Errorf("row %d has not arrived; the status is %+v", id, status)
	})
}

type envelope struct {
	Schema  json.RawMessage
	Payload struct {
		Op            string
		Before, After json.RawMessage
	}
}

func (h handover) envelopes(t *testing.T, table string) []envelope {
	var all []envelope
	for _, r := range h.kafka.ReadTopic(t, h.name+".shop."+table) {
		if r.Value != nil {
			var e envelope
			must(t, json.Unmarshal(r.Value, &e))
			all = append(all, e)
		}
	}
	return all
}

// checkRows wants every change, in order and under the column names of its time. A change from the binlog may come
// again, since delivery is at least once. A snapshot row may not.
func (h handover) checkRows(t *testing.T) {
	seen := map[string]bool{}
	want := h.shop.changes
	repeats := 0
	for _, e := range h.envelopes(t, "orders") {
		image := e.Payload.After
		if e.Payload.Op == "d" {
			image = e.Payload.Before
		}
		switch got := e.Payload.Op + " " + string(image); {
		case len(want) > 0 && got == want[0]:
			seen[got] = true
			want = want[1:]
		case seen[got] && e.Payload.Op != "r":
			repeats++
		default:
			t.Fatalf("got %s, want %q", got, want[:min(1, len(want))])
		}
	}
	if len(want) > 0 {
		t.Fatalf("%d changes never arrived, from %s on", len(want), want[0])
	}
	t.Logf("%d changes arrived, and %d of them again", len(seen), repeats)
}

// checkSamples wants the same bytes for the same row, whichever side stored the table's definition or recovered it.
func (h handover) checkSamples(t *testing.T) {
	for table, rows := range h.shop.samples {
		h.kafka.AwaitRecords(t, h.name+".shop."+table, rows)
		all := h.envelopes(t, table)
		sample := func(e envelope) []capture.Record {
			return []capture.Record{{Topic: table, Value: fmt.Appendf(nil, `{"schema":%s,"after":%s}`, e.Schema, e.Payload.After)}}
		}
		for i, e := range all {
			for _, difference := range capture.Compare(sample(all[0]), sample(e), nil) {
				t.Errorf("row %d (shown as millrace) is not like the first (shown as java): %s", i, difference)
			}
		}
	}
}
