package server

import "testing"

func TestBinlogFilterNamesTheOptionThatLeavesADatabaseOut(t *testing.T) {
	for _, c := range []struct {
		filter BinlogFilter
		want   string
	}{
		{BinlogFilter{}, ""},
		{BinlogFilter{only: "crm,shop"}, ""},
		{BinlogFilter{only: "crm,shops"}, "binlog-do-db=crm,shops"},
		{BinlogFilter{ignored: "shop"}, "binlog-ignore-db=shop"},
		{BinlogFilter{ignored: "SHOP"}, ""},
		{BinlogFilter{ignored: "SHOP", foldsCase: true}, "binlog-ignore-db=SHOP"},
		{BinlogFilter{only: "shop", ignored: "shop"}, ""},
	} {
		if got := c.filter.LeavesOut("shop"); got != c.want {
			t.Errorf("%+v: got %q, want %q", c.filter, got, c.want)
		}
	}
}
