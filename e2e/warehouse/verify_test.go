//go:build servers && long

package warehouse_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestFailoverInDuckDB(t *testing.T) { duckDB.checkFailover(t) }

func twoShops(t *testing.T) map[string]*testenv.MySQLServer {
	return map[string]*testenv.MySQLServer{"east": startShop(t), "west": startShop(t, testenv.GTIDs(false))}
}

func TestVerifyIsQuietOnABusyPipeline(t *testing.T) {
	s := startPipeline(t, twoShops(t), nil, nil)
	var writing sync.WaitGroup
	stop := make(chan struct{})
	for _, db := range s.dbs {
		conn := db.Conn(t)
		writing.Go(func() {
			for _, statement := range traffic(rand.New(rand.NewPCG(3, 3)), 50000, "note") {
				if _, err := conn.Execute(statement); err != nil {
					t.Error(err)
					return
				}
				select {
				case <-stop:
					return
				case <-time.After(2 * time.Millisecond):
				}
			}
		})
	}
	defer writing.Wait()
	defer close(stop)
	before := len(s.objects(t))
	for range 5 {
		s.verify(t).expect(t, 0, "Comparing")
	}
	if after := len(s.objects(t)); after < before+5 {
		t.Errorf("the pipeline was not busy: %d objects became %d", before, after)
	}
}

var differenceLine = regexp.MustCompile(`(?m)^(missing|stale|undeleted) +pipeline-\d+-(.*)$`)

func (r result) expectDifferences(t *testing.T, want ...string) {
	t.Helper()
	var got []string
	for _, match := range differenceLine.FindAllStringSubmatch(r.stdout, -1) {
		got = append(got, match[1]+" "+match[2])
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		t.Errorf("want %q, got %s", want, r)
	}
}

func TestVerifyFindsAndRepairsDamage(t *testing.T) {
	dbs := twoShops(t)
	east, west := dbs["east"], dbs["west"]
	west.Exec(t, untouched(300)...)
	east.Exec(t, "CREATE TABLE shop.`keys` (n BIGINT UNSIGNED, d DECIMAL(6,2), at DATETIME(6), ts TIMESTAMP, b VARBINARY(4), t TIME, v INT, PRIMARY KEY (n, d, at, ts, b, t))",
		"INSERT INTO shop.`keys` SELECT 18446744073709551615 - v, -1.5, '1969-12-31 23:59:59.5', '2024-01-02 03:04:05', 'ab', '-100:00:01', v "+
			"FROM (SELECT 0 AS v UNION SELECT 1) two")
	s := startPipeline(t, dbs, nil, props{"s3.compression.type": "none"})
	// objectWith lands a row, and returns the object that holds it.
	objectWith := func(id int) (key, content string) {
		east.Exec(t, fmt.Sprintf("INSERT INTO shop.orders_0 (id, note) VALUES (%d, 'row %[1]d')", id))
		s.awaitLanded(t)
		for key, content := range s.objects(t) {
			if strings.Contains(string(content), fmt.Sprint("row ", id)) {
				return key, string(content)
			}
		}
		t.Fatalf("row %d has not landed", id)
		return "", ""
	}
	deleted, _ := objectWith(501)
	edited, content := objectWith(502)
	testenv.MinIO(t).DeleteObject(t, s.bucket, deleted)
	_, err := testenv.MinIO(t).Client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: &s.bucket, Key: &edited, Body: strings.NewReader(strings.Replace(content, "row 502", "wrong", 1))})
	check(t, err)
	east.Exec(t, "SET sql_log_bin = 0", "DELETE FROM shop.`keys` WHERE v = 0", "UPDATE shop.`keys` SET v = 2", "UPDATE shop.`odd-one` SET doc = '[]'")

	// A row that was deleted in the gap lies below the floor of the new snapshot.
	s.put(t, "west", "stop")
	west.Exec(t, "DELETE FROM shop.orders_1 WHERE id = 300", "FLUSH BINARY LOGS")
	s.verify(t).expect(t, 1, "west is stopped and behind")
	west.Exec(t, "PURGE BINARY LOGS TO 'binlog.000002'")
	s.put(t, "west", "resume")
	s.worker.AwaitTasks(t, "west", "RUNNING")

	const rest = ` d=-1.5 at="1969-12-31 23:59:59.5" ts="2024-01-02 03:04:05" b=0x6162 t="-100:00:01"`
	want := []string{
		"missing east shop.orders_0 id=501", "stale east shop.keys n=18446744073709551614" + rest + " (v)",
		`stale east shop.odd-one select="snapshot" day=2024-02-29 (doc)`, "stale east shop.orders_0 id=502 (note)",
		"undeleted east shop.keys n=18446744073709551615" + rest,
	}
	s.verify(t).expect(t, 1, "--repair").expectDifferences(t, want...)
	s.verify(t, "--repair").expect(t, 0, "5 keys were sent again").expectDifferences(t, want...)
	s.awaitLanded(t)
	duckDB.install(t, s)
	duckDB.expect(t, s, s.hive(t, "--dialect", "duckdb")+duckDB.selection("view", "__name, __table, "+earlyColumns[0], "shop_orders_latest"),
		map[string][]string{"view": s.orders(t, earlyColumns)})
}

// The config is as Debezium 0.10 had it, with lossy settings written down and without source.order.
func TestEarlyConfig(t *testing.T) {
	db := startShop(t)
	db.Exec(t, "CREATE TABLE shop.lossy (id INT PRIMARY KEY, n INT DEFAULT 5, d DECIMAL(30,2), secret TEXT, day DATE, flag BOOL)",
		"SET sql_mode = ''", "INSERT INTO shop.lossy VALUES (1, NULL, 1234567890123456789012.34, 'abc', '0001-01-01', 1)")
	s := startPipeline(t, map[string]*testenv.MySQLServer{"east": db}, props{
		"millrace.source.order": "false", "transforms.unwrap.add.fields": "", "transforms.unwrap.add.source.fields": "table,name,ts_ms,file,pos,row",
		"value.converter.schemas.enable": "true", "value.converter.replace.null.with.default": "true",
		"enable.time.adjuster": "true", "bigint.unsigned.handling.mode": "long", "column.mask.with.3.chars": "shop.lossy.secret", "decimal.handling.mode": "double",
	}, props{"timestamp.field": "__ts_ms", "value.converter.schemas.enable": "true", "path.format": "YYYY/MM/dd/HH", "s3.compression.type": "zstd"})
	// From DDL, a BOOL lands as true, where the snapshot gave 1.
	db.Exec(t, append(traffic(rand.New(rand.NewPCG(4, 4)), 60, "note"), "ALTER TABLE shop.lossy MODIFY flag BOOL", "INSERT INTO shop.lossy (id, flag) VALUES (2, 1)")...)
	s.awaitLanded(t)
	s.verify(t).expect(t, 0, "n by replace.null.with.default=true, in 1 rows such as id=1", "d by decimal.handling.mode=double",
		"secret by column.mask", "day by enable.time.adjuster=true")
	s.millrace(t, "hive", "east", "warehouse").expect(t, 0, "ranked by their position", "LOCATION 's3a://"+s.bucket+"/ods/shop_orders/20", `"a.b" is left out`)
	duckDB.install(t, s)
	columns := [2]string{"id, note, qty, a", "id, note, qty, a"}
	duckDB.expect(t, s, s.hive(t, "--dialect", "duckdb")+duckDB.selection("view", "__name, __table, "+columns[0], "shop_orders_latest")+
		duckDB.selection("flags", "id, flag", "shop_lossy_latest"), map[string][]string{"view": s.orders(t, columns), "flags": {"1|true", "2|true"}})

	s.millrace(t, "hive", "east", "absent").expect(t, 1, "404", "absent")
	s.millrace(t, "hive", "east", "east").expect(t, 1, "name one sink")
	s.millrace(t, "hive", "east", "warehouse", "--table", "orders").expect(t, 1, `nothing lands in a directory "orders"`)
	for edit, want := range map[[2]string]string{
		{"transforms.unwrap.delete.tombstone.handling.mode", "drop"}: "deletes do not land",
		{"transforms.unwrap.add.source.fields", "ts_ms,file,pos"}:    "cannot be told apart",
		{"transforms.unwrap.add.source.fields", "ts_ms,table"}:       "do not say which is the latest",
	} {
		var config props
		s.worker.Call(t, "GET", "/connectors/east/config", nil, &config)
		config[edit[0]], config["name"], config["database.password"] = edit[1], testenv.Unique("edited"), "cdc"
		s.worker.Call(t, "POST", "/connectors", map[string]any{"name": config["name"], "config": config, "initial_state": "STOPPED"}, nil)
		s.millrace(t, "hive", config["name"], "warehouse", "--print", "job", "--table", "shop_orders").expect(t, 1, want)
	}
}

func TestTypesFollowTheTransformsAndConverters(t *testing.T) {
	db := testenv.StartMySQL(t)
	db.Exec(t, "CREATE DATABASE shop", "CREATE TABLE shop.t (id INT PRIMARY KEY, d DECIMAL(20,2), made DATETIME(3), at TIMESTAMP NULL)",
		"INSERT INTO shop.t VALUES (1, 12.3, '2024-01-02 03:04:05.6', '2024-01-02 03:04:05')")
	for name, edits := range map[string]props{
		"base64": {},
		"number": {"value.converter.decimal.format": "NUMERIC"},
		"text":   {"transforms": "unwrap,text", "transforms.text.type": "io.millrace.transforms.HiveText", "transforms.text.time.zone": "Asia/Shanghai"},
	} {
		t.Run(name, func(t *testing.T) {
			edits["decimal.handling.mode"] = "precise"
			s := startPipeline(t, map[string]*testenv.MySQLServer{"east": db}, edits, nil)
			db.Exec(t, "UPDATE shop.t SET d = d + 1")
			s.awaitLanded(t)
			s.millrace(t, "hive", "east", "warehouse", "--dialect", "DuckDB").expect(t, 0, "'s3://"+s.bucket+"/ods/shop_t/*/*/*.json*'")
			duckDB.install(t, s)
			duckDB.expect(t, s, s.hive(t, "--dialect", "duckdb")+duckDB.selection("row", "d, made", "shop_t_latest"),
				map[string][]string{"row": {db.Query(t, "SELECT d FROM shop.t")[0][0] + "|2024-01-02 03:04:05.6"}})
		})
	}
}

func TestADefaultThatTheConvertersCannotCarry(t *testing.T) {
	db := testenv.StartMySQL(t)
	db.Exec(t, "CREATE DATABASE shop", "CREATE TABLE shop.t (id INT PRIMARY KEY)", "INSERT INTO shop.t VALUES (1)")
	withSchemas := props{"value.converter.schemas.enable": "true"}
	s := startPipeline(t, map[string]*testenv.MySQLServer{"east": db}, withSchemas, withSchemas)
	db.Exec(t, "ALTER TABLE shop.t ADD top BIGINT UNSIGNED NOT NULL DEFAULT 18446744073709551615", "UPDATE shop.t SET top = 1")
	s.awaitLanded(t)
	duckDB.install(t, s)
	duckDB.expect(t, s, s.hive(t, "--dialect", "duckdb")+duckDB.selection("changes", "top", "shop_t_changes"),
		map[string][]string{"changes": {"1", "18446744073709551615"}})
}
