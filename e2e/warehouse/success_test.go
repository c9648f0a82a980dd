//go:build servers && long

package warehouse_test

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// Directories of two seconds stand for hours.
const span = 2 * time.Second

func directoryOf(table string, at time.Time) string {
	return "ods/" + table + "/at=" + at.UTC().Truncate(span).Format("20060102150405")
}

// markerWatch remembers what each directory held when its marker was first seen.
type markerWatch struct {
	*pipeline
	marked map[string][]string
}

// look fails the test if a marked directory has gained an object.
func (w *markerWatch) look(t *testing.T) {
	t.Helper()
	// A listing is no snapshot, so the markers are those of an earlier one.
	markers, contents := testenv.MinIO(t).Keys(t, w.bucket), map[string][]string{}
	for _, key := range testenv.MinIO(t).Keys(t, w.bucket) {
		contents[path.Dir(key)] = append(contents[path.Dir(key)], path.Base(key))
	}
	for _, key := range markers {
		if directory := path.Dir(key); path.Base(key) == "_SUCCESS" && w.marked[directory] == nil {
			w.marked[directory] = contents[directory]
		}
	}
	for directory, then := range w.marked {
		if !slices.Equal(then, contents[directory]) {
			t.Fatalf("%s held %v when it was marked, and now holds %v", directory, then, contents[directory])
		}
	}
}

// has also wants the marker of a table that is idle.
func (w *markerWatch) has(at time.Time) bool {
	return w.marked[directoryOf("shop_orders", at)] != nil && w.marked[directoryOf("shop_keyless", at)] != nil
}

func (w *markerWatch) await(t *testing.T, at time.Time) {
	t.Helper()
	testenv.Eventually(t, func() error {
		w.look(t)
		if !w.has(at) {
			return fmt.Errorf("%s has no marker", directoryOf("TABLE", at))
		}
		return nil
	})
}

// checkHeldBy writes a row while a connector is held up, whose directory must wait for it.
func (w *markerWatch) checkHeldBy(t *testing.T, id int, hold, release func()) {
	t.Helper()
	hold()
	at := time.Now().Truncate(span).Add(span + span/4)
	time.Sleep(time.Until(at))
	w.dbs["west"].Exec(t, fmt.Sprintf("SET timestamp = %d", at.Unix()), fmt.Sprintf("INSERT INTO shop.orders_0 (id) VALUES (%d)", id))
	for range 12 {
		time.Sleep(span / 4)
		w.look(t)
		if w.marked[directoryOf("shop_orders", at)] != nil || w.marked[directoryOf("shop_keyless", at)] != nil {
			t.Fatalf("the directory of row %d was marked too early", id)
		}
	}
	release()
	w.await(t, at)
	if len(w.marked[directoryOf("shop_orders", at)]) != 2 {
		t.Errorf("the directory of row %d was marked with %v", id, w.marked[directoryOf("shop_orders", at)])
	}
}

func TestMarkers(t *testing.T) {
	shops := twoShops(t)
	shops["west"].Exec(t, "GRANT PROCESS ON *.* TO cdc") // Then a row keeps even a date before the watermark.
	s := startPipeline(t, shops, nil, props{"partition.duration.ms": "2000", "path.format": "'at'=YYYYMMddHHmmss", "tasks.max": "2"})
	w := &markerWatch{s, map[string][]string{}}
	w.await(t, s.snapshotted)
	w.checkHeldBy(t, 500, func() { s.put(t, "west", "stop") }, func() { s.put(t, "west", "resume") })
	w.checkHeldBy(t, 501, func() { s.put(t, "warehouse", "pause") }, func() { s.put(t, "warehouse", "resume") })
	w.checkHeldBy(t, 502, func() { s.worker.Kill(t) }, func() { s.worker.Restart(t) })
	end := time.Now()
	w.await(t, end)
	for at := s.snapshotted; at.Before(end); at = at.Add(span) {
		if !w.has(at) {
			t.Errorf("%s was left out", directoryOf("TABLE", at))
		}
	}

	late := func() float64 { return s.worker.Metric(t, "millrace_s3_late_records_total") }
	s.awaitLanded(t)
	if late() != 0 || strings.Contains(s.worker.Log(), "process it again") {
		t.Errorf("%v rows count as late", late())
	}
	s.dbs["west"].Exec(t, fmt.Sprintf("SET timestamp = %d", s.snapshotted.Unix()), "INSERT INTO shop.orders_0 (id) VALUES (510), (511), (512)")
	s.awaitLanded(t)
	if late() != 3 || !strings.Contains(s.worker.Log(), "process it again") {
		t.Errorf("%v rows count as late, want 3", late())
	}
}
