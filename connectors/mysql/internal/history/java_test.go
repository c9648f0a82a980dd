//go:build servers

package history_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/history"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// javaTopic is the input of testdata/Recover.java, and the catalog at each offset.
type javaTopic struct {
	Server  string                 `json:"server"`
	Values  []string               `json:"values"`
	Offsets []connect.SourceOffset `json:"offsets"`
	states  []*tabledef.Catalog
}

type javaTable struct {
	ID    string         `json:"id"`
	Table map[string]any `json:"table"`
}

func TestDebeziumRecoversWhatWeWrite(t *testing.T) {
	var topics []javaTopic
	for seed := range uint64(*seeds) {
		topics = append(topics, writeRandomTopic(t, seed))
	}
	compared := 0
	for i, answers := range askJava(t, topics) {
		for k, found := range answers {
			// Debezium may know more: it keeps the old name of a table that ALTER renames.
			for _, table := range topics[i].states[k].Tables() {
				want, got := asWritten(t, table), javaTable{}
				if n := slices.IndexFunc(found, func(j javaTable) bool { return j.ID == want.ID }); n >= 0 {
					got = found[n]
				}
				if difference := firstDifference(indented(t, got), indented(t, want)); difference != "" {
					t.Fatalf("seed %d, at %v, Debezium's %s differs: %s", i, topics[i].Offsets[k], table.ID, difference)
				}
				compared++
			}
		}
	}
	t.Logf("compared %d tables", compared)
	if compared < 20**seeds {
		t.Error("too few tables were compared")
	}
}

// writeRandomTopic also writes what Java's parser or format has no place for.
func writeRandomTopic(t *testing.T, seed uint64) javaTopic {
	b := newBinlog(seed%2 == 0)
	c := snapshotted(t, b, "SET character_set_server=utf8mb4", "CREATE DATABASE d", "CREATE TABLE s (a INT)")
	topic := javaTopic{Server: serverName}
	read := func(sql string, mode ddl.SQLMode) {
		e := b.write(sql)
		e.session.SQLMode = mode
		c.read(e)
		topic.Offsets, topic.states = append(topic.Offsets, b.transact()), append(topic.states, c.cat.Clone())
		b.transact()
	}
	read(`ALTER TABLE "s" ADD "r" REAL`, ddl.ANSIQuotes|ddl.RealAsFloat)
	read(`CREATE INDEX "i" ON "s" ("r")`, ddl.ANSIQuotes)
	read(`ALTER TABLE s ADD p CHAR(3) DEFAULT 'c:\'`, ddl.NoBackslashEscapes)
	events, _ := randomBinlog(seed, newBinlog(false), 20)
	for _, e := range events {
		read(e.sql, 0)
	}
	topic.Values = c.log.values
	return topic
}

func askJava(t *testing.T, topics []javaTopic) (answers [][][]javaTable) {
	input, output := filepath.Join(t.TempDir(), "input"), filepath.Join(t.TempDir(), "output")
	if err := os.WriteFile(input, []byte(indented(t, topics)), 0o600); err != nil {
		t.Fatal(err)
	}
	java := exec.CommandContext(t.Context(), "java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dfile.encoding=UTF-8",
		"-cp", testenv.JavaClasspath(t), "testdata/Recover.java", input, output)
	if printed, err := java.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, printed)
	}
	text, err := os.ReadFile(output)
	if err != nil {
		t.Fatal(err)
	}
	unmarshal(t, string(text), &answers)
	return answers
}

func asWritten(t *testing.T, table *tabledef.Table) javaTable {
	c := newConnector(t, &memoryLog{}, history.Options{})
	if err := c.history.Append(t.Context(), nil, writtenAt, ddl.Change{Kind: ddl.CreateTable, ID: table.ID, Table: table}); err != nil {
		t.Fatal(err)
	}
	var record struct{ TableChanges []javaTable }
	unmarshal(t, c.log.values[0], &record)
	return record.TableChanges[0]
}

func indented(t *testing.T, v any) string {
	text, err := json.MarshalIndent(v, "", " ")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
