package incremental

import "testing"

func TestWindowIsUsableOnlyIfItKnowsAllChanges(t *testing.T) {
	for name, c := range map[string]struct {
		during func(*watch)
		usable bool
	}{
		"quiet table":      {func(*watch) {}, true},
		"altered table":    {func(w *watch) { w.altered = true }, false},
		"too many changes": {func(w *watch) { w.changed = nil }, false},
	} {
		table, other := &tableVersion{}, &tableVersion{}
		ws := watches{list: []*watch{{table: other}, {table: table}}}
		ws.openWindow(other, rowIdentity{})
		ws.openWindow(table, rowIdentity{})
		c.during(ws.find(table))
		if _, usable := ws.closeWindow(table); usable != c.usable {
			t.Errorf("%s: usable is %v", name, usable)
		}
		if _, usable := ws.closeWindow(table); usable {
			t.Errorf("%s: the window can be used twice", name)
		}
		ws.stop(table)
		if _, usable := ws.closeWindow(other); !usable {
			t.Errorf("%s: another reader's window is spoiled", name)
		}
	}
}
