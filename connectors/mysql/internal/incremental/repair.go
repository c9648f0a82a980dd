package incremental

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/connect"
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

// repair sends each key's present row, or a delete if it has none. A key that changes
// meanwhile needs neither.
type repair struct {
	*reader
	watch *watch
	// rows and deletes count the rows that were found, and the keys that had none.
	rows    int
	deletes int
}

func (l *Loader) repair(ctx context.Context, request repairRequest) (any, error) {
	if len(request.Keys) == 0 || len(request.Keys) > maxRepairKeys {
		return nil, fmt.Errorf(`"keys" must hold from 1 to %d keys, not %d`, maxRepairKeys, len(request.Keys))
	}
	r := &reader{Loader: l}
	defer r.close()
	err := errAgain
	for try := 0; try < maxRepairTries && errors.Is(err, errAgain); try++ {
		attempt := repair{reader: r}
		if err = attempt.run(ctx, request); err == nil {
			return map[string]int{"rows": attempt.rows, "deletes": attempt.deletes}, nil
		}
	}
	return nil, fmt.Errorf("cannot repair %.200s: %w", request.Table, err)
}

func (r *repair) run(ctx context.Context, request repairRequest) error {
	if err := r.dial(ctx, 1); err != nil {
		return err
	}
	err := r.atHead(ctx, func(stream.Turn) error { return r.find(request.Table) })
	if err != nil {
		return err
	}
	keys, err := r.parseKeys(request.Keys)
	if err == nil {
		err = r.send(ctx, keys)
	}
	return errors.Join(err, r.host.Turn(ctx, anywhere, func(turn stream.Turn) error {
		r.unwatch(r.watch)
		if err := turn.Commit(ctx); err != nil {
			return fatal{err}
		}
		if r.Out.IsSetAside(r.watch.table.Name) {
			return fmt.Errorf("%w; request a snapshot of it", errSetAside)
		}
		return nil
	}))
}

// find watches the table with a name, either part of which may hold a dot.
func (r *repair) find(name string) (err error) {
	for i := range name {
		if name[i] != '.' {
			continue
		}
		if id := (tabledef.TableID{Database: name[:i], Name: name[i+1:]}); r.Schema.Knows(id) && r.Config.Filter.Captures(id) {
			r.watch, err = r.Loader.watch(id)
			return err
		}
	}
	return fmt.Errorf(`%w; give "table" as database.table`, errNotCaptured)
}

// givenKey is one key as a condition on the table, and as a select list that needs no row.
type givenKey struct{ condition, values string }

func (r *repair) parseKeys(given []map[string]json.RawMessage) ([]givenKey, error) {
	source := r.watch.table.Plan.Source()
	if len(source.Key) == 0 {
		return nil, errors.New("its records have no key; request a snapshot of it")
	}
	var names []string
	for _, i := range source.Key {
		names = append(names, source.Table.Columns[i].Name)
	}
	var keys []givenKey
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
			conditions[i], values[i] = server.Quote(names[i])+"="+compared, selected+" AS "+server.Quote(names[i])
		}
		if slices.Contains(values, "") {
			return nil, fmt.Errorf("each key needs the columns %q", names)
		}
		keys = append(keys, givenKey{strings.Join(conditions, " AND "), strings.Join(values, ", ")})
	}
	return keys, r.watch.identifyBy(names)
}

// send halves the keys until their rows fit in memory.
func (r *repair) send(ctx context.Context, keys []givenKey) error {
	var conditions, values []string
	for _, key := range keys {
		conditions, values = append(conditions, key.condition), append(values, key.values)
	}
	var present, wanted []row
	w, fits := r.watch, true
	read := func() (err error) {
		wanted, _, err = r.query(w.table.Plan.KeySelectList() + " FROM (SELECT " + strings.Join(values, " UNION ALL SELECT ") + ") AS given")
		if err == nil {
			present, fits, err = r.query(w.table.Plan.SelectList() + " FROM " + server.QuoteTable(w.id) + " WHERE " + strings.Join(conditions, " OR "))
		}
		return err
	}
	err := r.inWindow(ctx, w, read, func(turn stream.Turn, selected time.Time) error {
		if !fits {
			return errTooLarge
		}
		return r.emit(ctx, r.origin(turn, selected, record.Incremental), present, wanted)
	})
	if half := len(keys) / 2; half > 0 && errors.Is(err, errTooLarge) {
		if err = r.send(ctx, keys[:half]); err == nil {
			err = r.send(ctx, keys[half:])
		}
	}
	return err
}

func (r *repair) query(rest string) (rows []row, fits bool, err error) {
	size, fits := 0, true
	err = r.conns[0].Rows("SELECT "+r.watch.identity.SelectList()+", "+rest, func(packet []byte) error {
		fits = size < maxChunkSize
		if !fits {
			return nil
		}
		identity, cells, err := keyset.SplitRow(packet, len(r.watch.key))
		if err != nil {
			return errors.New("a key is no value of its columns' types")
		}
		rows, size = append(rows, row{identity, cells}), size+len(packet)
		return nil
	})
	return rows, fits, err
}

// emit compares keys byte by byte, as Kafka does: where the table has "A", "a" is absent.
func (r *repair) emit(ctx context.Context, origin record.Origin, present, wanted []row) error {
	w, settled := r.watch, map[string]bool{}
	var absent []row
	for i, row := range slices.Concat(present, wanted) {
		identity, err := w.identify(row.identity)
		if err != nil {
			return err
		}
		if i >= len(present) && !settled[string(identity)] {
			absent = append(absent, row)
		}
		settled[string(identity)] = true
	}
	r.rows, r.deletes = r.rows+len(present), r.deletes+len(absent)
	absent, err := w.unchanged(absent)
	if err != nil {
		return err
	}
	keys, plan := make([][]byte, len(absent)), w.table.Plan
	trial := column.Decoder{Arena: new(connect.Arena)}
	for i, row := range absent {
		keys[i] = row.cells
		// A key that cannot be decoded is the request's fault, and must not fail the task.
		if err := plan.DecodeAbsent(&trial, row.cells, column.Row{Value: trial.Arena.Values(len(plan.ValueFields))}); err != nil {
			return err
		}
	}
	r.Out.AbsentRows(w.table, origin, keys)
	return r.emitUnchanged(ctx, w, origin, present)
}
