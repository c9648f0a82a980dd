package pipeline

import (
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/table"
)

func TestACommandUsesAReloadsFloorOnlyOnceItIsSafe(t *testing.T) {
	began := time.Unix(1772323200, 0)
	for name, c := range map[string]struct {
		stores, landed bool
		stored         string
		lostAt         time.Time
		floor          string
		suspect, waits bool
	}{
		"stored":                   {stores: true, stored: "4", floor: "4"},
		"landed, but not stored":   {stores: true, landed: true, stored: "2", floor: "2", suspect: true, waits: true},
		"on its way to the bucket": {stores: true, stored: "2", floor: "2", suspect: true},
		"landed":                   {landed: true, floor: "4"},
		"not landed":               {floor: "2", suspect: true},
		"a loss before the reload": {landed: true, lostAt: began.Add(-time.Minute), floor: "4"},
		"a loss during the reload": {landed: true, lostAt: began.Add(time.Second), floor: "2", suspect: true},
	} {
		shard := &table.Shard{Topic: "orders", Source: &table.Source{Connector: "east"}}
		shards := []*shardGaps{{
			shard: shard, traits: table.ShardTraits{ReadsLand: true, HasOrder: true, Comparable: true},
			state: table.ShardGaps{
				Recorded: connect.TableGaps{Emptied: connect.Floor{Order: "2"}, Reloaded: connect.Floor{Order: "4"}, ReloadBegan: began},
				Stored:   connect.Floor{Order: c.stored}, ReloadLanded: c.landed,
			},
		}}
		addOpenLosses(shards, []table.TopicLoss{{Topic: "orders", Time: c.lostAt}, {Topic: "other", Time: began}}, "sink")
		suspects, waits := setFloors(&table.SinkSettings{Gaps: table.GapPolicy{Sink: "sink"}, StoresFloors: c.stores}, shards)
		if shard.Floor.Order != c.floor || (len(suspects) > 0) != c.suspect || waits != c.waits {
			t.Errorf("%s: the floor is %q, the suspects are %v, and waiting is %v", name, shard.Floor.Order, suspects, waits)
		}
	}
}
