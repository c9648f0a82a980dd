//go:build servers && long

package setup_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/setup"
	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// shop is two servers with sharded databases of sharded tables. Every shard has the same keys.
type shop struct {
	east, west *testenv.MySQLServer
	// shards has the server of each table of orders.
	shards map[string]*testenv.MySQLServer
	// buyer is the present name of a column.
	buyer string
}

func startShop(t *testing.T) *shop {
	s := &shop{east: testenv.StartMySQL(t), west: testenv.StartMySQL(t, testenv.GTIDs(false)), shards: map[string]*testenv.MySQLServer{}, buyer: "customer"}
	for _, db := range []*testenv.MySQLServer{s.east, s.west} {
		db.Exec(t, "ALTER USER cdc IDENTIFIED BY '"+password+"'", "REVOKE RELOAD, SHOW DATABASES ON *.* FROM cdc", "GRANT PROCESS ON *.* TO cdc",
			"SET GLOBAL time_zone = '+08:00'")
	}
	s.addShards(t, s.east, "shop_0.orders_0", "shop_0.orders_1", "shop_1.orders_0")
	s.addShards(t, s.west, "shop_2.orders_0", "shop_2.orders_1")
	s.east.Exec(t, "CREATE DATABASE `Odd, (db)`", "USE `Odd, (db)`",
		"CREATE TABLE visits (page VARCHAR(9))", "INSERT INTO visits VALUES ('a'), ('a'), ('b')",
		"CREATE TABLE log_1 (id INT PRIMARY KEY)", "CREATE TABLE log_2 (id INT PRIMARY KEY, line TEXT)", "INSERT INTO log_1 VALUES (1), (2)",
		"CREATE TABLE child (id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES log_1 (id) ON DELETE CASCADE)", "INSERT INTO child VALUES (1), (2)",
		"CREATE TABLE `left,out` (id INT PRIMARY KEY)")
	for i, name := range []string{"订单", "用户", "a.b+c", "Mixed", "mixed"} {
		s.east.Exec(t, "USE `Odd, (db)`", "CREATE TABLE `"+name+"` (id INT PRIMARY KEY)", fmt.Sprintf("INSERT INTO `%s` VALUES (%d)", name, i))
	}
	return s
}

func (s *shop) addShards(t *testing.T, db *testenv.MySQLServer, tables ...string) {
	for _, table := range tables {
		database, _, _ := strings.Cut(table, ".")
		db.Exec(t, "CREATE DATABASE IF NOT EXISTS "+database,
			"CREATE TABLE "+table+" (id BIGINT UNSIGNED PRIMARY KEY, "+s.buyer+" VARCHAR(20), amount DECIMAL(10,2), day DATE, at TIMESTAMP(6) NULL)",
			fmt.Sprintf("INSERT INTO %s VALUES (1, '%[1]s', 12.30, '2024-02-29', '2024-02-29 23:30:00.123456'), "+
				"(2, NULL, -0.01, '1999-12-31', '2001-01-01 00:00:00.000001'), (18446744073709551615, 'é', 5, '2030-01-01', '2030-01-01 01:02:03.999999')", table))
		s.shards[table] = db
	}
}

// change makes a shard and a database of shards, and changes the rows and columns of the earlier ones.
func (s *shop) change(t *testing.T) {
	for table, db := range s.shards {
		db.Exec(t, "ALTER TABLE "+table+" RENAME COLUMN customer TO buyer, ADD COLUMN state VARCHAR(9) DEFAULT 'new'")
	}
	s.buyer = "buyer"
	s.addShards(t, s.east, "shop_1.orders_17")
	s.addShards(t, s.west, "shop_30.orders_0")
	s.east.Exec(t, "UPDATE shop_0.orders_0 SET amount = 99.99, buyer = 'changed' WHERE id = 1", "DELETE FROM shop_0.orders_1 WHERE id = 1",
		"USE `Odd, (db)`", "DELETE FROM visits WHERE page = 'a' LIMIT 1", "DELETE FROM log_1 WHERE id = 1", "INSERT INTO `订单` VALUES (9)")
	s.west.Exec(t, "TRUNCATE shop_2.orders_1", "UPDATE shop_2.orders_0 SET id = 3 WHERE id = 2")
}

func (s *shop) columns() string { return "id, " + s.buyer + `, amount, day, "at"` }

// awaitOrders waits until an engine gives the orders that MySQL has. zone is the one in which that engine shows times.
func (s *shop) awaitOrders(t *testing.T, zone string, query func() ([]string, error)) {
	t.Helper()
	var want []string
	for table, db := range s.shards {
		for _, row := range db.Query(t, "SELECT id, COALESCE("+s.buyer+", 'NULL'), amount, day, CONVERT_TZ(at, @@time_zone, '"+zone+"') FROM "+table) {
			want = append(want, strings.Join(row, "\t"))
		}
	}
	slices.Sort(want)
	testenv.Eventually(t, func() error {
		got, err := query()
		slices.Sort(got)
		if err == nil && !slices.Equal(got, want) {
			err = fmt.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
		return err
	})
}

// start runs init and the apply that it offers, and then both again. It returns what init printed.
func (s *shop) start(t *testing.T, sh *shell, name, flags string) string {
	init := "millrace init " + name + " --mysql east=cdc@" + s.east.Addr() + " --mysql west=cdc@" + s.west.Addr() + " --exclude '*.left,out' " + flags
	output := sh.run(t, init, "shop_orders 5 shards", "No key: Odd, (db).visits", "cascade: Odd, (db).child", "--merge 'Odd, (db).log'")
	sh.fail(t, "grep -r w0rd "+name)
	sh.run(t, offered(output, "millrace apply")[0])
	if again := sh.run(t, init, "Unchanged"); strings.Contains(again, "Wrote") {
		t.Error("a second init has changed a file")
	}
	return output
}

func verifyAll(t *testing.T, sh *shell, connectors string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		output, err := sh.try(t, "millrace verify "+connectors)
		if tables := strings.Count(output, "0 missing, 0 stale, 0 undeleted"); err == nil && tables != 10 {
			return fmt.Errorf("%d tables are equal:\n%s", tables, output)
		}
		return err
	})
}

func TestFromTwoShardedServersToAMirror(t *testing.T) {
	s, dev := startShop(t), startDev(t)
	sh := newShell(t, "MILLRACE_URL="+dev.URL)
	s.start(t, sh, "lake", "")
	reader := testenv.IcebergCatalog{"type": "rest", "uri": dev.CatalogURL()}.StartReader(t, servers.DuckDBReader)
	query := func() (rows []string, _ error) {
		answer, err := reader.Session.Query(t.Context(), "SELECT "+s.columns()+" FROM lake.shop_orders")
		if types := strings.Join(answer.Types, " "); err == nil && types != "decimal(20,0) varchar decimal(10,2) date timestamp with time zone" {
			return nil, fmt.Errorf("the types are %s", types)
		}
		for _, row := range answer.Rows {
			rows = append(rows, strings.Join(row, "\t"))
		}
		return rows, err
	}
	s.awaitOrders(t, "+00:00", query)
	s.change(t)
	s.awaitOrders(t, "+00:00", query)
	verifyAll(t, sh, "lake-east lake-west lake-mirror")
}

func TestFromTwoShardedServersToABucket(t *testing.T) {
	s, dev := startShop(t), startDev(t)
	sh := newShell(t, "MILLRACE_URL="+dev.URL)
	makeViews := offered(s.start(t, sh, "files", "--bucket s3://warehouse"), "millrace hive")[0]
	query := func() ([]string, error) {
		if _, err := sh.try(t, makeViews); err != nil {
			return nil, err
		}
		if _, err := sh.try(t, "duckdb -list files.db 'SELECT typeof(COLUMNS(*)) FROM (SELECT "+s.columns()+" FROM shop_orders_latest) LIMIT 1'",
			"DECIMAL(20,0)|VARCHAR|DECIMAL(10,2)|DATE|TIMESTAMP"); err != nil {
			return nil, err
		}
		output, err := sh.try(t, "duckdb -list -noheader -separator $'\\t' files.db 'SELECT "+s.columns()+" FROM shop_orders_latest'")
		return strings.Split(strings.TrimSpace(output), "\n"), err
	}
	s.awaitOrders(t, "+08:00", query)
	s.change(t)
	s.awaitOrders(t, "+08:00", query)
	verifyAll(t, sh, "files-east files-west files-bucket")
}

// The test does what the console's page does with a plan.
func TestAPipelineFromTheConsolesPlan(t *testing.T) {
	db, dev := testenv.StartMySQL(t), startDev(t)
	db.Exec(t, "ALTER USER cdc IDENTIFIED BY '"+password+"'", "CREATE DATABASE shop", "CREATE TABLE shop.orders (id INT PRIMARY KEY)", "INSERT INTO shop.orders VALUES (1)")
	var plan consoleapi.SetupPlan
	request := consoleapi.SetupRequest{Name: "shop", Servers: []consoleapi.SetupServer{{Address: db.Addr(), User: "cdc", Password: password}}}
	check(t, dev.Call(t.Context(), http.MethodPost, consoleapi.SetupPlanPath, request, &plan))
	if len(plan.Connectors) != 2 || len(plan.Secrets) != 1 || strings.Contains(fmt.Sprint(plan)+dev.LogTail(), "w0rd") {
		t.Fatalf("the plan is %+v", plan)
	}
	for _, connector := range plan.Connectors {
		config := setup.Config(connector)
		for key, value := range config {
			if value == plan.Secrets[0].Placeholder {
				config[key] = password
			}
		}
		check(t, dev.Call(t.Context(), http.MethodPost, consoleapi.SavePath, consoleapi.Edit{Name: connector.Name, Config: config}, nil))
	}
	sh := newShell(t, "MILLRACE_URL="+dev.URL)
	testenv.Eventually(t, func() error {
		_, err := sh.try(t, "millrace verify shop-mysql shop-mirror", "orders: 1 row")
		return err
	})
}
