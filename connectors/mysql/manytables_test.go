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
	h := newHarness(t, startServer(t, testenv.MySQLVersion(servers.MariaDB), testenv.MySQLFlags("--sync-frm=0")))
	_, want := h.createMany(12_000)
	h.resumable("10")
	h.Start()
	h.Expect(want...)
	h.rewindTo(11_000)
	h.Start()
	h.Expect(want[11_000:]...)
	h.expectSmallOffsets(0)
}
