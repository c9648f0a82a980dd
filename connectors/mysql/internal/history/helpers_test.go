package history_test

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/history"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

const (
	serverName  = "shop"
	primaryUUID = "00000000-0000-0000-0000-00000000000a"
	replicaUUID = "00000000-0000-0000-0000-00000000000b"
)

var seeds = flag.Int("history.seeds", 6, "how many random binlogs to try")

// writtenAt is the clock of every record.
var writtenAt = time.UnixMilli(1700000000000)

// memoryLog is a topic's values.
type memoryLog struct {
	values  []string
	refusal error
}

func (l *memoryLog) Read(_ context.Context, from int64, visit func(connect.LogRecord) error) (int64, error) {
	for ; from < int64(len(l.values)); from++ {
		if err := visit(connect.LogRecord{Offset: from, Value: []byte(l.values[from])}); err != nil {
			return from, err
		}
	}
	return from, l.refusal
}

func (l *memoryLog) Append(_ context.Context, records ...connect.LogRecord) error {
	for _, r := range records {
		l.values = append(l.values, string(r.Value))
	}
	return l.refusal
}

func (*memoryLog) Close() error { return nil }

// event is a statement in a binlog.
type event struct {
	sql     string
	session ddl.Context
	// at is the position of its records, and after the offset once it is done.
	at, after connect.SourceOffset
}

// binlog hands out positions as a server would.
type binlog struct {
	// uuid is empty without GTIDs. inherited is the set from earlier servers.
	uuid, inherited string
	transactions    int
	pos             int64
}

func newBinlog(gtids bool) *binlog {
	if gtids {
		return &binlog{uuid: primaryUUID, transactions: 1, pos: 1000}
	}
	return &binlog{pos: 1000}
}

func (b *binlog) offset() connect.SourceOffset {
	offset := connect.SourceOffset{"file": "binlog.000002", "pos": b.pos}
	if b.uuid != "" {
		offset["gtids"] = fmt.Sprintf("%s%s:1-%d", b.inherited, b.uuid, b.transactions)
	}
	return offset
}

func (b *binlog) write(sql string) event {
	b.pos += 100
	e := event{sql: sql, session: ddl.Context{Database: "d"}, at: b.offset()}
	b.transactions++
	e.after = b.offset()
	return e
}

// connector uses a history as the source does.
type connector struct {
	t       *testing.T
	log     *memoryLog
	history *history.History
	cat     *tabledef.Catalog
	found   history.Recovery
}

func newConnector(t *testing.T, log *memoryLog, opts history.Options) *connector {
	if opts.Server == "" {
		opts.Server = serverName
	}
	opts.Logger = slog.New(slog.DiscardHandler)
	return &connector{t: t, log: log, history: history.New(log, opts), cat: tabledef.New("utf8mb4", 0)}
}

// snapshotted returns a connector whose snapshot has read the given statements.
func snapshotted(t *testing.T, b *binlog, statements ...string) *connector {
	c := newConnector(t, &memoryLog{}, history.Options{})
	c.snapshot(b, statements...)
	return c
}

func (c *connector) snapshot(b *binlog, statements ...string) {
	c.t.Helper()
	at := b.offset()
	at["snapshot"] = "INITIAL"
	for _, sql := range statements {
		c.read(event{sql: sql, session: ddl.Context{Database: "d"}, at: at})
	}
}

func (c *connector) read(events ...event) {
	c.t.Helper()
	for _, e := range events {
		changes, err := c.history.Apply(c.cat, e.sql, e.session, e.at)
		if err == nil {
			err = c.history.Append(c.t.Context(), e.at, writtenAt, changes...)
		}
		if err != nil {
			c.t.Fatalf("%s: %v", e.sql, err)
		}
	}
}

func (c *connector) recoverAt(offset connect.SourceOffset) *connector {
	c.t.Helper()
	var err error
	c.found, err = c.history.Recover(c.t.Context(), c.cat, offset)
	if err != nil {
		c.t.Fatal(err)
	}
	return c
}

// restartedAt returns a new connector that recovers from the same topic.
func (c *connector) restartedAt(offset connect.SourceOffset) *connector {
	c.t.Helper()
	return newConnector(c.t, c.log, history.Options{}).recoverAt(offset)
}

// outline returns "d.t(a,b) d.u(c)".
func (c *connector) outline() string {
	var tables []string
	for _, t := range c.cat.Tables() {
		var names []string
		for _, column := range t.Columns {
			names = append(names, column.Name)
		}
		tables = append(tables, fmt.Sprintf("%s(%s)", t.ID, strings.Join(names, ",")))
	}
	return strings.Join(tables, " ")
}

func (c *connector) expect(outline string) {
	c.t.Helper()
	if got := c.outline(); got != outline {
		c.t.Errorf("the tables are %s, want %s", got, outline)
	}
}

// expectCatalog compares every detail.
func (c *connector) expectCatalog(want *tabledef.Catalog) {
	c.t.Helper()
	if !reflect.DeepEqual(c.cat, want) {
		c.t.Errorf("the catalog differs: %s", firstDifference(dump(c.cat), dump(want)))
	}
}

func dump(cat *tabledef.Catalog) string {
	var text strings.Builder
	for _, t := range cat.Tables() {
		for _, column := range t.Columns {
			fmt.Fprintf(&text, "%s %#v\n", t.ID, column)
		}
		fmt.Fprintf(&text, "%#v in a database of %s\n", *t, cat.DatabaseCharset(t.ID.Database))
	}
	return text.String()
}

// firstDifference returns the first lines in which two texts differ, or "".
func firstDifference(got, want string) string {
	gotLines, wantLines := strings.Split(got+"\n<end>", "\n"), strings.Split(want+"\n<end>", "\n")
	for i := range min(len(gotLines), len(wantLines)) {
		if gotLines[i] != wantLines[i] {
			return fmt.Sprintf("line %d is %s, want %s", i+1, strings.TrimSpace(gotLines[i]), strings.TrimSpace(wantLines[i]))
		}
	}
	return ""
}
