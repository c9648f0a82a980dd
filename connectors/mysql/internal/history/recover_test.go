package history_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl/ddltest"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/history"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// swap gives another result each time it is applied, so it shows a repeat.
const swap = "ALTER TABLE t RENAME COLUMN a TO b, RENAME COLUMN b TO a"

func withAndWithoutGTIDs(t *testing.T, test func(*testing.T, *binlog)) {
	t.Run("GTIDs", func(t *testing.T) { test(t, newBinlog(true)) })
	t.Run("file and position", func(t *testing.T) { test(t, newBinlog(false)) })
}

// transact writes a transaction without DDL, and returns the offset after it.
func (b *binlog) transact() connect.SourceOffset { return b.write("").after }

func TestAnEarlierOffsetGivesTheOldColumnNames(t *testing.T) {
	withAndWithoutGTIDs(t, func(t *testing.T, b *binlog) {
		tooEarly := b.offset()
		b.transact()
		c := snapshotted(t, b, "CREATE TABLE t (id INT, name TEXT)")
		first := b.transact()
		b.transact()
		c.read(b.write("ALTER TABLE t CHANGE name title TEXT FIRST"))
		second := b.transact()
		b.transact()
		c.read(b.write("RENAME TABLE t TO u"), b.write("CREATE TABLE t (z INT)"))

		c.restartedAt(first).expect("d.t(id,name)")
		c.restartedAt(second).expect("d.t(title,id)")
		c.restartedAt(b.offset()).expect("d.t(z) d.u(title,id)")
		c.restartedAt(nil).expect("d.t(z) d.u(title,id)")
		c.restartedAt(connect.SourceOffset{"file": second["file"], "pos": fmt.Sprint(second["pos"])}).expect("d.t(title,id)")
		if got, want := c.restartedAt(tooEarly).found, (history.Recovery{Records: 4}); got != want {
			t.Errorf("before the snapshot, recovery found %+v, want %+v", got, want)
		}
	})
}

func TestAStatementThatIsSentAgainTakesEffectOnce(t *testing.T) {
	withAndWithoutGTIDs(t, func(t *testing.T, b *binlog) {
		c := snapshotted(t, b, "CREATE TABLE t (a INT, b INT)")
		b.transact()
		e := b.write(swap)
		c.read(e)
		for range 3 {
			c = c.restartedAt(e.at)
			c.read(e)
			c.expect("d.t(b,a)")
		}
		c.restartedAt(e.after).expect("d.t(b,a)")
		c.read(b.write(swap))
		c.expect("d.t(a,b)")
		c.restartedAt(b.offset()).expect("d.t(a,b)")
	})
}

// A statement's GTID set is that of the transaction before it, so the offset of
// that transaction's end selects the statement too.
func TestAStatementRightAfterTheOffsetTakesEffectOnce(t *testing.T) {
	withAndWithoutGTIDs(t, func(t *testing.T, b *binlog) {
		c := snapshotted(t, b, "CREATE TABLE t (a INT, b INT)")
		first, second := b.write(swap), b.write(swap)
		c.read(first, second)
		c = c.restartedAt(first.after)
		c.read(second)
		c.expect("d.t(a,b)")
	})
}

func TestAStatementAfterANewSnapshotIsNoRepeat(t *testing.T) {
	withAndWithoutGTIDs(t, func(t *testing.T, b *binlog) {
		c := snapshotted(t, b, "CREATE TABLE t (a INT, b INT)")
		e := b.write("CREATE TABLE u (x INT)")
		c.read(e)
		c = c.restartedAt(e.at)
		c.cat = tabledef.New("utf8mb4", 0)
		b.transactions--
		c.snapshot(b, "CREATE TABLE u (x INT)")
		c.expect("d.u(x)")
	})
}

func TestAfterAFailoverAnOffsetWithoutGTIDsBelongsToTheNewServer(t *testing.T) {
	b := newBinlog(true)
	b.pos = 90000
	c := snapshotted(t, b, "CREATE TABLE t (a INT)")
	c.read(b.write("ALTER TABLE t ADD b INT"))
	b = &binlog{uuid: replicaUUID, inherited: b.offset()["gtids"].(string) + ",", transactions: 1, pos: 500}
	between := b.transact()
	b.transact()
	c.read(b.write("ALTER TABLE t ADD c INT"))

	c.restartedAt(between).expect("d.t(a,b)")
	delete(between, "gtids")
	c.restartedAt(between).expect("d.t(a,b)")
	c.restartedAt(connect.SourceOffset{"file": "binlog.000002", "pos": b.pos}).expect("d.t(a,b,c)")
}

func TestPositionOrder(t *testing.T) {
	type at = connect.SourceOffset
	in := func(file string, pos int64) at { return at{"file": file, "pos": pos} }
	set := func(gtids string) at { return at{"file": "b.1", "pos": int64(4), "gtids": gtids} }
	for name, c := range map[string]struct {
		record, offset at
		applies        bool
	}{
		"past 4 GiB":                 {in("b.1", 5<<30), in("b.1", 3<<30), false},
		"before 4 GiB":               {in("b.1", 3<<30), in("b.1", 5<<30), true},
		"a seventh digit":            {in("b.999999", 9), in("b.1000000", 4), true},
		"files of another name":      {in("old.9", 9), in("b.1", 4), true},
		"before GTIDs were on":       {in("b.9", 9), set(primaryUUID + ":1"), true},
		"a gap in the offset":        {set(primaryUUID + ":1-5"), set(primaryUUID + ":1-3:5-9"), false},
		"a set on several lines":     {set(primaryUUID + ":1-5"), set(replicaUUID + ":1,\n" + strings.ToUpper(primaryUUID) + ":1-9"), true},
		"a tag the offset lacks":     {set(primaryUUID + ":1-5:x:1"), set(primaryUUID + ":1-9"), false},
		"MariaDB, another server":    {set("0-1-5"), set("0-2-6"), true},
		"MariaDB, a domain is ahead": {set("0-1-5,1-1-9"), set("0-1-6,1-1-8"), false},
	} {
		writer := newConnector(t, &memoryLog{}, history.Options{})
		writer.read(event{sql: "CREATE TABLE d.t (a INT)", at: c.record})
		if got := writer.restartedAt(c.offset).cat.Len() == 1; got != c.applies {
			t.Errorf("%s: the record applies: %t, want %t", name, got, c.applies)
		}
	}
}

func TestFilteredGTIDSourcesDoNotHideARecord(t *testing.T) {
	c := newConnector(t, &memoryLog{}, history.Options{GTIDSource: func(uuid string) bool { return uuid == primaryUUID }})
	c.read(event{sql: "CREATE TABLE d.t (a INT)", at: connect.SourceOffset{"gtids": primaryUUID + ":1-5," + replicaUUID + ":1-5"}})
	c.cat = tabledef.New("utf8mb4", 0)
	c.recoverAt(connect.SourceOffset{"gtids": primaryUUID + ":1-6"}).expect("d.t(a)")
}

func TestAStatementKeepsItsSession(t *testing.T) {
	b := newBinlog(true)
	c := snapshotted(t, b)
	for _, s := range []struct {
		session ddl.Context
		sql     string
	}{
		{ddl.Context{ServerCharset: "gbk"}, "CREATE DATABASE d"},
		{ddl.Context{SQLMode: ddl.RealAsFloat}, "CREATE TABLE d.t (r REAL)"},
		{ddl.Context{SQLMode: ddl.NoBackslashEscapes}, `ALTER TABLE d.t ADD e ENUM('\n', '\') DEFAULT '\'`},
		{ddl.Context{SQLMode: ddl.ANSIQuotes}, `ALTER TABLE "d"."t" ADD "a\" TEXT FIRST`},
	} {
		e := b.write(s.sql)
		e.session = s.session
		c.read(e)
	}
	c.restartedAt(b.offset()).expectCatalog(c.cat)
}

// randomBinlog returns statements, and the catalog before the first and after each.
func randomBinlog(seed uint64, b *binlog, n int) (events []event, states []*tabledef.Catalog) {
	g, cat := ddltest.New(seed), tabledef.New("utf8mb4", 0)
	states = append(states, cat.Clone())
	for len(events) < n {
		sql := g.Create(fmt.Sprint("t", len(events)))
		if tables := cat.Tables(); len(tables) > 1 {
			x, y := tables[0], tables[1+g.IntN(len(tables)-1)]
			sql = []string{
				sql, g.Alter(x), g.Alter(x), g.Alter(y), g.Alter(y), fmt.Sprint("DROP TABLE ", y.ID),
				fmt.Sprintf("CREATE TABLE t%d LIKE %s", len(events), x.ID),
				fmt.Sprintf("RENAME TABLE %[1]s TO spare, %[2]s TO %[1]s, spare TO %[2]s", x.ID, y.ID),
				"ALTER DATABASE d CHARSET " + []string{"gbk", "latin1"}[g.IntN(2)],
			}[g.IntN(9)]
		}
		if _, err := ddl.Apply(cat, sql, ddl.Context{Database: "d"}); err == nil {
			events, states = append(events, b.write(sql)), append(states, cat.Clone())
		}
	}
	return events, states
}

// The connector goes back to a random earlier offset again and again, and reads on
// from there, so the topic holds most statements several times.
func TestRewindsNeverChangeTheCatalogAfterAStatement(t *testing.T) {
	withAndWithoutGTIDs(t, func(t *testing.T, start *binlog) {
		for seed := range uint64(*seeds) {
			b, random := *start, rand.New(rand.NewPCG(seed, 1))
			c := snapshotted(t, &b, "SET character_set_server=utf8mb4")
			events, states := randomBinlog(seed, &b, 20)
			for next, rewinds := 0, 0; next < len(events) && !t.Failed(); next++ {
				if next > 0 && rewinds < 6 && random.IntN(4) == 0 {
					next, rewinds = 1+random.IntN(next), rewinds+1
					offset := events[next-1].after
					if random.IntN(2) == 0 {
						// The offset of a schema-change record, whose statement comes again.
						next--
						offset = events[next].at
					}
					c = c.restartedAt(offset)
				}
				c.read(events[next])
				c.expectCatalog(states[next+1])
				if t.Failed() {
					t.Logf("seed %d, after %s", seed, events[next].sql)
				}
			}
			c.restartedAt(b.offset()).expectCatalog(states[len(events)])
		}
	})
}

func TestErrorsNameTheCause(t *testing.T) {
	b, errBroker := newBinlog(true), errors.New("no broker")
	for want, c := range map[string]struct {
		log    memoryLog
		offset connect.SourceOffset
	}{
		"reading the schema history: no broker":                        {log: memoryLog{refusal: errBroker}},
		`the stored offset cannot be used: gtids "x:y" is no GTID set`: {offset: connect.SourceOffset{"gtids": "x:y"}},
		"record 0: cannot follow DDL: expected a name, but the statement ends; to pass over it, set schema.history.internal.skip.unparseable.ddl=true": {
			log: memoryLog{values: []string{oldRecord(1, "CREATE TABLE")}},
		},
		"the stored structure of d.t is damaged": {
			log: memoryLog{values: []string{oldRecord(1, "", `{"type":"CREATE","id":"d.t","table":{"columns":7}}`)}},
		},
	} {
		reader := newConnector(t, &c.log, history.Options{})
		if _, err := reader.history.Recover(t.Context(), reader.cat, c.offset); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	writer := history.New(&memoryLog{refusal: errBroker}, history.Options{})
	if err := writer.Append(t.Context(), b.offset(), writtenAt, ddl.Change{Kind: ddl.Other}); !errors.Is(err, errBroker) {
		t.Errorf("a record that Kafka refused gave %v", err)
	}
}
