package incremental

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/column"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/keyset"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/record"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/stream"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

const (
	maxRepairKeys, maxRepairTries = 50_000, 10
	// maxRepairSize is as much as the REST API takes.
	maxRepairSize = 1000 << 10
)

var errTooLarge = errors.New("the rows of one key are too large for a repair; load the table with millrace reload")

type repairRequest struct {
	Table string                       `json:"table"`
	Keys  []map[string]json.RawMessage `json:"keys"`
	// NoDeletes is for a table whose removed rows a sink keeps.
	NoDeletes bool `json:"no_deletes"`
}

// repair is one attempt to send each key's current row, or a delete if it has none. A key that
// changes meanwhile needs neither, since the stream delivers it.
type repair struct {
	session  *session
	table    *tableVersion
	columns  keyColumns
	identity rowIdentity
	// noDeletes means that nothing is sent for a key without a row.
	noDeletes bool
	// rows counts the rows that were found, and deletes the keys that had none.
	rows, deletes int
}

func repairRows(ctx context.Context, s *session, request repairRequest) (any, error) {
	if len(request.Keys) == 0 || len(request.Keys) > maxRepairKeys {
		return nil, fmt.Errorf(`"keys" must hold from 1 to %d keys, not %d`, maxRepairKeys, len(request.Keys))
	}
	defer s.close()
	for try := 1; ; try++ {
		attempt := repair{session: s, noDeletes: request.NoDeletes}
		err := attempt.run(ctx, request)
		if err == nil {
			return map[string]int{"rows": attempt.rows, "deletes": attempt.deletes}, nil
		}
		if try == maxRepairTries || !errors.Is(err, errTryAgain) {
			return nil, fmt.Errorf("cannot repair %.200s: %w", request.Table, err)
		}
	}
}

func (r *repair) run(ctx context.Context, request repairRequest) error {
	if err := r.session.dial(ctx, 1); err != nil {
		return err
	}
	err := r.session.whenCaughtUp(ctx, func(_ *stream.Boundary, st *state) error { return r.startWatch(st, request.Table) })
	if err != nil {
		return err
	}
	err = r.sendAll(ctx, request.Keys)
	return errors.Join(err, r.session.shared.atAnyBoundary(ctx, func(b *stream.Boundary, st *state) error {
		st.watches.stop(r.table)
		if err := b.Commit(ctx); err != nil {
			return fatal(err)
		}
		if st.out.IsSetAside(r.table.records.Name) {
			return fmt.Errorf("%w; load it with millrace reload", errSetAside)
		}
		return nil
	}))
}

// startWatch finds the table named database.table. It tries each dot, since both parts may hold one.
func (r *repair) startWatch(st *state, name string) (err error) {
	for i := range name {
		if name[i] != '.' {
			continue
		}
		id := tabledef.TableID{Database: name[:i], Name: name[i+1:]}
		if st.schema.Knows(id) && r.session.source.Config.Filter.Captures(id) {
			r.table, err = st.watches.start(id)
			return err
		}
	}
	return fmt.Errorf(`%w; give "table" as database.table`, errNotCaptured)
}

// sendAll checks every key, and then sends them in windows of a chunk's size.
func (r *repair) sendAll(ctx context.Context, given []map[string]json.RawMessage) (err error) {
	r.columns, err = keyColumnsOf(r.table.records.Plan.Source())
	if err != nil {
		return err
	}
	keys, err := r.columns.parse(given)
	if err != nil {
		return err
	}
	r.identity, err = r.table.identifyBy(r.columns.names())
	if err != nil {
		return err
	}
	for count := r.session.source.Config.Snapshot.ChunkRows; len(keys) > 0; {
		count = min(count, len(keys))
		err := r.send(ctx, keys[:count])
		switch {
		case err == nil:
			keys = keys[count:]
		case errors.Is(err, errTooLarge) && count > 1:
			count /= 2
		default:
			return err
		}
	}
	return nil
}

// send repairs keys in one window. It emits nothing if their rows do not fit in memory.
func (r *repair) send(ctx context.Context, keys []givenKey) error {
	var found, wanted selection
	return r.session.readInWindow(ctx, window{
		table: r.table, identity: r.identity, marker: record.Incremental,
		read: func() error {
			for part := range slices.Chunk(keys, r.columns.keysPerQuery()) {
				if err := r.selectKeys(&wanted, part); err != nil {
					return err
				}
				from := " FROM " + server.QuoteTable(r.table.id) + " WHERE " + r.columns.condition(part)
				if err := r.query(&found, r.table.records.Plan.SelectList()+from); err != nil || found.overflowed {
					return err
				}
			}
			return nil
		},
		emit: func(_ *stream.Boundary, st *state, changed *changedRows, origin record.Origin) error {
			if found.overflowed || wanted.overflowed {
				return errTooLarge
			}
			absent, err := absentKeys(changed, found.rows, wanted.rows)
			if err != nil {
				return err
			}
			if r.noDeletes {
				absent = nil
			}
			r.rows += len(found.rows)
			r.deletes += len(absent)
			if err := r.emitDeletes(ctx, st.out, origin, changed, absent); err != nil {
				return err
			}
			emitter := rowEmitter{out: st.out, table: r.table.records, origin: origin}
			return emitter.emitUnchanged(ctx, found.rows, changed)
		},
	})
}

// selection holds the rows of a window's queries.
type selection struct {
	rows []row
	size int
	// overflowed means that rows were dropped to bound the memory.
	overflowed bool
}

// selectKeys adds the keys as a query of their rows would give them.
func (r *repair) selectKeys(into *selection, keys []givenKey) error {
	if !r.columns.areSelectedVerbatim() {
		return r.query(into, r.table.records.Plan.KeySelectList()+" FROM ("+r.columns.union(keys)+") AS given")
	}
	for _, key := range keys {
		cells := r.columns.cells(key)
		into.rows = append(into.rows, row{cells, cells})
	}
	return nil
}

// query selects the rows' identity and then rest.
func (r *repair) query(into *selection, rest string) error {
	return r.session.conns[0].Rows("SELECT "+r.identity.plan.SelectList()+", "+rest, func(packet []byte) error {
		if into.size >= maxChunkSize {
			into.overflowed = true
			return nil
		}
		identity, cells, err := keyset.SplitRow(packet, r.identity.columns)
		if err != nil {
			return errors.New("a key is no value of its columns' types")
		}
		into.rows = append(into.rows, row{identity, cells})
		into.size += len(packet)
		return nil
	})
}

// absentKeys returns each wanted key that has no row. It compares keys byte by byte, as Kafka
// does: where the table has "A", the key "a" is absent.
func absentKeys(keys *changedRows, found, wanted []row) (absent []row, err error) {
	seen := make(map[string]bool, len(wanted))
	for i, row := range slices.Concat(found, wanted) {
		key, err := keys.keyOf(row)
		if err != nil {
			return nil, err
		}
		if seen[string(key)] {
			continue
		}
		seen[string(key)] = true
		if i >= len(found) {
			absent = append(absent, row)
		}
	}
	return absent, nil
}

// emitDeletes emits a delete for each absent key that the stream has not delivered.
func (r *repair) emitDeletes(ctx context.Context, out *capture.Output, origin record.Origin, changed *changedRows, absent []row) error {
	const deletesPerBatch = capture.BatchSize / capture.RowOverhead
	absent, err := changed.removeFrom(absent)
	if err != nil {
		return err
	}
	keys, plan := make([][]byte, len(absent)), r.table.records.Plan
	decoder := column.Decoder{Arena: new(connect.Arena)}
	for i, row := range absent {
		keys[i] = row.cells
		// Decoding the key here fails the request. Later, on the worker's goroutine, it would fail the task.
		if err := plan.DecodeAbsent(&decoder, row.cells, column.Row{Value: decoder.Arena.Values(len(plan.ValueFields))}); err != nil {
			return err
		}
		decoder.Arena.Reset()
	}
	for batch := range slices.Chunk(keys, deletesPerBatch) {
		out.AbsentRows(r.table.records, origin, batch)
		if err := out.Flush(ctx, len(batch)*capture.RowOverhead, nil); err != nil {
			return fatal(err)
		}
	}
	return nil
}
