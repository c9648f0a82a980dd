package ddl_test

import (
	"testing"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
)

func TestTheServersOwnTextIsToldFromAClients(t *testing.T) {
	for sql, want := range map[string]bool{
		"CREATE TABLE `t` (\n  `名` int\n) START TRANSACTION":       true,
		"CREATE TABLE IF NOT EXISTS \"d\".\"t\" (\n  \"名\" int\n)": true,
		"CREATE TABLE `t` (\n  `\xc3\xfb` int\n)":                  false,
		"CREATE TABLE t (\n  é int\n)":                             false,
		"ALTER TABLE `t` ADD (\n  `é` int\n)":                      false,
	} {
		if ddl.SpelledOut([]byte(sql)) != want {
			t.Errorf("%q: want %v", sql, want)
		}
	}
}
