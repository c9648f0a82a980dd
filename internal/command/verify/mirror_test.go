package verify

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/table"
	"github.com/millrace-cdc/millrace/internal/testkit/tabletest"
)

// mirror is a [table.Mirror] of one table with one shard, whose columns are numbers.
type mirror struct {
	table.Mirror
	rows [][]int
	// behind is how often it has other columns than the model, and afterSnapshot is called with each snapshot.
	behind        int
	afterSnapshot func()
	model         *table.Table
}

func (m *mirror) Snapshot(_ context.Context, t *table.Table) (table.MirrorSnapshot, error) {
	if m.afterSnapshot != nil {
		m.afterSnapshot()
	}
	if m.behind > 0 {
		m.behind--
		return nil, table.ErrOtherColumns
	}
	m.model = t
	return m, nil
}

func (*mirror) Canonical(f *table.Field, value json.RawMessage, to table.Type) (string, bool) {
	return f.Canonical(value, to)
}

func (m *mirror) Files() int { return len(m.rows) }

func (m *mirror) Rows(_ context.Context, file int, visit func(*table.MirroredRow) error) error {
	return visit(&table.MirroredRow{Shard: m.model.Shards[0].ID, Value: func(c *table.Column) (string, bool) {
		return strconv.Itoa(m.rows[file][slices.Index(m.model.Columns, c)]), true
	}})
}

func (f *fixture) markChanges(context.Context, []*table.Table) (changeReader, error) {
	clear(f.Files.Content)
	return func(_ context.Context, visit func(string, []byte) error) error {
		for _, lines := range f.Files.Content {
			err := visit(f.Table().Name, []byte(lines[0]))
			if err != nil {
				return err
			}
		}
		return nil
	}, nil
}

func (*fixture) awaitColumns(ctx context.Context, _ string, hasThem func(context.Context) (bool, error)) error {
	for {
		done, err := hasThem(ctx)
		if done || err != nil {
			return err
		}
	}
}

func TestAMirrorsWrongRowsAreFound(t *testing.T) {
	f := newFixture(t, tabletest.Unwrap, nil)
	f.create("orders", "id", "price").Stored = [][]connect.Value{ints(1, 10), ints(2, 20), ints(3, 30), ints(4, 40)}
	f.mirror = &mirror{rows: [][]int{{1, 10}, {2, 21}, {4, 40}, {4, 40}, {5, 50}}, behind: 2}
	f.expect("the mirror differs", "stale     east shop.orders id=2 (price)", "missing   east shop.orders id=3",
		"undeleted east shop.orders id=4", "undeleted east shop.orders id=5", "orders: 4 rows in MySQL, 5 objects; 1 missing, 1 stale, 2 undeleted")

	f.options.keys, f.options.repair = keyLimits{from: "3", before: "5"}, true
	f.expect("", "missing   east shop.orders id=3", "undeleted east shop.orders id=4", "orders: 2 rows…", "2 keys were sent again…")
}

func TestRowsThatChangeAfterAMirrorsSnapshotAreRight(t *testing.T) {
	f := newFixture(t, tabletest.Unwrap, nil)
	orders := f.create("orders", "id", "price")
	f.mirror = &mirror{rows: [][]int{{1, 10}, {2, 20}, {4, 41}}, afterSnapshot: func() {
		orders.Land("u", ints(1, 11)...)
		orders.Land("d", ints(2, 20)...)
		orders.Land("c", ints(3, 30)...)
		orders.Stored = [][]connect.Value{ints(1, 11), ints(3, 30), ints(4, 40)} // MySQL is read at this moment.
		orders.Land("u", ints(1, 12)...)
		orders.Land("d", ints(3, 30)...)
		orders.Land("u", ints(4, 42)...)
	}}
	f.expect("the mirror differs", "stale     east shop.orders id=4 (price)", "orders: 3 rows in MySQL, 3 objects; 0 missing, 1 stale, 0 undeleted")
}

func TestAMirrorThatIsAheadOfTheModelIsComparedAgain(t *testing.T) {
	f := newFixture(t, tabletest.Unwrap, nil)
	orders := f.create("orders", "id")
	f.mirror = &mirror{rows: [][]int{{1, 10}}, behind: 1}
	f.mirror.afterSnapshot = func() {
		orders.Alter(tabletest.Column(0, "id", "int"), tabletest.Column(1, "price", "int"))
		orders.Stored, f.mirror.afterSnapshot = [][]connect.Value{ints(1, 10)}, nil
	}
	f.expect("", "orders: 1 rows in MySQL, 1 objects; 0 missing, 0 stale, 0 undeleted")
}

func TestEqualRowsInAMirrorAreCounted(t *testing.T) {
	for c, want := range map[mirroredCount]mismatch{
		{inMySQL: 2, stored: 2}:                       {},
		{inMySQL: 3, stored: 1}:                       {kind: missing, rows: 2},
		{inMySQL: 0, stored: 1}:                       {kind: undeleted, rows: 1},
		{inMySQL: 1, stored: 0, added: 1, removed: 1}: {},
		{inMySQL: 3, stored: 1, added: 1}:             {kind: missing, rows: 1},
		{inMySQL: 0, stored: 3, removed: 1}:           {kind: undeleted, rows: 2},
	} {
		if got := c.compare(); got.kind != want.kind || got.rows != want.rows {
			t.Errorf("%+v: got %+v, want %+v", c, got, want)
		}
	}
}
