package incremental

import (
	"errors"
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/column"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/record"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// maxChanged bounds a window's memory. One in which more rows change is read again.
const maxChanged = 1 << 18

// errAgain means that what was read cannot be used, and that another try may do.
var errAgain = errors.New("the table changed as it was read")

// watch follows the changes of one version of a table. It needs the turn.
type watch struct {
	id      tabledef.TableID
	table   *record.Table
	altered bool

	// identity decodes the columns that tell rows apart.
	identity *column.Plan
	// changed holds the identities of the open window. It is nil if there is none, or it overflowed.
	changed map[string]struct{}

	// layout is identity's for the events that have bound.
	layout, bound *column.Layout
	arena         connect.Arena
	key           []connect.Value
	scratch       []byte
}

func (l *Loader) watch(id tabledef.TableID) (*watch, error) {
	table, err := l.Schema.Table(id)
	if err != nil {
		return nil, err
	}
	w := &watch{id: id, table: table}
	l.watches = append(l.watches, w)
	return w, nil
}

func (l *Loader) unwatch(w *watch) {
	l.watches = slices.DeleteFunc(l.watches, func(other *watch) bool { return other == w })
}

// identifyBy chooses the columns that tell rows apart. No window may be open.
func (w *watch) identifyBy(names []string) (err error) {
	source := w.table.Plan.Source()
	source.Key = make([]int, len(names))
	for i, name := range names {
		source.Key[i] = source.Table.ColumnIndex(name)
		if source.Key[i] < 0 {
			return fmt.Errorf("its tracked definition lacks the key column %s", name)
		}
	}
	w.identity, err = column.PlanKey(source)
	w.key = make([]connect.Value, len(names))
	return err
}

// Saw implements [stream.Guest].
func (l *Loader) Saw(e *record.RowsEvent, columns []byte) {
	for _, w := range l.watches {
		if w.changed == nil || w.table != e.Table {
			continue
		}
		// An event that cannot be decoded is reported where its records are made.
		if err := w.note(e, columns, l.Config.Records.SkipUnchanged); err != nil || len(w.changed) > maxChanged {
			w.changed = nil
		}
	}
}

func (w *watch) note(e *record.RowsEvent, columns []byte, skipsUnchanged bool) (err error) {
	if w.bound != e.Layout {
		w.layout, err = w.identity.Bind(columns)
		if err != nil {
			return err
		}
		w.bound = e.Layout
	}
	defer w.arena.Reset()
	decoder := column.Decoder{Arena: &w.arena}
	var silent []bool
	if skipsUnchanged && e.Kind != column.WriteRows && e.Kind != column.DeleteRows {
		if silent, err = unchangedRows(e, &decoder); err != nil {
			return err
		}
	}
	images, err := w.layout.Images(e.Kind, e.Body)
	for i := 0; err == nil && images.More(); i++ {
		if err = images.Next(&decoder, column.Row{Key: w.key}); err == nil && (silent == nil || !silent[i/2]) {
			w.scratch = column.AppendIdentity(w.scratch[:0], w.key)
			w.changed[string(w.scratch)] = struct{}{}
		}
	}
	return err
}

// unchangedRows tells which of an event's updates give no record, and so cannot stand for their row.
func unchangedRows(e *record.RowsEvent, d *column.Decoder) (unchanged []bool, err error) {
	values, keys := len(e.Table.Plan.ValueFields), len(e.Table.Plan.KeyFields)
	images, err := e.Layout.Images(e.Kind, e.Body)
	for err == nil && images.More() {
		before, after := d.Arena.Values(values+keys), d.Arena.Values(values+keys)
		if err = images.Next(d, column.Row{Value: before[:values], Key: before[values:]}); err == nil {
			err = images.Next(d, column.Row{Value: after[:values], Key: after[values:]})
		}
		unchanged = append(unchanged, slices.EqualFunc(before, after, connect.Value.Equal))
	}
	return unchanged, err
}

// identify reads the cells of identity's select list. The result is good until the next call.
func (w *watch) identify(cells []byte) ([]byte, error) {
	defer w.arena.Reset()
	if err := w.identity.DecodeText(&column.Decoder{Arena: &w.arena}, cells, column.Row{Key: w.key}); err != nil {
		return nil, err
	}
	w.scratch = column.AppendIdentity(w.scratch[:0], w.key)
	return w.scratch, nil
}

// unchanged returns the rows that the window has not seen change.
func (w *watch) unchanged(rows []row) ([]row, error) {
	if len(w.changed) == 0 {
		return rows, nil
	}
	kept := rows[:0]
	for _, r := range rows {
		identity, err := w.identify(r.identity)
		if err != nil {
			return nil, err
		}
		if _, changed := w.changed[string(identity)]; !changed {
			kept = append(kept, r)
		}
	}
	return kept, nil
}
