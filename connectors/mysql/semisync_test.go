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
			for kind, choose := range map[string]func(*rig){"resumable": func(r *rig) { r.resumable("10") }, "unlocked": (*rig).unlocked} {
				t.Run(kind, func(t *testing.T) {
					r := newRig(t, db)
					choose(r)
					startDuringCommit(r, "rpl_semi_sync_master_wait_point", "AFTER_SYNC", "rpl_semi_sync_master_timeout", "4000", "rpl_semi_sync_master_enabled", "1")
				})
			}
		})
	}
}
