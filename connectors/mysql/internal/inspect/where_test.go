package inspect

import (
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

func TestALimitIsNeverReadAsSQL(t *testing.T) {
	columns := []*tabledef.Column{{Name: "id", Type: tabledef.BigInt}, {Name: "a`b", Type: tabledef.VarChar}, {Name: "day", Type: tabledef.Date}}
	for within, want := range map[connect.ColumnRange]string{
		{}:                                      "",
		{Column: "id", From: "-1", Before: "9"}: " WHERE `id` >= -1 AND (`id` < 9 OR `id` IS NULL)",
		{Column: "a`b", From: "007' OR"}:        " WHERE CAST(CONVERT(`a``b` USING utf8mb4) AS BINARY) >= X'30303727204f52'",
		{Column: "day", From: "'"}:              " WHERE `day` >= CAST(_utf8mb4 X'27' AS DATETIME(6))",
		{Column: "id", From: "1 OR 1"}:          "refused",
		{Column: "id", Before: "1\n"}:           "refused",
		{Column: "other", From: "1"}:            "refused",
	} {
		got, err := whereClause(within, columns)
		if err != nil {
			got = "refused"
		}
		if got != want {
			t.Errorf("%q gives %q", within, got)
		}
	}
}
