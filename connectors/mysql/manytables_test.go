//go:build servers && long

package mysql_test

import (
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestResumableSnapshotOfManyTables(t *testing.T) {
	defer func(usual time.Duration) { *patience = usual }(*patience)
	*patience = 10 * time.Minute
	r := newRig(t, startServer(t, testenv.MySQLVersion(servers.MariaDB), testenv.MySQLFlags("--sync-frm=0")))
	_, want := r.createMany(12_000)
	r.resumable("10")
	r.start()
	r.expect(want...)
	r.backTo(11_000)
	r.start()
	r.expect(want[11_000:]...)
	r.expectSmallOffsets(0)
}
