package gaps

import (
	"cmp"
	"maps"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
)

// fold is the state after a sequence of records. It does no I/O.
type fold struct {
	tables map[connect.TableName]tableState
	// others is the state of a table that no record has named.
	others tableState
	// losses remembers each loss, so that one which is reported again after its mend does nothing.
	losses      map[lossOfTable]bool
	logReplaced bool
	// start and stop are the latest of their kind, or nil.
	start *Start
	stop  *Stop
}

type lossOfTable struct {
	sink, id string
	table    connect.TableName
}

func newFold() *fold {
	return &fold{tables: map[connect.TableName]tableState{}, losses: map[lossOfTable]bool{}}
}

func (f *fold) clone() *fold {
	clone := *f
	clone.tables, clone.losses = maps.Clone(f.tables), maps.Clone(f.losses)
	return &clone
}

func (f *fold) table(name connect.TableName) tableState {
	if state, found := f.tables[name]; found {
		return state
	}
	return f.others
}

func (f *fold) after(r *Record, name connect.TableName) (next tableState, changed bool) {
	if r.Kind == Lost && f.losses[lossOfTable{r.Sink, r.LossID, name}] {
		return f.table(name), false
	}
	return f.table(name).after(r)
}

func (f *fold) apply(r *Record) {
	f.logReplaced = f.logReplaced || r.Kind == LogReplaced
	f.start, f.stop = cmp.Or(r.Start, f.start), cmp.Or(r.Stop, f.stop)
	if r.All {
		f.others, _ = f.others.after(r)
		for name, state := range f.tables {
			f.tables[name], _ = state.after(r)
		}
	}
	for _, name := range r.Tables {
		next, changed := f.after(r, name)
		if changed {
			f.tables[name] = next
		}
		if r.Kind == Lost {
			f.losses[lossOfTable{r.Sink, r.LossID, name}] = true
		}
	}
}

// news returns a record without the tables for which it changes nothing, and whether anything is left of it.
func (f *fold) news(r Record) (reduced Record, isNews bool) {
	switch {
	case r.Kind == LogReplaced:
		return r, !f.logReplaced
	case r.Kind == Started:
		return r, f.start == nil || f.start.Epoch != r.Start.Epoch || !f.start.Settings.Equal(r.Start.Settings)
	case r.Kind == Stopped:
		return r, f.stop == nil || *f.stop != *r.Stop
	case r.All:
		_, isNews = f.others.after(&r)
		for _, state := range f.tables {
			if isNews {
				break
			}
			_, isNews = state.after(&r)
		}
		return r, isNews
	}
	r.Tables = slices.DeleteFunc(slices.Clone(r.Tables), func(name connect.TableName) bool {
		_, changed := f.after(&r, name)
		return !changed
	})
	return r, len(r.Tables) > 0
}

func (f *fold) gaps() *connect.Gaps {
	g := &connect.Gaps{
		ByTable: make(map[connect.TableName]connect.TableGaps, len(f.tables)),
		Others:  f.others.public(f.logReplaced), LogReplaced: f.logReplaced,
	}
	for name, state := range f.tables {
		g.ByTable[name] = state.public(f.logReplaced)
	}
	return g
}
