//go:build servers

package warehouse_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/internal/debezium"
	"github.com/millrace-cdc/millrace/internal/table/sqlgen"
	"github.com/millrace-cdc/millrace/internal/testkit/tabletest"
)

// The zones have four changes in a year, a summer time of one week, an offset with seconds, and the largest offsets.
func TestZonesInDuckDB(t *testing.T) {
	m := newMadeUp(t, duckDB)
	for i, id := range []string{"America/New_York", "Africa/Casablanca", "America/Boa_Vista", "Africa/Monrovia", "Pacific/Kiritimati", "Pacific/Kwajalein", "Asia/Shanghai"} {
		location, err := time.LoadLocation(id)
		check(t, err)
		p, name := tabletest.New(t, tabletest.Unwrap, nil), fmt.Sprint("zone", i)
		m.land(p, p.Create(name, idColumn, tabletest.Column(1, "seen", "timestamp")), debezium.OpCreate, `"id":1,"seen":"WHEN"`)
		var want []string
		for key, example := range p.Files.Content {
			var lines []string
			for _, at := range aroundChanges(location) {
				lines = append(lines, strings.Replace(example[0], "WHEN", at.UTC().Format(time.RFC3339), 1))
				want = append(want, at.In(location).Format(time.DateTime))
			}
			p.Files.Content[key] = lines
		}
		m.add(p, p.Table(), sqlgen.Options{Zone: m.zone(id)}, (*sqlgen.Generator).Views)
		m.expect(name+"_changes", "seen", want...)
	}
	duckDB.expect(t, m.folder, m.script, m.want)
}

// aroundChanges returns MySQL's first and last TIMESTAMP, and the seconds on both sides of each change of a zone's offset.
func aroundChanges(location *time.Location) []time.Time {
	first, last := time.Unix(1, 0).In(location), time.Unix(1<<31-1, 0)
	times := []time.Time{first, last}
	for _, end := first.ZoneBounds(); !end.IsZero() && end.Before(last); _, end = end.ZoneBounds() {
		times = append(times, end.Add(-time.Second), end)
	}
	return times
}
