//go:build servers && long

package detect

import (
	"fmt"
	"testing"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/charset"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestADefaultThatTheServerRecodesIsAGap(t *testing.T) {
	conn := testenv.StartMySQL(t).Conn(t)
	execute(t, conn, "SET sql_mode = ''; SET sql_log_bin = 0; CREATE DATABASE shop; USE shop")
	const create = "CREATE TABLE t (id INT PRIMARY KEY)"
	var recoded, trusted int
	for _, session := range [][2]string{{"utf8mb4", "utf8mb4"}, {"utf8mb3", "utf8mb3"}, {"latin1", "latin1"}, {"gbk", "gbk"}, {"utf8mb4", "latin1"}, {"binary", "binary"}} {
		client, _ := charset.ByName(session[0])
		execute(t, conn, fmt.Sprintf("SET character_set_client = %s, character_set_connection = %s", session[0], session[1]))
		for _, prefix := range []string{"", "N", "_latin1", "_utf8mb4", "_gbk", "_ucs2", "_binary"} {
			execute(t, conn, "DROP TABLE IF EXISTS t; "+create+"; INSERT INTO t VALUES (1)")
			for n, c := range everyColumn() {
				text, encode := c.text, func(sql string) string { return sql }
				if session[0] != "binary" {
					text, encode = client.Fit(text), func(sql string) string { return string(client.Encode(sql)) }
				}
				alter := fmt.Sprintf("ALTER TABLE t ADD c%d %s DEFAULT %s'%s'", n, c.sqlType, prefix, text)
				if _, err := conn.Execute(encode(alter)); err != nil {
					continue // The column's charset lacks a character.
				}
				stored := fmt.Sprintf("CONVERT(c%d USING utf8mb4)", n)
				result, err := conn.Execute("SELECT HEX(" + stored + ") FROM t")
				if err != nil {
					t.Fatal(err)
				}
				catalog := tabledef.New("utf8mb4", 0)
				run(t, catalog, create)
				changes, err := ddl.Apply(catalog, alter, ddl.Context{Database: "shop", Version: 80402, LiteralCharsets: session})
				if err != nil {
					t.Fatal(err)
				}
				got, _ := result.GetString(0, 0)
				switch isGap := len(newRules(t, nil).OfStatement(changes, catalog)) > 0; {
				case got != fmt.Sprintf("%X", text) && !isGap:
					t.Errorf("%v: %s counts as no gap, but stores %s", session, alter, got)
				case got != fmt.Sprintf("%X", text):
					recoded++
				case !isGap:
					trusted++
				}
			}
		}
	}
	if recoded < 100 || trusted < 100 {
		t.Errorf("only %d defaults were recoded, and %d others were no gap", recoded, trusted)
	}
}

type columnWithDefault struct{ sqlType, text string }

func everyColumn() (columns []columnWithDefault) {
	for _, sqlType := range []string{"VARCHAR(20)", "CHAR(20) CHARSET latin1", "VARCHAR(20) CHARSET gbk", "VARCHAR(20) CHARSET utf8mb3", "VARBINARY(20)"} {
		for _, text := range []string{"ab", "é", "中文", "😀"} {
			columns = append(columns, columnWithDefault{sqlType, text})
		}
	}
	return columns
}
