package keyset_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/keyset"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/mysqltest"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

func TestKeys(t *testing.T) {
	mysqltest.Run(t, mysqltest.MySQL, mysqltest.Scenarios{"choice of index": choiceOfIndex, "ranges": rangesCoverEachRowOnce})
}

func choiceOfIndex(h *mysqltest.Replay) {
	cases := []struct {
		columns string
		want    []string
	}{
		{"a INT NOT NULL, b INT, c INT, UNIQUE (a), PRIMARY KEY (c, b)", []string{"c", "b"}},
		{"a INT, b INT NOT NULL, UNIQUE (a), UNIQUE (b)", []string{"b"}},
		{"a VARCHAR(9), PRIMARY KEY (a(3))", nil},
		{"a INT NOT NULL, KEY (a)", nil},
	}
	_, conn := h.Open()
	for _, c := range cases {
		h.Exec("DROP TABLE items", "CREATE TABLE items ("+c.columns+")")
		key, err := keyset.Find(conn, items)
		h.Check(err)
		var got []string
		if key != nil {
			got = key.Columns
		}
		h.Equal(c.columns, got, c.want)
	}
}

var items = tabledef.TableID{Database: "shop", Name: "items"}

// rangesCoverEachRowOnce has keys whose order on the server is not that of their text.
func rangesCoverEachRowOnce(h *mysqltest.Replay) {
	h.Exec("DROP TABLE items", "CREATE TABLE items (n INT, a ENUM('z', 'a'), b VARCHAR(9), c DATE, d VARBINARY(2), e FLOAT, PRIMARY KEY (a, b, c, d, e))",
		`INSERT INTO items VALUES (1, 'z', 'a''', '2001-01-01', X'00', 0.1), (2, 'z', 'B', '2001-01-01', X'00', 0.1), (3, 'z', 'b', '2001-01-02', X'00', 0.1),
			(4, 'z', 'b', '2001-01-02', X'ff', 0.1), (5, 'z', 'b', '2001-01-02', X'ff', 0.2), (6, 'a', 'ä', '2001-01-01', X'00', 0.1), (7, 'a', 'c', '2001-01-01', X'00', 0.1)`)
	_, conn := h.Open()
	h.Check(conn.Exec(keyset.Session))
	key, err := keyset.Find(conn, items)
	h.Check(err)
	last, err := key.Last(conn, items)
	h.Check(err)
	var got [][][]string
	for r := (keyset.Range{}); !slices.Equal(r.After, last) && len(got) < 9; r.After = r.Until {
		r.Until, err = key.Split(conn, items, keyset.Range{After: r.After, Until: last}, 2)
		h.Check(err)
		if r.Until == nil {
			r.Until = last
		}
		rows, err := conn.Query("SELECT n FROM shop.items WHERE " + key.Where(r) + " ORDER BY n")
		h.Check(err)
		got = append(got, rows)
	}
	h.Equal("ranges", fmt.Sprint(got), "[[[1] [2]] [[3] [4]] [[5] [6]] [[7]]]")
}

func TestSplitRow(t *testing.T) {
	const row = "\x02ab\x00\x01c"
	if head, rest, err := keyset.SplitRow([]byte(row), 2); err != nil || string(head) != "\x02ab\x00" || string(rest) != "\x01c" {
		t.Errorf("got %q, %q and %v", head, rest, err)
	}
	if _, _, err := keyset.SplitRow([]byte(row), 4); err == nil {
		t.Error("a row of three cells was split after the fourth")
	}
}
