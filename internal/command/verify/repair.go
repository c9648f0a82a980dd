package verify

import (
	"cmp"
	"context"
	"fmt"

	"github.com/millrace-cdc/millrace/internal/command/pipeline"
)

// A request stays within the source's limit of keys, and the REST API's limit of bytes.
const maxRepairKeys, maxRepairBytes = 1000, 128 << 10

// repairer asks the sources to send keys again, in batches.
type repairer struct {
	cluster *pipeline.Cluster
	pending map[*comparedShard]*repairBatch
	// refused counts the keys that cannot be named in a request.
	refused      int
	firstRefusal error
}

type repairBatch struct {
	keys []map[string]any
	size int
}

func newRepairer(c *pipeline.Cluster) *repairer {
	return &repairer{cluster: c, pending: map[*comparedShard]*repairBatch{}}
}

// add takes the canonical values of a key.
func (r *repairer) add(ctx context.Context, s *comparedShard, values []string) error {
	key, size := map[string]any{}, 0
	for i, c := range s.keyColumns {
		f := s.currentLayout().keyFields[i]
		value, err := sqlValue(values[i], f, c.Type)
		if err != nil {
			r.refused++
			r.firstRefusal = cmp.Or(r.firstRefusal, fmt.Errorf("such as %s %s, since %s %w", s.ID, s.describeKey(values), c.Name, err))
			return nil
		}
		key[f.Column.SQLName] = value
		size += len(f.Column.SQLName) + len(values[i])
	}
	batch := cmp.Or(r.pending[s], &repairBatch{})
	r.pending[s] = batch
	batch.keys = append(batch.keys, key)
	batch.size += size
	if len(batch.keys) < maxRepairKeys && batch.size < maxRepairBytes {
		return nil
	}
	return r.send(ctx, s)
}

// flush sends the batches that are not full.
func (r *repairer) flush(ctx context.Context) error {
	for s := range r.pending {
		if err := r.send(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

func (r *repairer) send(ctx context.Context, s *comparedShard) error {
	request := pipeline.RepairRequest{Table: s.ID.QualifiedName(), Keys: r.pending[s].keys}
	delete(r.pending, s)
	if err := r.cluster.Repair(ctx, s.Source.Connector, request); err != nil {
		return fmt.Errorf("repairing %s: %w", s.ID, err)
	}
	return nil
}
