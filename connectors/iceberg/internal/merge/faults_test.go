package merge

import (
	"context"
	"math/rand/v2"
	"testing"
	"time"

	iceberggo "github.com/apache/iceberg-go"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/iceberg"
)

// faultAtEveryStep runs a seed once for each request that it makes and each fault that pick chooses for that request.
func faultAtEveryStep(t *testing.T, seed uint64, changes int, pick func(step int) []fault) {
	steps, err := simulate(t, seed, changes, nil, defect{})
	if err != nil {
		t.Fatalf("seed %d without faults: %v", seed, err)
	}
	for step := range steps {
		for _, f := range pick(step) {
			_, err = simulate(t, seed, changes, map[int]fault{step: f}, defect{})
			if err != nil {
				t.Fatalf("seed %d with %s at step %d of %d: %v", seed, f.name, step, steps, err)
			}
		}
	}
}

func randomFaults(seed uint64, count, steps int, kinds []fault) map[int]fault {
	random, planned := rand.New(rand.NewPCG(seed, 1)), map[int]fault{}
	for range count {
		planned[random.IntN(steps)] = kinds[random.IntN(len(kinds))]
	}
	return planned
}

func manyFaults(t *testing.T, first, end uint64, changes int) {
	for seed := first; seed < end; seed++ {
		_, err := simulate(t, seed, changes, randomFaults(seed, changes/5, 3*changes, faults), defect{})
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}

func TestSimulationWithAFaultAtEveryStep(t *testing.T) {
	faultAtEveryStep(t, 4, 10, func(step int) []fault { return faults[step%len(faults):][:1] })
}

func TestSimulationWithManyFaults(t *testing.T) { manyFaults(t, 0, 4, 25) }

// unfencedCatalog hides from a task that another has written the table.
type unfencedCatalog struct {
	iceberg.Catalog
	state *string
}

func (c unfencedCatalog) LoadTable(ctx context.Context, name iceberg.Name) (*iceberg.Metadata, iceberg.FileIO, error) {
	m, store, err := c.Catalog.LoadTable(ctx, name)
	if err == nil && *c.state != "" {
		hide := iceberg.Update{Action: iceberg.SetProperties, Properties: map[string]string{stateProperty: *c.state}}
		m, err = iceberg.Apply(m, nil, []iceberg.Update{hide}, time.UnixMilli(m.LastUpdatedMillis))
	}
	return m, store, err
}

func (c unfencedCatalog) CommitTable(ctx context.Context, name iceberg.Name, requirements []iceberg.Requirement, updates []iceberg.Update) (*iceberg.Metadata, error) {
	m, err := c.Catalog.CommitTable(ctx, name, requirements, updates)
	if err == nil {
		*c.state = m.Properties[stateProperty]
	}
	return m, err
}

func eachShard(change func(*shardState)) func(*Table) {
	return func(t *Table) {
		for _, s := range t.state.Shards {
			change(s)
		}
	}
}

func TestSimulationCatchesPlantedDefects(t *testing.T) {
	kills, zombies, compactions := faults[:1], faults[6:7], faults[7:]
	for _, planted := range []struct {
		// The search starts at seed, to save time.
		seed   uint64
		faults []fault
		defect defect
	}{
		{0, kills, defect{name: "remembered deletes are not stored", afterOpen: func(t *Table) { t.state.Deletes = nil }}},
		{3, kills, defect{name: "floors are not stored", afterOpen: eachShard(func(s *shardState) { s.Floor = "" })}},
		{2, kills, defect{name: "forgotten deletes leave no horizon", afterCommit: eachShard(func(s *shardState) { s.Horizon = "" })}},
		{7, kills, defect{name: "deletes are forgotten before the table is complete", afterOpen: func(t *Table) { t.state.Complete = t.env.Now().AddDate(1, 0, 0) }}},
		{0, kills, defect{name: "the index loses its entries", afterCommit: func(t *Table) { t.locator.index.Clear() }}},
		{0, compactions, defect{name: "deletes do not follow moved rows", afterApply: func(t *Table) { t.deleted.free() }}},
		{1, zombies, defect{name: "a zombie is not fenced", catalog: func(c iceberg.Catalog) iceberg.Catalog { return unfencedCatalog{c, new("")} }}},
	} {
		t.Run(planted.defect.name, func(t *testing.T) {
			for seed := planted.seed; seed < 100; seed++ {
				_, err := simulate(t, seed, 30, randomFaults(seed, 4, 90, planted.faults), planted.defect)
				if err != nil {
					return
				}
			}
			t.Error("no seed shows it")
		})
	}
}

func TestAReloadRemovesEqualityDeletes(t *testing.T) {
	l := newLake(t, lakeOptions{})
	table := l.mustOpen(t)
	l.commit(table, east(1, "a", 1))
	entry := must(iceberggo.NewDataFileBuilder(l.head().Metadata.Spec(), iceberggo.EntryContentEqDeletes,
		l.other.NewDataLocation("", "parquet"), iceberggo.ParquetFile, nil, nil, nil, 1, 100))
	check(l.other.Commit(l.ctx, &iceberg.Change{Base: l.head(), Add: []iceberggo.DataFile{entry.EqualityFieldIDs([]int{idID}).Build()}}))
	if err := table.Commit(l.ctx, Commit{}); !connect.IsRetriable(err) {
		t.Fatalf("a commit that raced with equality deletes: %v", err)
	}
	l.commit(l.mustOpen(t), east(2, "b", 2))
	l.doubts = nil
	table = l.mustOpen(t) // The other engine's snapshot is not the latest, and its deletes still apply.
	l.expectDoubt(t, "equality deletes")
	table.RaiseFloor(shardOf("east"), orderText(3))
	l.commit(table, east(1, "a", 3), east(2, "b", 4))
	l.expect(t, l.head(), "1a 2b")
	l.mustOpen(t)
	if left := l.head().Snapshot.Summary.Get("total-equality-deletes"); left != "0" || len(l.doubts) > 0 {
		t.Errorf("%s equality deletes are left, and the doubts are %q", left, l.doubts)
	}
}
