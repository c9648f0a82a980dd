package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/internal/kafka/group"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

var errStaleAssignment = errors.New("a worker lags behind the config topic")

// membership is the worker's standing in the group.
type membership struct {
	member *group.Member
	// assignment is the latest one, or nil.
	assignment *assignment
	// owned keeps deleted work until the leader revokes it, as Java's leader expects.
	owned map[state.WorkID]bool
	// lastContact is when the group last knew this member.
	lastContact time.Time

	planner planner
	// revoking is set on the leader when its plan needs a further round.
	revoking bool
}

// join takes part in one rebalance, and takes in its outcome.
func (w *Worker) join(ctx context.Context) (*group.Generation, error) {
	if w.assignment != nil && w.assignment.version == eager {
		w.disown()
	}
	// The next owner's statuses must come after ours.
	w.flushStatuses(ctx)
	generation, err := w.member.Join(ctx, w.protocols(), w.assign)
	if err != nil {
		return nil, err
	}
	a, err := decodeAssignment(generation.Assignment)
	if err != nil {
		return nil, fmt.Errorf("the leader of group %s sent an unreadable assignment; give the cluster a group.id of its own: %w", w.config.group.ID, err)
	}
	w.adopt(generation, &a)
	if w.stores.Configs.Snapshot().Offset < a.configOffset {
		err = w.catchUp(ctx)
	}
	if a.stale || err != nil {
		// What was revoked must stop even so: the next join no longer claims it.
		w.stopRunners(func(id state.WorkID) bool { return !w.owned[id] })
		return nil, errors.Join(errStaleAssignment, err)
	}
	return generation, nil
}

func (w *Worker) adopt(generation *group.Generation, a *assignment) {
	w.assignment, w.lastContact = a, time.Now()
	w.generation.Store(generation.ID)
	w.rebalances.Add(1)
	if a.version == eager {
		clear(w.owned)
	}
	for _, id := range a.revoked {
		delete(w.owned, id)
	}
	for _, id := range a.assigned {
		w.owned[id] = true
	}
	if !generation.IsLeader {
		w.planner, w.revoking = planner{maxDelay: w.config.maxDelay}, false
		w.stores.Configs.ReleaseWrites()
	}
	w.logger.Info("joined the group", "generation", generation.ID, "leader", a.leaderURL, "protocol", generation.Protocol,
		"assigned", len(a.assigned), "revoked", len(a.revoked), "owned", len(w.owned))
	if a.delay > 0 {
		w.logger.Warn("a departed worker's tasks wait for its return, as scheduled.rebalance.max.delay.ms says", "for", a.delay.Round(time.Second))
	}
}

func (w *Worker) protocols() []group.Protocol {
	m := metadata{url: w.identity.URL, configOffset: w.stores.Configs.Snapshot().Offset}
	if last := w.assignment; last != nil {
		m.held = &assignment{
			version: last.version, leaderID: last.leaderID, leaderURL: last.leaderURL, configOffset: last.configOffset,
			assigned: slices.Collect(maps.Keys(w.owned)),
		}
	}
	var protocols []group.Protocol
	// "eager" is not on the list, and its subprotocol comes first there.
	for v := version(max(slices.Index(subprotocols, w.config.protocol), 0)); v >= eager; v-- {
		protocols = append(protocols, group.Protocol{Name: subprotocols[v], Metadata: m.encode(v)})
	}
	return protocols
}

func (w *Worker) catchUp(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, w.config.syncTimeout)
	defer cancel()
	return w.stores.Configs.ReadToEnd(ctx)
}

// assign is the leader's part of a rebalance.
func (w *Worker) assign(ctx context.Context, round group.Round) (map[string][]byte, error) {
	common := assignment{version: version(slices.Index(subprotocols, round.Protocol)), leaderID: round.LeaderID, leaderURL: w.identity.URL}
	shares := make([]*share, len(round.Members))
	newest := int64(-1)
	for i, member := range round.Members {
		m, err := decodeMetadata(member.Metadata)
		if err != nil {
			return nil, fmt.Errorf("member %s of group %s is not a Connect worker; give the cluster a group.id of its own: %w", member.ID, w.config.group.ID, err)
		}
		shares[i], newest = &share{peer: peer{member.ID, m.url}}, max(newest, m.configOffset)
		if m.held != nil {
			shares[i].kept = m.held.assigned
		}
	}
	if w.stores.Configs.Snapshot().Offset < newest {
		if err := w.catchUp(ctx); err != nil {
			w.logger.Warn("the leader cannot catch up with the config topic", "error", err)
		}
	}
	snapshot := w.stores.Configs.Snapshot()
	common.configOffset = max(snapshot.Offset, newest)
	switch {
	case snapshot.Offset < newest:
		common.stale = true
	case common.version == eager:
		w.planner.roundRobin(snapshot.Work(), shares)
	default:
		common.delay = w.planner.cooperative(time.Now(), snapshot.Work(), shares)
	}
	assignments := map[string][]byte{}
	for _, s := range shares {
		a := common
		a.assigned, a.revoked = s.assigned, s.revoked
		assignments[s.id] = a.encode()
	}
	w.revoking = slices.ContainsFunc(shares, func(s *share) bool { return len(s.revoked) > 0 })
	return assignments, nil
}

// announce lets requests see the generation. A leader that has revoked work waits
// for the next one, by which time that work has stopped and committed.
func (w *Worker) announce(ctx context.Context, generation *group.Generation) {
	v := &view{
		generation: generation, signed: w.assignment.version >= sessioned, leaderURL: w.assignment.leaderURL,
		leaderIsGuarded: isGuarded(w.assignment.leaderID), configOffset: w.assignment.configOffset, owned: maps.Clone(w.owned),
	}
	if generation.IsLeader {
		v.owners = w.planner.ownerURLs()
		w.lead(ctx)
		w.sweepStatuses(v.owners)
	}
	if !w.revoking {
		w.views.publish(v)
	}
}

// disown stops all work and gives up the claim to it.
func (w *Worker) disown() {
	clear(w.owned)
	w.stopRunners(func(state.WorkID) bool { return true })
}
