package cluster

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/cluster/internal/assign"
	"github.com/millrace-cdc/millrace/cluster/internal/protocol"
	"github.com/millrace-cdc/millrace/internal/kafka/group"
)

// assignor does the leader's part of a rebalance. It belongs to the loop.
type assignor struct {
	worker  *Worker
	planner assign.Planner
	// hasRevoked is whether the last round has revoked work, so that another round must follow.
	hasRevoked bool
}

func newAssignor(w *Worker) *assignor {
	return &assignor{worker: w, planner: assign.Planner{MaxDelay: w.config.maxDelay}}
}

// assign returns each member's encoded assignment, by member id.
func (a *assignor) assign(ctx context.Context, round group.Round) (map[string][]byte, error) {
	w := a.worker
	shares := make([]*assign.Share, len(round.Members))
	newestOffset := int64(-1)
	for i, member := range round.Members {
		m, err := protocol.DecodeMetadata(member.Metadata)
		if err != nil {
			return nil, fmt.Errorf("member %s of group %s is not a Connect worker; give the cluster a group.id of its own: %w", member.ID, w.Group.id, err)
		}
		shares[i] = &assign.Share{Member: assign.Member{ID: member.ID, URL: m.URL}}
		if m.Previous != nil {
			shares[i].Kept = m.Previous.Assigned
		}
		newestOffset = max(newestOffset, m.ConfigOffset)
	}
	if err := w.catchUp(ctx, newestOffset); err != nil {
		w.logger.Warn("the leader cannot catch up with the config topic", "error", err)
	}

	snapshot := w.stores.Configs.Snapshot()
	common := protocol.Assignment{
		Version: protocol.Named(round.Protocol), LeaderID: round.LeaderID, LeaderURL: w.identity.URL, ConfigOffset: max(snapshot.Offset, newestOffset),
	}
	switch {
	case snapshot.Offset < newestOffset:
		common.Stale = true
	case common.Version == protocol.Eager:
		a.planner.RoundRobin(snapshot.Work(), shares)
	default:
		common.Delay = a.planner.Cooperative(time.Now(), snapshot.Work(), shares)
	}
	a.hasRevoked = slices.ContainsFunc(shares, func(s *assign.Share) bool { return len(s.Revoked) > 0 })

	encoded := map[string][]byte{}
	for _, s := range shares {
		own := common
		own.Assigned, own.Revoked = s.Assigned, s.Revoked
		encoded[s.ID] = own.Encode()
	}
	return encoded, nil
}
