//go:build servers && long

package mysql_test

import (
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// TestCommitThatWaitsForAReplica starts a snapshot while a transaction is in the binlog, and no query sees it.
func TestCommitThatWaitsForAReplica(t *testing.T) {
	for name, option := range map[string]testenv.MySQLOption{
		"GTIDs": testenv.GTIDs(true), "no GTIDs": testenv.GTIDs(false), "MariaDB": testenv.MySQLVersion(servers.MariaDB),
	} {
		t.Run(name, func(t *testing.T) {
			db := startServer(t, option)
			if !db.mariaDB {
				db.Exec(t, "INSTALL PLUGIN rpl_semi_sync_master SONAME 'semisync_master.so'")
			}
			for kind, choose := range map[string]func(*harness){"resumable": func(h *harness) { h.resumable("10") }, "unlocked": (*harness).unlocked} {
				t.Run(kind, func(t *testing.T) {
					h := newHarness(t, db)
					choose(h)
					startDuringCommit(h, "rpl_semi_sync_master_wait_point", "AFTER_SYNC", "rpl_semi_sync_master_timeout", "4000", "rpl_semi_sync_master_enabled", "1")
				})
			}
		})
	}
}
