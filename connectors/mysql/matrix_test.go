//go:build servers && long

package mysql_test

import (
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestMatrix(t *testing.T) {
	for name, options := range map[string][]testenv.MySQLOption{
		"5.7":              {testenv.MySQLVersion("5.7")},
		"5.7 without GTID": {testenv.MySQLVersion("5.7"), testenv.GTIDs(false), testenv.MySQLFlags("--binlog-checksum=NONE")},
		"8.0":              {testenv.MySQLVersion("8.0")},
		"8.4 without GTID": {testenv.GTIDs(false), testenv.MySQLFlags("--binlog-row-metadata=FULL")},
		"9":                {testenv.MySQLVersion("9")},
		"MariaDB 11":       {testenv.MySQLVersion(servers.MariaDB11)},
		"MariaDB":          {testenv.MySQLVersion(servers.MariaDB)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := startServer(t, options...)
			runScenarios(t, db, usualScenarios(), rangeScenarios)
			if db.gtids {
				t.Run("failover", func(t *testing.T) { failOver(t, options...) })
			}
		})
	}
}
