package catalog

import (
	"slices"
	"testing"
	"time"

	hms "github.com/beltran/gohive/hive_metastore"
)

func TestOnlyTheLocksOfDeadIcebergWritersAreRemoved(t *testing.T) {
	const now = 1_000_000_000
	var locks []*hms.ShowLocksResponseElement
	for id, lock := range []struct {
		agent   string
		silence time.Duration
	}{
		0: {"Millrace-own", 0}, 1: {"Millrace-own", time.Second},
		2: {"Millrace-other", 50 * time.Second}, 3: {"Millrace-other", 70 * time.Second},
		4: {"Iceberg-java", 4 * time.Minute}, 5: {"Iceberg-java", 6 * time.Minute},
		6: {"a_query_of_hive", time.Hour},
	} {
		locks = append(locks, &hms.ShowLocksResponseElement{Lockid: int64(id), AgentInfo: &lock.agent, Lastheartbeat: now - lock.silence.Milliseconds()})
	}
	if got := deadLocks(locks, 0, "Millrace-own"); !slices.Equal(got, []int64{1, 3, 5}) {
		t.Errorf("the dead locks are %v", got)
	}
	if got := deadLocks(locks[2:], 0, "Millrace-own"); got != nil {
		t.Errorf("with no clock to go by, the dead locks are %v", got)
	}
}
