//go:build servers && hive

package week_test

import (
	"testing"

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
