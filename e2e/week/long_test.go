//go:build servers && long

package week_test

import "testing"

func TestAWeekInDuckDB(t *testing.T) {
	for _, s := range styles {
		t.Run(s.name, func(t *testing.T) {
			w := runWeek(t, s, props{})
			output := w.awaitDuckDB(t, "sink0", w.answers(t))
			w.checkPlantedRow(t, map[*engine][]string{&duckDB: {output}})
		})
	}
}
