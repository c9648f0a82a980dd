package incremental

import (
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/config"
)

// TestMendNeverHidesALiveRow plays random histories. See [model] for what they hold and what is checked.
func TestMendNeverHidesALiveRow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		choose := func(n int) int { return rapid.IntRange(0, n-1).Draw(t, "choice") }
		if err := playHistory(t.Context(), choose, noBug); err != nil {
			t.Fatal(err)
		}
	})
	// rapid favours small numbers, so histories with evenly drawn steps reach other states.
	for seed := range uint64(100) {
		if err := playHistory(t.Context(), rand.New(rand.NewPCG(seed, 0)).IntN, noBug); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}

func TestModelFindsPlantedBugs(t *testing.T) {
	for _, planted := range []bug{floorAfterFilter, floorAfterFailure, floorBeforeAck, floorAtTheEnd, unreportedSkip, rowsBelowFloor, floorDespiteGap} {
		var err error
		for seed := uint64(0); seed < 300 && err == nil; seed++ {
			err = playHistory(t.Context(), rand.New(rand.NewPCG(seed, 0)).IntN, planted)
		}
		if err == nil {
			t.Errorf("no history shows the bug %q", planted)
		}
	}
}

func TestWhichReadsRaiseAFloor(t *testing.T) {
	const overrides = "snapshot.select.statement.overrides"
	limited := connect.Props{overrides: "shop.items", overrides + ".shop.items": "SELECT 1"}
	for name, c := range map[string]struct {
		props       connect.Props
		kind        kind
		condition   string
		missesMoves bool
		want        bool
	}{
		"default settings":       {kind: kindInitial, want: true},
		"condition":              {kind: kindIncremental, condition: "id > 5"},
		"override":               {props: limited, kind: kindBlocking},
		"override that's unused": {props: limited, kind: kindIncremental, want: true},
		"skipped inserts":        {props: connect.Props{"skipped.operations": "c"}, kind: kindIncremental},
		"skipped updates":        {props: connect.Props{"skipped.operations": "u"}, kind: kindIncremental},
		"skipped deletes":        {props: connect.Props{"skipped.operations": "d"}, kind: kindIncremental},
		"GTID filter":            {props: connect.Props{"gtid.source.excludes": "a.*"}, kind: kindIncremental},
		"moves without a record": {kind: kindIncremental, missesMoves: true},
	} {
		keeper := floorKeeper{
			source: capture.Source{Config: parseConfig(c.props)}, kind: c.kind, missesMoves: c.missesMoves,
			target: &target{Database: "shop", Name: "items", Condition: c.condition},
		}
		if got := keeper.raisesFloor(); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func parseConfig(props connect.Props) *config.Config {
	cfg := new(config.Config)
	err := connect.Parse(cfg, props.With(connect.Props{
		"database.hostname": "db", "database.user": "cdc", "topic.prefix": "east",
		"schema.history.internal.kafka.topic": "history", "schema.history.internal.kafka.bootstrap.servers": "kafka:9092",
	}))
	if err != nil {
		panic(err)
	}
	return cfg
}
