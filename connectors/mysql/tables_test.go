//go:build servers

package mysql_test

var tableScenarios = []scenario{
	{"uniform values", uniformValues, anyServer},
	{"cut-over with only captured DDL stored", cutOverOfAnUnstoredTable, anyServer},
}

func uniformValues(h *harness) {
	h.Props["millrace.uniform.values"] = "true"
	const columns, values = "(id INT PRIMARY KEY, ok BOOL, doc JSON, at TIMESTAMP(3) NULL)", `(1, 2, '{"a": 1}', FROM_UNIXTIME(1.5))`
	h.Exec("CREATE TABLE scanned "+columns, "INSERT INTO scanned VALUES "+values)
	h.Start()
	h.Exec("CREATE TABLE logged "+columns, "INSERT INTO logged VALUES "+values)
	const row = ` id=1 ok=2 doc={"a": 1} at=1970-01-01T00:00:01.500Z`
	h.Expect("r scanned"+row, "c logged"+row)
}

func cutOverOfAnUnstoredTable(h *harness) {
	h.Props["table.include.list"] = `shop\.items`
	h.Props["schema.history.internal.store.only.captured.tables.ddl"] = "true"
	h.Start()
	h.Exec("CREATE TABLE _items_gho LIKE items", "ALTER TABLE _items_gho MODIFY name TEXT FIRST",
		"RENAME TABLE items TO _items_del, _items_gho TO items", "INSERT INTO items VALUES ('pen', 1)")
	h.Expect("c items name=pen id=1")
	h.Stop()
	h.Exec("INSERT INTO items VALUES ('ink', 2)")
	h.Start()
	h.Expect("c items name=ink id=2")
}
