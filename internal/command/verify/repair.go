package verify

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/millrace-cdc/millrace/internal/command/pipeline"
	"github.com/millrace-cdc/millrace/internal/table"
)

const (
	// A request stays within the source's limit of keys, and the REST API's limit of bytes.
	maxRepairKeys, maxRepairBytes = 20_000, 900 << 10
	// maxPendingBytes bounds the keys that wait in the batches of all shards.
	maxPendingBytes = 16 << 20
	// requestsPerSource lets a source parse one request while it works on another.
	requestsPerSource = 2
)

// repairFunc is [pipeline.Cluster.Repair].
type repairFunc func(ctx context.Context, connector string, request pipeline.RepairRequest) error

// repairer asks the sources to send keys again, in batches, while the comparison goes on.
type repairer struct {
	repair  repairFunc
	maxKeys int

	pending      map[*comparedShard]*repairBatch
	pendingBytes int
	// requests has a slot for each request that is under way to a source.
	requests map[*table.Source]chan struct{}
	underWay sync.WaitGroup
	// failed ends with the first request that fails.
	failed context.Context
	fail   context.CancelCauseFunc

	sent, refused int
	// refusedByRemedy has the keys that cannot be sent, in the order in which their remedies came up.
	refusedByRemedy []*refusal
}

type repairBatch struct {
	keys []json.RawMessage
	size int
}

// refusal counts the keys that cannot be repaired, and have the same remedy.
type refusal struct {
	keys            int
	example, remedy string
}

// newRepairer returns a repairer whose requests end with ctx. The caller calls finish or abandon.
func newRepairer(ctx context.Context, repair repairFunc) *repairer {
	r := &repairer{repair: repair, maxKeys: maxRepairKeys, pending: map[*comparedShard]*repairBatch{}, requests: map[*table.Source]chan struct{}{}}
	r.failed, r.fail = context.WithCancelCause(ctx)
	return r
}

func (r *repairer) add(d *difference) error {
	s := d.shard
	switch {
	case s.Dropped:
		r.refuse(d, "its table does not exist", "to hide its rows, create that table and drop it again while the source runs; "+
			"to keep them, list it in the sink's "+table.KeepRowsSetting)
		return nil
	case s.countsRows:
		r.refuse(d, "its table has no key", reloadRemedy)
		return nil
	}
	key, err := s.repairKey(d.key)
	if err != nil {
		r.refuse(d, err.Error(), reloadRemedy)
		return nil
	}
	if batch := r.pending[s]; batch != nil && (len(batch.keys) == r.maxKeys || batch.size+len(key) > maxRepairBytes) {
		if err := r.send(s); err != nil {
			return err
		}
	}
	if r.pending[s] == nil {
		r.pending[s] = &repairBatch{}
	}
	batch := r.pending[s]
	batch.keys = append(batch.keys, key)
	batch.size += len(key) + len(",")
	r.pendingBytes += len(key) + len(",")
	if r.pendingBytes > maxPendingBytes {
		return r.sendAll()
	}
	return nil
}

const reloadRemedy = "reload the table with an incremental or a blocking snapshot, which also hides its older rows"

func (r *repairer) refuse(d *difference, cause, remedy string) {
	r.refused++
	for _, known := range r.refusedByRemedy {
		if known.remedy == remedy {
			known.keys++
			return
		}
	}
	example := fmt.Sprintf("%s %s, since %s", d.shard.ID, d.shard.describeKey(d.key), cause)
	r.refusedByRemedy = append(r.refusedByRemedy, &refusal{keys: 1, example: example, remedy: remedy})
}

func (r *repairer) refusals() (errs []error) {
	for _, refused := range r.refusedByRemedy {
		errs = append(errs, fmt.Errorf("%d keys cannot be repaired, such as %s; %s", refused.keys, refused.example, refused.remedy))
	}
	return errs
}

// finish sends the batches that are not full, and waits for every answer.
func (r *repairer) finish() error {
	defer r.fail(nil)
	_ = r.sendAll() // Its error is the cause below.
	r.underWay.Wait()
	return context.Cause(r.failed)
}

// abandon ends the requests that are under way.
func (r *repairer) abandon() {
	r.fail(errors.New("the comparison has failed"))
	r.underWay.Wait()
}

func (r *repairer) sendAll() error {
	for s := range r.pending {
		if err := r.send(s); err != nil {
			return err
		}
	}
	return nil
}

// send starts the request for a shard's batch, once its source has room for it.
func (r *repairer) send(s *comparedShard) error {
	if r.requests[s.Source] == nil {
		r.requests[s.Source] = make(chan struct{}, requestsPerSource)
	}
	slots := r.requests[s.Source]
	slots <- struct{}{}
	if r.failed.Err() != nil {
		<-slots
		return context.Cause(r.failed)
	}
	batch := r.pending[s]
	delete(r.pending, s)
	r.pendingBytes -= batch.size
	r.sent += len(batch.keys)
	r.underWay.Go(func() {
		defer func() { <-slots }()
		request := pipeline.RepairRequest{Table: s.ID.QualifiedName(), Keys: batch.keys, NoDeletes: s.keepsRemovedRows}
		if err := r.repair(r.failed, s.Source.Connector, request); err != nil {
			r.fail(fmt.Errorf("repairing %s: %w", s.ID, err))
		}
	})
	return nil
}
