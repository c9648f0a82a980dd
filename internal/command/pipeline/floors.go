package pipeline

import (
	"context"
	"fmt"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/backoff"
	"github.com/millrace-cdc/millrace/internal/table"
)

const (
	// storeTimeout is how long a command waits for a floor that a running sink is about to store.
	storeTimeout = 15 * time.Second
	maxRequests  = 8
)

// floorLoader is what a [table.FloorStore] and a [table.Mirror] have in common.
type floorLoader interface {
	Load(ctx context.Context, table string) (floors []table.StoredFloor, exists bool, err error)
}

// shardGaps is one shard, with what is known of its gaps.
type shardGaps struct {
	table  string
	shard  *table.Shard
	traits table.ShardTraits
	state  table.ShardGaps
}

// SetFloors sets the Floor of each shard to one that hides no live row, and returns the shards that are suspect.
func (p *Pipeline) SetFloors(ctx context.Context, tables []*table.Table) ([]table.Suspect, error) {
	var store floorLoader
	if p.Mirror != nil {
		store = p.Mirror
	} else if p.Settings.StoresFloors {
		opened, release, err := p.fileSink.OpenFloors(ctx, p.Sink.Name)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", p.Sink.Name, err)
		}
		defer release()
		store = opened
	}
	deadline := time.Now().Add(storeTimeout)
	for {
		shards, err := p.readGaps(ctx, tables, store)
		if err != nil {
			return nil, err
		}
		suspects, awaitsStore := setFloors(&p.Settings, shards)
		if !awaitsStore || time.Now().After(deadline) {
			return suspects, nil
		}
		if err := backoff.Sleep(ctx, PollInterval); err != nil {
			return nil, err
		}
	}
}

// setFloors also reports whether the sink has yet to store a floor that is due.
func setFloors(settings *table.SinkSettings, shards []*shardGaps) (suspects []table.Suspect, awaitsStore bool) {
	for _, s := range shards {
		decision := settings.Gaps.Decide(s.traits, s.state)
		if settings.StoresFloors && decision.Floor.Order != s.state.Stored.Order {
			awaitsStore = true
			// Only the sink can tell that it has reported all its losses, so its word on a reload counts.
			unconfirmed := s.state
			unconfirmed.ReloadLanded = false
			decision.Floor = settings.Gaps.Decide(s.traits, unconfirmed).Floor
			if decision.Suspicion.Kind == "" {
				decision.Suspicion = table.Suspicion{Kind: table.Landing, Cause: fmt.Sprintf(
					"%s has not stored its floor yet; check that it runs, that %s (millrace.mirror.sources for a mirror) names %s, and its tasks' traces",
					settings.Gaps.Sink, table.SourcesSetting, s.shard.Source.Connector)}
			}
		}
		s.shard.Floor = decision.Floor
		if decision.Suspicion.Kind != "" {
			suspects = append(suspects, table.Suspect{Table: s.table, Shard: s.shard.ID, Suspicion: decision.Suspicion})
		}
	}
	return suspects, awaitsStore
}

// readGaps takes a nil store if the sink stores no floors.
func (p *Pipeline) readGaps(ctx context.Context, tables []*table.Table, store floorLoader) (shards []*shardGaps, _ error) {
	stored, err := loadFloors(ctx, tables, store)
	if err != nil {
		return nil, fmt.Errorf("the floors of %s: %w", p.Sink.Name, err)
	}
	bySource := map[*table.Source]*connect.Gaps{}
	for _, source := range p.Sources {
		bySource[source], err = source.Database.Gaps(ctx)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", source.Connector, err)
		}
	}
	for i, t := range tables {
		traits := p.Settings.Gaps.TraitsOf(t)
		for j, s := range t.Shards {
			gaps := bySource[s.Source]
			shards = append(shards, &shardGaps{
				table: t.Name, shard: s, traits: traits[j],
				state: table.ShardGaps{Recorded: gaps.Of(s.ID.Name()), LogReplaced: gaps.LogReplaced, Stored: stored[i][s.ID]},
			})
		}
	}
	if err := p.findLandedReloads(ctx, shards); err != nil {
		return nil, err
	}
	if store != nil { // The sink reports its losses to the sources.
		return shards, nil
	}
	losses, err := p.cluster.losses(ctx, p.Sink.Name)
	addOpenLosses(shards, losses, p.Sink.Name)
	return shards, err
}

// loadFloors returns the floors of each table, in their order.
func loadFloors(ctx context.Context, tables []*table.Table, store floorLoader) ([]map[table.ShardID]connect.Floor, error) {
	floors := make([]map[table.ShardID]connect.Floor, len(tables))
	if store == nil {
		return floors, nil
	}
	group, ctx := connect.NewGroup(ctx)
	group.SetLimit(maxRequests)
	for i, t := range tables {
		group.Go(func() error {
			lines, _, err := store.Load(ctx, t.Name)
			floors[i] = map[table.ShardID]connect.Floor{}
			for _, line := range lines {
				floors[i][line.Shard()] = line.Floor()
			}
			return err
		})
	}
	return floors, group.Wait()
}
