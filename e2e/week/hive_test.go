//go:build servers && hive

package week_test

import (
	"errors"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// Each sink keeps one metastore. Hive and Spark get nothing but the queries.
func TestAWeekInEveryEngine(t *testing.T) {
	metastore3 := testenv.StartMetastore(t, servers.Hive3, testenv.MinIO(t))
	metastore4 := testenv.StartMetastore(t, servers.Hive4, testenv.MinIO(t))
	for _, s := range styles {
		t.Run(s.name, func(t *testing.T) {
			database := "week_" + s.name
			catalog := func(m *testenv.MetastoreServer) props {
				return props{"millrace.catalog.metastore.uris": m.URI, "millrace.catalog.database": database}
			}
			w := runWeek(t, s, catalog(metastore3), catalog(metastore4))
			answers := w.answers(t)
			outputs := map[*engine][]string{&duckDB: {w.awaitDuckDB(t, "sink0", answers), w.awaitDuckDB(t, "sink1", answers)}}
			w.awaitCatalogs(t, "sink0", "sink1")
			for name, query := range map[string]func(testing.TB, string) string{"Hive 3": metastore3.Hive, "Hive 4": metastore4.Hive, "Spark": metastore3.Spark} {
				output := query(t, hive.script(answers, database+"."))
				if err := hive.compare(answers, output); err != nil {
					t.Errorf("%s: %v", name, err)
				}
				outputs[&hive] = append(outputs[&hive], output)
			}
			w.checkPlantedRow(t, outputs)
		})
	}
}

// awaitCatalogs waits until the sinks have nothing left to tell their metastores. A sink's trace shows
// a round of that work once it has taken ten seconds, and the next round begins two seconds after the last.
func (w *week) awaitCatalogs(t *testing.T, sinks ...string) {
	quietSince := time.Now()
	w.await(t, func() error {
		for _, sink := range sinks {
			status, err := w.workers[0].REST.Status(t.Context(), sink)
			if err == nil && status.Tasks[0].Trace != "" {
				err = errors.New(status.Tasks[0].Trace)
			}
			if err != nil {
				quietSince = time.Now()
				return err
			}
		}
		if time.Since(quietSince) < 15*time.Second {
			return errors.New("the sinks may still be at work")
		}
		return nil
	})
}
