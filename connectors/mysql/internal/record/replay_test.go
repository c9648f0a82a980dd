package record_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/config"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/mysqltest"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/record"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// The names and shapes that these tests expect are Debezium's.

func TestRecords(t *testing.T) {
	mysqltest.Run(t, mysqltest.MySQL, mysqltest.Scenarios{
		"envelopes": envelopes, "headers of a key change": keyChangeHeaders, "zero dates": zeroDates,
		"other kinds": otherKinds, "offset within a key change": offsetWithinKeyChange,
	})
}

func envelopes(h *mysqltest.Replay) {
	h.Props["skipped.operations"] = "none"
	h.Props["skip.messages.without.change"] = "true"
	h.Props["column.exclude.list"] = "shop.items.hidden"
	h.Deliver = func(r *connect.Record) (string, error) {
		if r.Value.IsNull() {
			return "tombstone" + mysqltest.DescribeFields(r.Key), nil
		}
		h.Equal("schema", r.ValueSchema.Name, "east.shop.items.Envelope")
		v := r.Value.Struct()
		return fmt.Sprintf("%s key%s, before%s, after%s", v.Get("op").Text(),
			mysqltest.DescribeFields(r.Key), mysqltest.DescribeFields(v.Get("before")), mysqltest.DescribeFields(v.Get("after"))), nil
	}
	h.Exec("ALTER TABLE items ADD hidden INT", "INSERT INTO items VALUES (1, 'pen', 0)")
	h.Start()
	h.Exec("UPDATE items SET name = 'ink'", "UPDATE items SET hidden = 1", "DELETE FROM items", "INSERT INTO items VALUES (2, 'cap', 0)", "TRUNCATE items")
	h.Expect("r key id=1, before, after id=1 name=pen", "u key id=1, before id=1 name=pen, after id=1 name=ink",
		"d key id=1, before id=1 name=ink, after", "tombstone id=1", "c key id=2, before, after id=2 name=cap", "t key, before, after")
}

func keyChangeHeaders(h *mysqltest.Replay) {
	h.Props["snapshot.mode"] = "no_data"
	h.Deliver = func(r *connect.Record) (string, error) {
		h.Equal("second header", r.Headers[1].Key+"="+r.Headers[1].Value.Text(), "__debezium.context.connectorLogicalName=east")
		return mysqltest.Describe(r) + ", " + r.Headers[0].Key + mysqltest.DescribeFields(r.Headers[0].Value), nil
	}
	h.Exec("INSERT INTO items VALUES (1, 'pen')")
	h.Start()
	h.Exec("UPDATE items SET id = 2")
	h.Expect("d items id=1 name=pen, __debezium.newkey id=2", "tombstone items id=1, __debezium.newkey id=2", "c items id=2 name=pen, __debezium.oldkey id=1")
}

// zeroDates relies on the harness, which fails on a null under a schema that is not optional.
func zeroDates(h *mysqltest.Replay) {
	h.Start()
	h.Exec("SET sql_mode = ''", "CREATE TABLE days (day DATE PRIMARY KEY)", "INSERT INTO days VALUES (0)", "UPDATE days SET day = '1970-01-02'")
	h.Expect("c days day=null", "d days day=null", "tombstone days day=null", "c days day=1")
}

func otherKinds(h *mysqltest.Replay) {
	maps.Copy(h.Props, connect.Props{
		"include.schema.changes": "true", "provide.transaction.metadata": "true", "heartbeat.interval.ms": "3600000",
		"notification.enabled.channels": "sink", "notification.sink.topic.name": "steps", "millrace.source.order": "true",
	})
	h.Deliver = func(r *connect.Record) (string, error) {
		return r.Topic + " " + r.KeySchema.Name + " " + r.ValueSchema.Name, nil
	}
	h.Start()
	h.Exec("INSERT INTO items VALUES (1, 'pen')")
	const common = "io.debezium.connector.common."
	h.Compare(slices.Compact(slices.Sorted(slices.Values(h.Drain()))), []string{
		"__debezium-heartbeat.east " + common + "ServerNameKey " + common + "Heartbeat",
		"east io.debezium.connector.mysql.SchemaChangeKey io.debezium.connector.mysql.SchemaChangeValue",
		"east.shop.items east.shop.items.Key east.shop.items.Envelope",
		"east.transaction " + common + "TransactionMetadataKey " + common + "TransactionMetadataValue",
		"steps " + common + "NotificationKey " + common + "Notification",
	})
}

// offsetWithinKeyChange starts from Debezium's offsets within one event. The offset of a key change
// may be that of its delete, so its create could be missing and the row is delivered again.
func offsetWithinKeyChange(h *mysqltest.Replay) {
	h.Props["tombstones.on.delete"] = "false"
	h.Exec("INSERT INTO items VALUES (1, 'a'), (2, 'b'), (3, 'c'), (4, 'd')")
	h.Start()
	h.Drain()
	h.Stop()
	before := h.Head()
	h.Exec("UPDATE items SET name = 'new', id = IF(id = 2, 0, id)")
	begin := h.Query(fmt.Sprint("SHOW BINLOG EVENTS FROM ", before["pos"]))[1][1]
	for rowsDone, want := range map[int64][]string{
		2: {"d items id=2 name=b", "c items id=0 name=new", "u items id=3 name=new", "u items id=4 name=new"},
		3: {"u items id=4 name=new"},
	} {
		h.Store(before, connect.SourceOffset{"pos": begin, "event": int64(2), "row": rowsDone, "ts_sec": int64(1)})
		h.Start()
		h.Expect(want...)
		h.Stop()
	}
}

func TestEscapedNamesGiveEachTableItsOwnTopic(t *testing.T) {
	format := record.NewFormat(&config.Config{Records: config.Records{Prefix: "east", Delimiter: ".", EscapeNames: true}}, 0, &server.Facts{})
	for table, want := range map[string]string{"Items_2-a": "Items_2-a", "a.b c": "a_u002eb_u0020c", "订单": "u8ba2_u5355", "用户": "u7528_u6237"} {
		if got := format.TopicOf(tabledef.TableID{Database: "café", Name: table}); got != "east.caf_u00e9."+want {
			t.Errorf("%s has the topic %s", table, got)
		}
	}
}

func TestTopicNames(t *testing.T) {
	cfg := &config.Config{Records: config.Records{Prefix: "east", Delimiter: "."}}
	for _, c := range []struct {
		lowerCase   int
		table, want string
	}{
		{0, "Items-2", "east.Shop.Items-2"},
		{1, "Items", "east.shop.Items"},
		{0, "a é😀", "east.Shop.a____"}, // Java counts the emoji as two characters.
		{0, strings.Repeat("x", 300), "east.Shop." + strings.Repeat("x", 239)},
	} {
		format := record.NewFormat(cfg, 0, &server.Facts{LowerCaseTableNames: c.lowerCase})
		if got := format.TopicOf(tabledef.TableID{Database: "Shop", Name: c.table}); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}
