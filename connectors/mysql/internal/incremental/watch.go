package incremental

import (
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/column"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/record"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// maxChangedRows bounds a window's memory. If more rows change, the chunk is read again.
const maxChangedRows = 1 << 18

// tableVersion is a table as it was defined when a watch began. It never changes.
type tableVersion struct {
	id      tabledef.TableID
	records *record.Table
}

// watches follows what the stream does to the tables that are being read. It is part of [state].
type watches struct {
	schema *capture.Schema
	// skipsUnchanged is skip.messages.without.change.
	skipsUnchanged bool
	list           []*watch
}

type watch struct {
	table   *tableVersion
	altered bool
	// changed is nil if no window is open, or if the open one has lost track of the changes.
	changed *changedRows
	// firstChange is the position of the table's first rows event since forgetChanges.
	firstChange position.Position
}

// start watches a table until stop is called with the result.
func (ws *watches) start(id tabledef.TableID) (*tableVersion, error) {
	records, err := ws.schema.Table(id)
	if err != nil {
		return nil, err
	}
	table := &tableVersion{id: id, records: records}
	ws.list = append(ws.list, &watch{table: table})
	return table, nil
}

func (ws *watches) stop(table *tableVersion) {
	ws.list = slices.DeleteFunc(ws.list, func(w *watch) bool { return w.table == table })
}

func (ws *watches) find(table *tableVersion) *watch {
	return ws.list[slices.IndexFunc(ws.list, func(w *watch) bool { return w.table == table })]
}

// wasAltered reports whether DDL has named or changed a watched table.
func (ws *watches) wasAltered(table *tableVersion) bool { return ws.find(table).altered }

func (ws *watches) forgetChanges(table *tableVersion) {
	ws.find(table).firstChange = position.Position{}
}

// changedBefore reports whether the stream has emitted a change of a table since forgetChanges, and before a position.
func (ws *watches) changedBefore(table *tableVersion, at position.Position) bool {
	first := ws.find(table).firstChange
	return first.File != "" && first.Precedes(at.File, at.Pos)
}

func (ws *watches) openWindow(table *tableVersion, identity rowIdentity) {
	ws.find(table).changed = newChangedRows(identity)
}

// closeWindow returns the rows that changed in the window, and whether what was read in it can be used.
func (ws *watches) closeWindow(table *tableVersion) (changed *changedRows, usable bool) {
	w := ws.find(table)
	changed, w.changed = w.changed, nil
	return changed, changed != nil && !w.altered
}

func (ws *watches) addRows(e *record.RowsEvent, columns []byte) {
	for _, w := range ws.list {
		if w.table.records != e.Table {
			continue
		}
		if w.firstChange.File == "" {
			w.firstChange = position.Position{File: e.Origin.File, Pos: e.Origin.Pos}
		}
		if w.changed == nil {
			continue
		}
		// An event that cannot be decoded is reported where its records are made.
		err := w.changed.add(e, columns, ws.skipsUnchanged)
		if err != nil || len(w.changed.keys) > maxChangedRows {
			w.changed = nil
		}
	}
}

func (ws *watches) addChange(c ddl.Change) {
	for _, w := range ws.list {
		isNamed := slices.ContainsFunc([]tabledef.TableID{c.ID, c.PreviousID, c.Exchanged}, func(id tabledef.TableID) bool {
			return ws.schema.Same(id, w.table.id)
		})
		current, _ := ws.schema.Table(w.table.id) // An error leaves nil, which counts as a change.
		if isNamed || current != w.table.records {
			w.altered = true
		}
	}
}

// rowIdentity names the columns that tell a table's rows apart. It never changes.
type rowIdentity struct {
	plan    *column.Plan
	columns int
}

func (t *tableVersion) identifyBy(names []string) (rowIdentity, error) {
	source := t.records.Plan.Source()
	source.Key = make([]int, len(names))
	for i, name := range names {
		source.Key[i] = source.Table.ColumnIndex(name)
		if source.Key[i] < 0 {
			return rowIdentity{}, fmt.Errorf("its tracked definition lacks the key column %s", name)
		}
	}
	plan, err := column.PlanKey(source)
	return rowIdentity{plan: plan, columns: len(names)}, err
}

// changedRows is the set of rows for which the stream has emitted a change since a window opened.
type changedRows struct {
	identity *column.Plan
	keys     map[string]struct{}

	// keyLayout decodes the identity from events that have eventLayout.
	keyLayout, eventLayout *column.Layout
	arena                  connect.Arena
	values                 []connect.Value
	encoded                []byte
}

func newChangedRows(identity rowIdentity) *changedRows {
	return &changedRows{identity: identity.plan, keys: map[string]struct{}{}, values: make([]connect.Value, identity.columns)}
}

// add takes in the rows of an event, both before and after an update.
func (c *changedRows) add(e *record.RowsEvent, columns []byte, skipsUnchanged bool) (err error) {
	if c.eventLayout != e.Layout {
		c.keyLayout, err = c.identity.Bind(columns)
		if err != nil {
			return err
		}
		c.eventLayout = e.Layout
	}
	defer c.arena.Reset()
	decoder := column.Decoder{Arena: &c.arena}
	var skipped []bool
	if skipsUnchanged && e.Kind != column.WriteRows && e.Kind != column.DeleteRows {
		skipped, err = updatesWithoutChange(e, &decoder)
		if err != nil {
			return err
		}
	}
	images, err := c.keyLayout.Images(e.Kind, e.Body)
	if err != nil {
		return err
	}
	for i := 0; images.More(); i++ {
		if err := images.Next(&decoder, column.Row{Key: c.values}); err != nil {
			return err
		}
		if skipped == nil || !skipped[i/2] { // An update has two images.
			c.encoded = column.AppendIdentity(c.encoded[:0], c.values)
			c.keys[string(c.encoded)] = struct{}{}
		}
	}
	return nil
}

// updatesWithoutChange tells which of an event's updates give no record. The snapshot must still emit their rows.
func updatesWithoutChange(e *record.RowsEvent, d *column.Decoder) (unchanged []bool, err error) {
	values, keys := len(e.Table.Plan.ValueFields), len(e.Table.Plan.KeyFields)
	images, err := e.Layout.Images(e.Kind, e.Body)
	for err == nil && images.More() {
		before, after := d.Arena.Values(values+keys), d.Arena.Values(values+keys)
		err = images.Next(d, column.Row{Value: before[:values], Key: before[values:]})
		if err == nil {
			err = images.Next(d, column.Row{Value: after[:values], Key: after[values:]})
		}
		unchanged = append(unchanged, slices.EqualFunc(before, after, connect.Value.Equal))
	}
	return unchanged, err
}

// keyOf returns a selected row's identity in the form of the set. The result is valid until the next call.
func (c *changedRows) keyOf(r row) ([]byte, error) {
	defer c.arena.Reset()
	if err := c.identity.DecodeText(&column.Decoder{Arena: &c.arena}, r.identity, column.Row{Key: c.values}); err != nil {
		return nil, err
	}
	c.encoded = column.AppendIdentity(c.encoded[:0], c.values)
	return c.encoded, nil
}

// removeFrom returns the rows that are not in the set. It overwrites rows.
func (c *changedRows) removeFrom(rows []row) ([]row, error) {
	if len(c.keys) == 0 {
		return rows, nil
	}
	kept := rows[:0]
	for _, r := range rows {
		key, err := c.keyOf(r)
		if err != nil {
			return nil, err
		}
		if _, changed := c.keys[string(key)]; !changed {
			kept = append(kept, r)
		}
	}
	return kept, nil
}
