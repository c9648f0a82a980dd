//go:build servers

package mysql_test

import (
	"fmt"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connect/connecttest"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/mysqltest"
)

var repairScenarios = []scenario{
	{"repair", repairUnloggedChanges, anyServer},
	{"repair by keys of any type", repairAnyKey, anyServer},
	{"repair by lists of one column", repairByLists, anyServer},
	{"repairs that are refused", refusedRepairs, anyServer},
}

// repairUnloggedChanges repairs twice at one place in the binlog.
func repairUnloggedChanges(h *harness) {
	h.insertEach("items", 1000, "$n, 'first'")
	m := h.mirror()
	h.Props["incremental.snapshot.chunk.size"] = "950" // This makes two windows, of which the first has two queries.
	h.StartServing()
	keys := make([]string, 1000)
	for id := range keys {
		keys[id] = fmt.Sprintf(`{"id":%d}`, id)
	}
	h.Exec("SET sql_log_bin = 0", "DELETE FROM items WHERE id = 1", "UPDATE items SET name = 'second' WHERE id = 2")
	h.Call("POST", "repair", `{"table":"shop.items","keys":[`+strings.Join(keys, ",")+`]}`, 200, `{"deletes":1,"rows":999}`)
	h.expectMirrored(m)
	h.Exec("INSERT INTO items VALUES (1, 'third')", "DELETE FROM items WHERE id = 2")
	h.Call("POST", "repair", `{"table":"shop.items","keys":[{"ID":"1"},{"id":2},{"id":2}]}`, 200, `{"deletes":1,"rows":1}`)
	h.expectMirrored(m)
}

// repairAnyKey wants a repair's delete to have the key that the row had.
func repairAnyKey(h *harness) {
	h.Exec("CREATE TABLE mixed (a VARCHAR(9) CHARSET latin1, b DECIMAL(6, 2), c DATETIME(3), d TIMESTAMP NOT NULL DEFAULT '2000-01-01', e DATE, f TIME, "+
		"g BINARY(3), h ENUM('x', 'y'), i BIT(9), j YEAR, k BIGINT UNSIGNED, p FLOAT, q DOUBLE, PRIMARY KEY (a, b, c, d, e, f, g, h, i, j, k, p, q), "+
		"l POINT NOT NULL, m DECIMAL(4, 1) NOT NULL, n DATE NOT NULL, o JSON NOT NULL)",
		"INSERT INTO mixed VALUES (\"é'\", 1.5, '2020-01-02 03:04:05.6', '2020-01-02', '2020-01-02', '-1:02:03', X'ff80', 'y', 257, 2020, "+
			"18446744073709551615, 1.2345678, 0.1, POINT(1, 2), 1, '2020-01-01', '{}')")
	h.Deliver = func(record *connect.Record) (string, error) {
		if record.Value.IsNull() {
			return "", nil
		}
		return record.Value.Struct().Get("op").Text() + mysqltest.DescribeFields(record.Key), connecttest.CheckValue(record.ValueSchema, record.Value)
	}
	h.StartServing()
	key := h.AllLines()[0][1:]
	const request = `{"table":"shop.mixed","keys":[{"a":"é'","b":1.5,"c":"2020-01-02 03:04:05.6","d":"2020-01-02 00:00:00","e":"2020-01-02",` +
		`"f":"-01:02:03","g":{"hex":"FF80"},"h":"y","i":257,"j":2020,"k":18446744073709551615,"p":1.2345678,"q":0.1}]}`
	h.Call("POST", "repair", request, 200)
	h.Exec("SET sql_log_bin = 0", "UPDATE mixed SET a = UPPER(a)")
	h.Call("POST", "repair", request, 200)
	h.Exec("DELETE FROM mixed")
	h.Call("POST", "repair", request, 200)
	h.Compare(h.Take(), []string{"r" + key, "d" + key, "r" + strings.Replace(key, "é", "É", 1), "d" + key})
}

// repairByLists wants a list of keys to find each row, since a row that it missed would get a delete.
func repairByLists(h *harness) {
	keysByType := map[string][2]string{
		"BIGINT UNSIGNED": {"1", "18446744073709551615"}, "TINYINT": {"-128", "0"}, "INT(5) ZEROFILL": {"0", "7"}, "BIT(9)": {"0", "257"},
		"YEAR": {"1999", "2020"}, "DECIMAL(30, 2)": {"-1.5", "1234567890123456789012345678.91"}, "DATE": {`"2020-01-02"`, `"1000-01-01"`},
		"TIME(3)": {`"-01:02:03.5"`, `"100:00:00"`}, "DATETIME(6)": {`"2020-01-02 03:04:05.000006"`, `"2020-01-02 03:04:05"`},
		"TIMESTAMP": {`"2020-01-02 03:04:05"`, `"2021-01-01 00:00:00"`}, "VARCHAR(9) CHARSET latin1": {`"é"`, `"z"`},
		"VARCHAR(9)": {`"é😀"`, `""`}, "CHAR(3)": {`"a"`, `"1"`}, "VARBINARY(3)": {`"a"`, `"é"`},
		"BINARY(3)": {`"a"`, `"abc"`}, "ENUM('2', '1')": {`"1"`, `"2"`},
		"FLOAT": {"0.1", "1.2345678e30"}, "FLOAT(7, 2)": {"0.1", "-12345.67"}, "DOUBLE": {"0.1", "-1.2345678901234567e-300"}, "DOUBLE(9, 2)": {"0.1", "7654321.07"},
	}
	h.Exec("SET time_zone = '+00:00'")
	var requests []string
	for definition, keys := range keysByType {
		table := fmt.Sprint("t", len(requests))
		h.Exec("CREATE TABLE "+table+" (k "+definition+" PRIMARY KEY)", "INSERT INTO "+table+" VALUES ("+keys[0]+"), ("+keys[1]+")")
		requests = append(requests, `{"table":"shop.`+table+`","keys":[{"k":`+keys[0]+`},{"k":`+keys[1]+`}]}`)
	}
	h.StartServing()
	for _, request := range requests {
		h.Call("POST", "repair", request, 200, `{"deletes":0,"rows":2}`)
	}
}

func refusedRepairs(h *harness) {
	h.Exec("CREATE TABLE keyless (a INT)", "CREATE TABLE floats (a FLOAT PRIMARY KEY)", "CREATE TABLE days (a DATE PRIMARY KEY)",
		"CREATE TABLE uuids (a BINARY(16) PRIMARY KEY)")
	h.StartServing()
	for body, cause := range map[string]string{
		`"shop.items","keys":[` + strings.Repeat(`{"id":1},`, 50_000) + `{"id":1}]`: "from 1 to 50000",
		`"mysql.user","keys":[{"id":1}]`:                                            "not captured",
		`"shop.items","keys":[{"name":1}]`:                                          "not one of its key's columns",
		`"shop.items","keys":[{}]`:                                                  "needs the columns",
		`"shop.items","keys":[{"id":null}]`:                                         "neither a number nor a string",
		`"shop.items","keys":[{"id":"1 OR 1"}]`:                                     "no whole number",
		`"shop.items","keys":[{"id":4294967296}]`:                                   "no whole number",
		`"shop.uuids","keys":[{"a":{"hex":"0'"}}]`:                                  "hex digits",
		`"shop.keyless","keys":[{"a":1}]`:                                           "have no key",
		`"shop.floats","keys":[{"a":"NaN"}]`:                                        "no number",
		`"shop.days","keys":[{"a":"today"}]`:                                        "shop.days",
	} {
		h.Call("POST", "repair", `{"table":`+body+`}`, 400, cause)
	}
	h.Exec("INSERT INTO items VALUES (1, 'pen')")
	h.Expect("c items id=1 name=pen")
}
