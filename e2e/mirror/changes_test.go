//go:build servers && long

package mirror_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/internal/iceberg"
	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// TestChanges runs its cases on one worker, each with connectors of its own.
func TestChanges(t *testing.T) {
	l := startLab(t)
	reader := l.catalog.StartReader(t, servers.PyIcebergReader)
	for name, run := range map[string]func(*testing.T, *lab, testenv.IcebergReader){
		"columns": columnsChange, "shards": shardsChange, "gaps": gapsAreClosed, "keyless": keylessTables, "servers": serversMerge,
		"settings": settingsChange, "refusals": refusalsNameTheirCause, "operator": operatorIntervenes,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t, l, reader)
		})
	}
}

func columnsChange(t *testing.T, l *lab, reader testenv.IcebergReader) {
	p := l.newPipeline(t, "CREATE TABLE t (id INT PRIMARY KEY, a INT NOT NULL, b INT, price DECIMAL(6,2), day DATE NOT NULL)",
		"INSERT INTO t VALUES (1, 10, 100, 1.50, '2024-01-01'), (2, 20, NULL, 2.25, '2024-01-02')")
	p.start(t, unwrapped, nil)
	first := p.awaitSchema(t, "t", "id:int!* a:int! b:int price:decimal(6,2) day:date!")
	for i, step := range []struct{ ddl, want string }{
		{"RENAME COLUMN a TO b, RENAME COLUMN b TO a", "id:int!* b:int! a:int price:decimal(6,2) day:date!"},
		{"MODIFY id BIGINT NOT NULL, MODIFY price DECIMAL(8,2) FIRST, ADD state VARCHAR(9) NOT NULL DEFAULT 'new'", "price:decimal(8,2) id:long!* b:int! a:int day:date! state:string!"},
		{"DROP a, ADD a INT DEFAULT 7, MODIFY price DECIMAL(12,4), MODIFY id BIGINT UNSIGNED NOT NULL", "price:decimal(12,4) id:decimal(20,0)!* b:int! day:date! state:string! a:int"},
		{"MODIFY a VARCHAR(9) NOT NULL DEFAULT '', MODIFY state INT, ADD seen DATETIME DEFAULT NOW()", "price:decimal(12,4) id:decimal(20,0)!* b:int! day:date! state:int a:string! seen:timestamp"},
		{"DROP PRIMARY KEY, ADD serial INT AUTO_INCREMENT PRIMARY KEY", "price:decimal(12,4) id:decimal(20,0)! b:int! day:date! state:int a:string! seen:timestamp serial:int!*"},
	} {
		insert := func(id int) string {
			return fmt.Sprintf("INSERT INTO t (id, a, b, day) VALUES (%d, 1, 2, '2024-02-02')", id)
		}
		p.exec(t, insert(10+i), "ALTER TABLE t "+step.ddl, insert(20+i), "UPDATE t SET b = b + 1 WHERE id = 1")
		m := p.awaitSchema(t, "t", step.want)
		p.awaitEqual(t, reader, "t")
		if b, _ := m.Schema().FindFieldByName("b"); b.ID != first.Schema().Field(1).ID {
			t.Errorf("after %s, b has the id %d", step.ddl, b.ID)
		}
	}
	p.exec(t, "UPDATE t SET day = '0000-00-00' WHERE id = 2", "CREATE TABLE unused (id INT PRIMARY KEY)")
	p.awaitEqual(t, reader, "t")
	p.awaitSchema(t, "unused", "id:int!*")
	p.exec(t, "ALTER TABLE unused ADD note TEXT")
	p.awaitSchema(t, "unused", "id:int!* note:string")
	p.exec(t, "INSERT INTO unused VALUES (1, 'x')")
	p.awaitEqual(t, reader, "unused")
}

func shardsChange(t *testing.T, l *lab, reader testenv.IcebergReader) {
	p := l.newPipeline(t, "CREATE TABLE t_0 (id INT PRIMARY KEY, cost INT NOT NULL)", "INSERT INTO t_0 VALUES (1, 10), (2, 20)")
	p.start(t, nil, props{"tasks.max": "2"})
	p.awaitEqual(t, reader, "t")
	for _, statements := range [][]string{
		{"CREATE TABLE t_1 LIKE t_0", "INSERT INTO t_1 VALUES (1, 11), (3, 31)"},
		{"ALTER TABLE t_0 ADD state INT DEFAULT 5", "INSERT INTO t_1 VALUES (4, 41)"},
		{"ALTER TABLE t_1 ADD state INT DEFAULT 6", "DELETE FROM t_0 WHERE id = 1"},
		{"ALTER TABLE t_0 DROP PRIMARY KEY, ADD PRIMARY KEY (id, cost)", "INSERT INTO t_0 VALUES (2, 21, 0)", "UPDATE t_1 SET cost = cost + 1"},
		{"ALTER TABLE t_1 DROP PRIMARY KEY, ADD PRIMARY KEY (id, cost)", "ALTER TABLE t_1 DROP state"},
		{"DROP TABLE t_0"},
	} {
		p.exec(t, statements...)
		p.awaitEqual(t, reader, "t")
	}
	p.awaitSchema(t, "t", "id:int!* cost:int!* __name:string!* __db:string!* __table:string!*")
}

// One server stands for two here.
func serversMerge(t *testing.T, l *lab, reader testenv.IcebergReader) {
	create := []string{"CREATE TABLE t (id INT PRIMARY KEY)", "INSERT INTO t VALUES (1), (2)"}
	east, west := l.newPipeline(t, create...), l.newPipeline(t, create...)
	awaitRows := func(want ...string) {
		t.Helper()
		east.await(t, "t", func(*iceberg.Metadata) error {
			answer := reader.Query(t, "SELECT * FROM "+east.name+".t")
			var got []string
			for _, row := range answer.Rows {
				got = append(got, row[0]+row[1])
			}
			slices.Sort(got)
			slices.Sort(want)
			if !slices.Equal(got, want) {
				return fmt.Errorf("got %q, want %q", got, want)
			}
			return nil
		})
	}
	both := props{"topics.regex": "(" + east.name + "|" + west.name + `)\..*`}
	east.start(t, nil, both)
	l.worker.CreateConnector(t, west.name, west.sourceConfig())
	l.kafka.AwaitRecords(t, west.name+"."+west.name+".t", 2)
	east.awaitEqual(t, reader, "t")
	east.start(t, nil, merged(both, props{"millrace.mirror.sources": east.name + "," + west.name}))
	awaitRows("1"+east.name, "2"+east.name, "1"+west.name, "2"+west.name)
	east.exec(t, "TRUNCATE t")
	west.exec(t, "DELETE FROM t WHERE id = 1")
	awaitRows("2" + west.name)
}

func gapsAreClosed(t *testing.T, l *lab, reader testenv.IcebergReader) {
	const ranges = " (id INT PRIMARY KEY) PARTITION BY RANGE (id) (PARTITION low VALUES LESS THAN (2), PARTITION high VALUES LESS THAN MAXVALUE)"
	p := l.newPipeline(t, "CREATE TABLE parent (id INT PRIMARY KEY)", "INSERT INTO parent VALUES (1), (2), (3)",
		"CREATE TABLE child (id INT PRIMARY KEY, parent INT, FOREIGN KEY (parent) REFERENCES parent (id) ON DELETE CASCADE)", "INSERT INTO child VALUES (1, 1), (2, 2)",
		"CREATE TABLE parts"+ranges, "INSERT INTO parts VALUES (1), (2)", "CREATE TABLE kept"+ranges, "INSERT INTO kept VALUES (1), (2)",
		"CREATE TABLE a (id INT PRIMARY KEY)", "INSERT INTO a VALUES (1)", "CREATE TABLE b (id INT PRIMARY KEY, x INT)", "INSERT INTO b VALUES (2, 2)",
		"CREATE TABLE emptied (id INT PRIMARY KEY)", "INSERT INTO emptied VALUES (1), (2)")
	tables := []string{"parent", "child", "parts", "a", "b", "emptied"}
	keep := props{"millrace.keep.removed.rows": `.*\.kept`}
	p.start(t, props{"heartbeat.interval.ms": "200"}, merged(keep, props{"millrace.mend": "false"}))
	p.awaitEqual(t, reader, append(tables, "kept")...)
	p.exec(t, "DELETE FROM parent WHERE id = 1", "ALTER TABLE parts DROP PARTITION low", "ALTER TABLE kept DROP PARTITION low", "INSERT INTO kept VALUES (3)",
		"RENAME TABLE a TO c, b TO a, c TO b", "TRUNCATE emptied", "INSERT INTO emptied VALUES (3)")
	p.awaitEqual(t, reader, "emptied")
	p.awaitStatus(t, `"table":"parts"`, `"kind":"blocked"`)
	p.await(t, "parts", func(m *iceberg.Metadata) error {
		if summary := m.Head().Summary; summary.Get("millrace.suspect") != "true" || !strings.Contains(summary.Get("millrace.suspect.cause"), "partition") {
			return fmt.Errorf("its snapshot says %v", summary)
		}
		return nil
	})
	if got := p.worker.Metric(t, "millrace_sink_table_suspect"); got < 4 {
		t.Errorf("the metric counts %v suspect tables", got)
	}
	p.start(t, props{"heartbeat.interval.ms": "200"}, keep)
	p.awaitEqual(t, reader, tables...)
	if got := reader.Query(t, "SELECT * FROM "+p.name+".kept").Rows; len(got) != 3 {
		t.Errorf("kept has %q", got)
	}
	p.exec(t, "DROP TABLE emptied")
	p.awaitEqual(t, reader, "emptied")
}

func keylessTables(t *testing.T, l *lab, reader testenv.IcebergReader) {
	p := l.newPipeline(t, "CREATE TABLE t (a INT, doc JSON)", `INSERT INTO t VALUES (1, '[1e7]'), (1, '[1e7]'), (2, NULL)`)
	p.start(t, nil, nil)
	p.awaitStatus(t, "millrace.uniform.values=true")
	p.exec(t, "INSERT INTO t VALUES (2, NULL), (9, '[1e7]')", "DELETE FROM t WHERE a = 1 LIMIT 1", "INSERT INTO t VALUES (1, '[1e7]')")
	p.kafka.AwaitRecords(t, p.name+"."+p.name+".t", 7)
	p.start(t, props{"millrace.uniform.values": "true"}, nil)
	p.awaitEqual(t, reader, "t")
	for _, statements := range [][]string{
		{"DELETE FROM t WHERE a = 9", "DELETE FROM t WHERE a = 1 LIMIT 1", "UPDATE t SET a = 3 WHERE a = 2 LIMIT 1", "INSERT INTO t VALUES (3, NULL)"},
		{"ALTER TABLE t ADD b INT DEFAULT 4", "DELETE FROM t WHERE a = 3 LIMIT 1"},
		{"ALTER TABLE t DROP doc", "UPDATE t SET b = 5 WHERE a = 1"},
		{"ALTER TABLE t ADD PRIMARY KEY (a)", "UPDATE t SET b = 6 WHERE a = 2"},
	} {
		p.exec(t, statements...)
		p.awaitEqual(t, reader, "t")
	}
	p.awaitSchema(t, "t", "a:int!* b:int")
}

func settingsChange(t *testing.T, l *lab, reader testenv.IcebergReader) {
	p := l.newPipeline(t, "CREATE TABLE t (id INT PRIMARY KEY, price DECIMAL(6,2), secret TEXT)", "INSERT INTO t VALUES (1, 1.50, 'x')")
	p.start(t, props{"millrace.source.order": "false"}, nil)
	p.awaitStatus(t, "FAILED", "millrace.source.order=true")
	p.kafka.AwaitRecords(t, p.name+"."+p.name+".t", 1)
	p.start(t, nil, props{"tasks.max": "1"})
	p.awaitEqual(t, reader, "t")
	p.start(t, merged(unwrapped, props{"decimal.handling.mode": "string", "column.exclude.list": `.*\.secret`}), props{"tasks.max": "1"})
	p.awaitSchema(t, "t", "id:int!* price:decimal(6,2)")
	p.exec(t, "INSERT INTO t VALUES (2, 2.50, 'y')")
	p.start(t, unwrapped, props{"tasks.max": "1"})
	p.awaitEqual(t, reader, "t")
}

func (p *pipeline) callCatalog(t *testing.T, method, url, body string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil || response.StatusCode >= 300 {
		t.Fatalf("%s %s: %v, %v", method, url, response, err)
	}
	response.Body.Close()
}

func refusalsNameTheirCause(t *testing.T, l *lab, reader testenv.IcebergReader) {
	p := l.newPipeline(t, "CREATE TABLE keyless (a INT)", "INSERT INTO keyless VALUES (1)", "CREATE TABLE taken (id INT PRIMARY KEY)", "INSERT INTO taken VALUES (1)",
		"CREATE TABLE good (id INT PRIMARY KEY)", "INSERT INTO good VALUES (1)", "CREATE TABLE `Good` (other INT PRIMARY KEY)", "INSERT INTO `Good` VALUES (2)")
	namespaces := p.catalog["uri"] + "/v1/namespaces"
	p.callCatalog(t, http.MethodPost, namespaces, `{"namespace":["`+p.name+`"]}`)
	p.callCatalog(t, http.MethodPost, namespaces+"/"+p.name+"/tables",
		`{"name":"taken","schema":{"type":"struct","schema-id":0,"fields":[{"id":1,"name":"id","type":"int","required":true}]}}`)
	p.start(t, unwrapped, nil)
	p.awaitSchema(t, "good", "id:int!*")
	p.awaitSchema(t, "good_c939327c", "other:int!*")
	p.awaitStatus(t, "RUNNING", "keyless: it has no key", "taken: the table "+p.name+".taken exists, and no mirror has made it")
	p.callCatalog(t, http.MethodDelete, p.tableURL("taken"), "")
	p.exec(t, "ALTER TABLE keyless ADD PRIMARY KEY (a)")
	p.awaitEqual(t, reader, "taken", "keyless")
}

func operatorIntervenes(t *testing.T, l *lab, reader testenv.IcebergReader) {
	p := l.newPipeline(t, "CREATE TABLE t (id INT PRIMARY KEY, a INT)", "INSERT INTO t VALUES (1, 1), (2, 2), (3, 3)")
	p.start(t, props{"millrace.source.watermark": "true"}, nil)
	p.awaitEqual(t, reader, "t")
	p.exec(t, "DELETE FROM t WHERE id = 1", "UPDATE t SET a = 4")
	changed := time.Now()
	complete := p.await(t, "t", func(m *iceberg.Metadata) error {
		until, err := time.Parse(time.RFC3339, m.Head().Summary.Get("millrace.complete.until"))
		if err == nil && until.Before(changed.Add(-time.Second)) {
			return errors.New("it is complete only until " + until.String())
		}
		return err
	})
	p.awaitEqual(t, reader, "t")

	p.worker.StopConnector(t, p.sink())
	testenv.Eventually(t, func() error {
		if reply := p.worker.Do(t, http.MethodDelete, "/connectors/"+p.sink()+"/offsets", nil); reply.Status != http.StatusOK {
			return fmt.Errorf("%s", reply.Body)
		}
		return nil
	})
	p.worker.Call(t, http.MethodPut, "/connectors/"+p.sink()+"/resume", nil, nil)
	offsets := "millrace.offsets." + p.sink()
	p.await(t, "t", func(m *iceberg.Metadata) error {
		if m.Properties[offsets] == complete.Properties[offsets] {
			return errors.New("it has not been replayed")
		}
		return p.compare(t, reader, "t")
	})

	p.callCatalog(t, http.MethodDelete, p.tableURL("t"), "")
	p.awaitEqual(t, reader, "t")

	// Without the topic's records, only a reload can fill the table.
	admin, topic := p.kafka.Admin(t), p.name+"."+p.name+".t"
	ends, err := admin.ListEndOffsets(t.Context(), topic)
	if err == nil {
		_, err = admin.DeleteRecords(t.Context(), ends.Offsets())
	}
	if err != nil {
		t.Fatal(err)
	}
	p.callCatalog(t, http.MethodDelete, p.tableURL("t"), "")
	p.awaitEqual(t, reader, "t")
}
