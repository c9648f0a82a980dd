package table_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/table"
	"github.com/millrace-cdc/millrace/internal/testkit/tabletest"
)

var (
	column = tabletest.Column
	id     = column(0, "id", "int")

	allMetadata = table.MetadataFields{
		Server: "__name", Database: "__db", Table: "__table", Order: "__source_order", Time: "__source_ts_ms",
		File: "__file", Pos: "__pos", Row: "__row", Delete: table.DeleteMarker{Field: "__deleted", Deleted: "true", Live: "false"},
	}
)

// then returns a connector's config with one more transform, whose settings are names and values in turn.
func then(config connect.Props, class string, settings ...string) connect.Props {
	alias := fmt.Sprint("step", len(config))
	more := connect.Props{"transforms": strings.TrimPrefix(config["transforms"]+","+alias, ","), "transforms." + alias + ".type": class}
	for i := 0; i < len(settings); i += 2 {
		more["transforms."+alias+"."+settings[i]] = settings[i+1]
	}
	return config.With(more)
}

var merge = connect.Props{"transforms": "merge"}

// mysqlColumns lists the columns that come from MySQL, as name=MySQL's name, with a star for the key.
func mysqlColumns(t *table.Table) string {
	var list []string
	for _, c := range t.Columns {
		if f := c.CurrentField(t.Shards[0]); f != nil && f.Column != nil {
			list = append(list, c.Name+"="+f.Column.SQLName+map[bool]string{true: "*"}[c.IsKey])
		}
	}
	return strings.Join(list, " ")
}

func TestFieldsAreFollowedThroughTheTransforms(t *testing.T) {
	without := func(change func(*table.MetadataFields)) table.MetadataFields {
		m := allMetadata
		change(&m)
		return m
	}
	unwrapWith := func(key, value string) connect.Props {
		return tabletest.Unwrap.With(connect.Props{"transforms.unwrap." + key: value})
	}
	for name, c := range map[string]struct {
		source, sink connect.Props
		columns      string
		metadata     table.MetadataFields
	}{
		"the manual's pipeline": {tabletest.Unwrap, nil, "id=id* note=note", allMetadata},
		"aliases": {
			unwrapWith("add.fields", "source.order:seq,op"), nil, "id=id* note=note",
			table.MetadataFields{Order: "__seq", Delete: allMetadata.Delete},
		},
		"renames in the sink": {
			tabletest.Unwrap, then(merge, "ReplaceField$Value", "renames", "id:note,note:id,__deleted:gone,__file:__pos,__pos:__file", "exclude", "__row"),
			"note=id* id=note",
			without(func(m *table.MetadataFields) { m.Delete.Field, m.File, m.Pos, m.Row = "gone", "__pos", "__file", "" }),
		},
		"through headers": {
			then(unwrapWith("add.fields", "").With(connect.Props{"transforms.unwrap.add.headers": "source.order"}),
				"HeaderToValue", "headers", "__source_order", "fields", "seq", "operation", "move"), nil,
			"id=id* note=note", table.MetadataFields{Order: "seq", Delete: allMetadata.Delete},
		},
		"a column to a header and back": {
			then(then(tabletest.Unwrap, "HeaderFrom$Value", "fields", "note", "headers", "h", "operation", "move"),
				"HeaderToValue", "headers", "h", "fields", "remark", "operation", "copy"), nil,
			"id=id* remark=note", allMetadata,
		},
		"hoisted and extracted": {
			then(tabletest.Unwrap, "HoistField$Value", "field", "row"), then(merge, "ExtractField$Value", "field", "row"),
			"id=id* note=note", allMetadata,
		},
		"renames in the key": {then(tabletest.Unwrap, "ReplaceField$Key", "renames", "id:k"), nil, "id=id* note=note", allMetadata},
		"masked metadata": {
			then(tabletest.Unwrap, "MaskField$Value", "fields", "__row,__db,note"), nil, "id=id* note=note",
			without(func(m *table.MetadataFields) { m.Row, m.Database = "", "" }),
		},
		"a time in another unit": {
			then(tabletest.Unwrap, "TimestampConverter$Value", "field", "__source_ts_ms", "target.type", "string", "format", "yyyy"), nil,
			"id=id* note=note", without(func(m *table.MetadataFields) { m.Time = "" }),
		},
		"only the operation tells a delete": {
			then(unwrapWith("add.fields", "op"), "ReplaceField$Value", "exclude", "__deleted"), nil, "id=id* note=note",
			table.MetadataFields{Delete: table.DeleteMarker{Field: "__op", Deleted: "d", Live: "r"}},
		},
		"a flattened envelope, whose deletes have no key in after_id": {
			then(then(connect.Props{}, "Flatten$Value", "delimiter", "_"), "ReplaceField$Value", "include", "after_id,before_id,op,source_order"), nil,
			"after_id=id*", table.MetadataFields{Order: "source_order"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := tabletest.New(t, c.source, c.sink)
			p.Create("orders", id, column(1, "note", "varchar"))
			got := p.Table()
			if mysqlColumns(got) != c.columns || got.Metadata != c.metadata {
				t.Errorf("got %s with %+v\nwant %s with %+v", mysqlColumns(got), got.Metadata, c.columns, c.metadata)
			}
		})
	}
}

func TestAColumnThatLooksLikeMetadataIsNone(t *testing.T) {
	p := tabletest.New(t, tabletest.Unwrap.With(connect.Props{"transforms.unwrap.add.fields": "source.order"}), nil)
	server := column(1, "__name", "varchar")
	server.Backfill = connect.String("east")
	p.Create("orders", id, server)
	if got := p.Table(); got.Metadata.Server != "" || mysqlColumns(got) != "id=id* __name=__name" {
		t.Errorf("got %s with %+v", mysqlColumns(got), got.Metadata)
	}
}

func TestWhyThereAreNoLatestRows(t *testing.T) {
	for want, source := range map[string]connect.Props{
		"":                    tabletest.Unwrap,
		"id does not land":    then(tabletest.Unwrap, "ReplaceField$Value", "exclude", "id"),
		"deletes do not land": tabletest.Unwrap.With(connect.Props{"transforms.unwrap.delete.tombstone.handling.mode": "drop"}),
		"which is the latest": tabletest.Unwrap.With(connect.Props{"transforms.unwrap.add.fields": "table,file"}),
		"told apart":          tabletest.Unwrap.With(connect.Props{"transforms.unwrap.add.fields": "db,source.order"}),
	} {
		p := tabletest.New(t, source, nil)
		p.Create("orders_0", id, column(1, "note", "varchar"))
		p.Create("orders_1", id, column(1, "note", "varchar"))
		if err := p.Table().CheckLatest(); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestShardsMergeWhileOnlySomeAreAltered(t *testing.T) {
	p := tabletest.New(t, tabletest.Unwrap, nil)
	first := p.Create("orders_0", id, column(1, "cost", "int"))
	p.Create("orders_1", id, column(1, "COST", "int"))
	p.Create("orders_2", id, column(1, "cost", "int"), column(2, "obsolete", "int")).Dropped = true
	altered := first.Alter(id, column(1, "price", "decimal"))

	orders := p.Table()
	price := orders.Columns[1]
	if mysqlColumns(orders) != "id=id* price=price" || price.Encoding != (table.Encoding{Kind: table.Decimal, Precision: 12, Scale: 2}) {
		t.Errorf("got %s, and price as %+v", mysqlColumns(orders), price.Encoding)
	}
	for i, want := range []string{"price", "COST", "cost"} {
		if got := price.CurrentField(orders.Shards[i]).Name; got != want {
			t.Errorf("shard %d has price in %s, want %s", i, got, want)
		}
	}
	if last := orders.Columns[len(orders.Columns)-1]; last.Name != "__row" || len(orders.LiveShards()) != 2 || !orders.ChangedAt().Equal(altered) {
		t.Errorf("the last column is %s, of %d live shards changed at %s", last.Name, len(orders.LiveShards()), orders.ChangedAt())
	}
	if got := mysqlColumns(orders.AsOf(altered.Add(-time.Millisecond))); got != "id=id* cost=cost" || orders.AsOf(time.Unix(1, 0)) != nil {
		t.Errorf("before the ALTER it had %s", got)
	}
}

func TestEncodings(t *testing.T) {
	packed := column(1, "c", "decimal")
	packed.Schema = &connect.Schema{Type: connect.TypeBytes, Name: connect.LogicalDecimal, Parameters: []connect.Parameter{{Name: "scale", Value: "2"}}}
	hiveText := then(tabletest.Unwrap, "HiveText", "time.zone", "Asia/Shanghai")
	numeric := tabletest.Unwrap.With(connect.Props{
		"value.converter": "JsonConverter", "value.converter.schemas.enable": "false", "value.converter.decimal.format": "NUMERIC",
	})
	exact := table.Encoding{Kind: table.Decimal, Precision: 10, Scale: 2}
	for _, c := range []struct {
		column connect.Column
		source connect.Props
		want   table.Encoding
	}{
		{column(1, "c", "tinyint"), tabletest.Unwrap, table.Encoding{Kind: table.Boolean}},
		{column(1, "c", "bigint"), tabletest.Unwrap, table.Encoding{Kind: table.BigInt}},
		{column(1, "c", "bigint unsigned"), tabletest.Unwrap, table.UnsignedBigInt},
		{column(1, "c", "float"), tabletest.Unwrap, table.Encoding{Kind: table.Double}},
		{column(1, "c", "decimal"), tabletest.Unwrap, exact},
		{packed, tabletest.Unwrap, table.Encoding{Kind: table.Text, Form: table.Base64Decimal, Scale: 2}},
		{packed, numeric, exact},
		{packed, hiveText, exact},
		{column(1, "c", "varbinary"), tabletest.Unwrap, table.Encoding{Kind: table.Text, Form: table.Base64Bytes}},
		{column(1, "c", "date"), tabletest.Unwrap, table.Encoding{Kind: table.Int, Form: table.SinceEpoch, Unit: 24 * time.Hour}},
		{column(1, "c", "datetime"), tabletest.Unwrap, table.Encoding{Kind: table.BigInt, Form: table.SinceEpoch, Unit: time.Microsecond}},
		{column(1, "c", "time"), tabletest.Unwrap, table.Encoding{Kind: table.BigInt, Form: table.SinceMidnight, Unit: time.Microsecond}},
		{column(1, "c", "timestamp"), hiveText, table.Encoding{Kind: table.Text}},
		{column(1, "c", "point"), tabletest.Unwrap, table.Encoding{Kind: table.FlatStruct}},
	} {
		p := tabletest.New(t, c.source, nil)
		p.Create("orders", id, c.column)
		f := p.Table().Shards[0].Current().Fields[1]
		if f.Encoding != c.want {
			t.Errorf("%s is %+v, want %+v", c.column.SQLType.Name, f.Encoding, c.want)
		}
		if c.column.SQLType.Name == "timestamp" && f.Zone.OffsetAtLocal(0) != 8*3600 {
			t.Errorf("HiveText's zone is %v", f.Zone)
		}
	}
}

func TestARowPrecedesAVersionByTimeAndThenByPosition(t *testing.T) {
	start := connect.VersionStart{File: "binlog.999999", Pos: 50, Earliest: time.UnixMilli(1000), Latest: time.UnixMilli(2000)}
	for line, want := range map[string]bool{
		`{"__source_ts_ms":999,"__file":"binlog.999999","__pos":60}`:   true,
		`{"__source_ts_ms":2000,"__file":"binlog.000001","__pos":4}`:   false,
		`{"__source_ts_ms":1500,"__file":"binlog.999999","__pos":49}`:  true,
		`{"__source_ts_ms":1500,"__file":"binlog.999999","__pos":50}`:  false,
		`{"__source_ts_ms":1500,"__file":"binlog.999998","__pos":900}`: true,
		`{"__source_ts_ms":1500,"__file":"binlog.1000000","__pos":4}`:  false,
	} {
		row, err := table.ParseRow([]byte(line))
		if got := allMetadata.Precedes(row, start); got != want || err != nil {
			t.Errorf("%s: got %t, %v", line, got, err)
		}
	}
}
