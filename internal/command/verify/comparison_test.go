package verify

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/debezium"
	"github.com/millrace-cdc/millrace/internal/table"
	"github.com/millrace-cdc/millrace/internal/testkit/tabletest"
)

// compare returns the report's lines, sorted.
func compare(t *testing.T, p *tabletest.Pipeline) []string {
	t.Helper()
	var out strings.Builder
	c, err := newComparison([]*table.Table{p.Table()}, true, p.Files, &out, &progress{out: io.Discard})
	if err != nil {
		t.Fatal(err)
	}
	defer c.close()
	files, err := c.listFiles(t.Context())
	err = errors.Join(err, c.readMySQL(t.Context()), c.readFiles(t.Context(), files, files))
	_, reportErr := c.report(t.Context(), func(*comparedShard, []string) error { return nil })
	if err := errors.Join(err, reportErr); err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(strings.TrimSpace(out.String()), "\n")
	slices.Sort(lines)
	return lines
}

func ints(numbers ...int32) (row []connect.Value) {
	for _, n := range numbers {
		row = append(row, connect.Int32(n))
	}
	return row
}

func TestDifferencesAreFoundAcrossDDLAndRenamedFields(t *testing.T) {
	column := tabletest.Column
	p := tabletest.New(t, tabletest.Unwrap, connect.Props{
		"transforms": "merge,rename", "transforms.rename.type": "ReplaceField$Value", "transforms.rename.renames": "id:key",
	})
	dropped := p.Create("orders_1", column(0, "id", "int"))
	dropped.Land(debezium.OpCreate, ints(1)...)
	dropped.Dropped = true
	orders := p.Create("orders_0", column(0, "id", "int"), column(1, "a", "int"), column(2, "b", "int"))
	for id := range int32(5) {
		orders.Land(debezium.OpCreate, ints(id, 10, 20)...)
	}
	added := column(3, "c", "int")
	added.Backfill = connect.Int32(7)
	orders.Alter(column(0, "id", "int"), column(1, "b", "int"), column(2, "a", "int"))
	orders.Land(debezium.OpCreate, ints(1, 11, 21)...)
	orders.Alter(column(0, "id", "int"), column(1, "b", "int"), column(2, "a", "int"), added)
	orders.Land(debezium.OpDelete, ints(2, 10, 20, 7)...)
	orders.Stored = [][]connect.Value{ints(0, 10, 20, 7), ints(1, 11, 21, 7), ints(3, 10, 99, 7), ints(5, 10, 20, 7)}

	want := []string{
		"missing   east shop.orders_0 key=5",
		"orders: 1 landed rows were not compared, being of dropped tables or of other sources",
		"orders: 4 rows in MySQL, 8 objects; 1 missing, 1 stale, 1 undeleted",
		"stale     east shop.orders_0 key=3 (a)",
		"undeleted east shop.orders_0 key=4",
	}
	if got := compare(t, p); !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}

func TestAMaskedValueIsNamedButIsNoDifference(t *testing.T) {
	p := tabletest.New(t, tabletest.Unwrap.With(connect.Props{
		"transforms": "unwrap,mask", "transforms.mask.type": "MaskField$Value", "transforms.mask.fields": "phone",
	}), nil)
	orders := p.Create("orders", tabletest.Column(0, "id", "int"), tabletest.Column(1, "phone", "varchar"))
	orders.Stored = [][]connect.Value{{connect.Int32(1), connect.String("555")}}
	orders.Land(debezium.OpCreate, orders.Stored[0]...)
	want := []string{
		"altered   east shop.orders: phone by a transform, in 1 rows such as id=1",
		"orders: 1 rows in MySQL, 1 objects; 0 missing, 0 stale, 0 undeleted",
	}
	if got := compare(t, p); !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}
