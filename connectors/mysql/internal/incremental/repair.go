package incremental

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/column"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/keyset"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/record"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/stream"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

const maxRepairKeys, maxRepairTries = 1000, 10

var errTooLarge = errors.New("the rows of one key are too large for a repair; request a snapshot of the table")

type repairRequest struct {
	Table string                       `json:"table"`
	Keys  []map[string]json.RawMessage `json:"keys"`
}

// repair is one attempt to send each key's current row, or a delete if it has none. A key that
// changes meanwhile needs neither, since the stream delivers it.
type repair struct {
	session  *session
	table    *tableVersion
	identity rowIdentity
	// rows counts the rows that were found, and deletes the keys that had none.
	rows, deletes int
}

func repairRows(ctx context.Context, s *session, request repairRequest) (any, error) {
	if len(request.Keys) == 0 || len(request.Keys) > maxRepairKeys {
		return nil, fmt.Errorf(`"keys" must hold from 1 to %d keys, not %d`, maxRepairKeys, len(request.Keys))
	}
	defer s.close()
	for try := 1; ; try++ {
		attempt := repair{session: s}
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
	keys, err := r.parseKeys(request.Keys)
	if err == nil {
		err = r.send(ctx, keys)
	}
	return errors.Join(err, r.session.shared.atAnyBoundary(ctx, func(b *stream.Boundary, st *state) error {
		st.watches.stop(r.table)
		if err := b.Commit(ctx); err != nil {
			return fatal(err)
		}
		if st.out.IsSetAside(r.table.records.Name) {
			return fmt.Errorf("%w; request a snapshot of it", errSetAside)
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

// givenKey is one key in SQL: as a condition that finds its row, and as a select list of its values.
type givenKey struct{ condition, values string }

func (r *repair) parseKeys(given []map[string]json.RawMessage) (keys []givenKey, err error) {
	source := r.table.records.Plan.Source()
	if len(source.Key) == 0 {
		return nil, errors.New("its records have no key; request a snapshot of it")
	}
	var names []string
	for _, i := range source.Key {
		names = append(names, source.Table.Columns[i].Name)
	}
	for _, key := range given {
		conditions, values := make([]string, len(names)), make([]string, len(names))
		for name, value := range key {
			i := slices.Index(source.Key, source.Table.ColumnIndex(name))
			if i < 0 {
				return nil, fmt.Errorf("%.100q is not one of its key's columns, %q", name, names)
			}
			compared, selected, err := literals(&source.Table.Columns[source.Key[i]], value)
			if err != nil {
				return nil, fmt.Errorf("the value %.100s of %s %w", value, names[i], err)
			}
			conditions[i] = server.Quote(names[i]) + "=" + compared
			values[i] = selected + " AS " + server.Quote(names[i])
		}
		if slices.Contains(values, "") {
			return nil, fmt.Errorf("each key needs the columns %q", names)
		}
		keys = append(keys, givenKey{strings.Join(conditions, " AND "), strings.Join(values, ", ")})
	}
	r.identity, err = r.table.identifyBy(names)
	return keys, err
}

// send splits the keys in half until their rows fit in memory.
func (r *repair) send(ctx context.Context, keys []givenKey) error {
	var conditions, values []string
	for _, key := range keys {
		conditions = append(conditions, key.condition)
		values = append(values, key.values)
	}
	plan := r.table.records.Plan
	var found, wanted []row
	var fits bool
	err := r.session.readInWindow(ctx, window{
		table: r.table, identity: r.identity, marker: record.Incremental,
		read: func() (err error) {
			wanted, _, err = r.query(plan.KeySelectList() + " FROM (SELECT " + strings.Join(values, " UNION ALL SELECT ") + ") AS given")
			if err == nil {
				found, fits, err = r.query(plan.SelectList() + " FROM " + server.QuoteTable(r.table.id) + " WHERE " + strings.Join(conditions, " OR "))
			}
			return err
		},
		emit: func(_ *stream.Boundary, st *state, changed *changedRows, origin record.Origin) error {
			if !fits {
				return errTooLarge
			}
			if err := r.emitDeletes(st.out, origin, changed, found, wanted); err != nil {
				return err
			}
			r.rows += len(found)
			emitter := rowEmitter{out: st.out, table: r.table.records, origin: origin}
			return emitter.emitUnchanged(ctx, found, changed)
		},
	})
	half := len(keys) / 2
	if half == 0 || !errors.Is(err, errTooLarge) {
		return err
	}
	if err := r.send(ctx, keys[:half]); err != nil {
		return err
	}
	return r.send(ctx, keys[half:])
}

// query selects the rows' identity and then rest. fits is false if it had to drop rows to bound its memory.
func (r *repair) query(rest string) (rows []row, fits bool, err error) {
	size, fits := 0, true
	err = r.session.conns[0].Rows("SELECT "+r.identity.plan.SelectList()+", "+rest, func(packet []byte) error {
		fits = size < maxChunkSize
		if !fits {
			return nil
		}
		identity, cells, err := keyset.SplitRow(packet, r.identity.columns)
		if err != nil {
			return errors.New("a key is no value of its columns' types")
		}
		rows = append(rows, row{identity, cells})
		size += len(packet)
		return nil
	})
	return rows, fits, err
}

// emitDeletes adds a delete for each wanted key that has no row. It compares keys byte by byte,
// as Kafka does: where the table has "A", the key "a" is absent.
func (r *repair) emitDeletes(out *capture.Output, origin record.Origin, changed *changedRows, found, wanted []row) error {
	seen := map[string]bool{}
	var absent []row
	for i, row := range slices.Concat(found, wanted) {
		key, err := changed.keyOf(row)
		if err != nil {
			return err
		}
		if i >= len(found) && !seen[string(key)] {
			absent = append(absent, row)
		}
		seen[string(key)] = true
	}
	r.deletes += len(absent)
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
	}
	out.AbsentRows(r.table.records, origin, keys)
	return nil
}
