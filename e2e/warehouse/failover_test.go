//go:build servers && (long || spark)

package warehouse_test

import (
	"fmt"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// checkFailover is checkTables on two servers, of which one gives way to a replica whose positions are all lower.
func (e engine) checkFailover(t *testing.T) *pipeline {
	primary, replica := startShop(t), testenv.StartMySQL(t)
	primary.Exec(t, "FLUSH BINARY LOGS", "FLUSH BINARY LOGS")
	replica.Exec(t, fmt.Sprintf("CHANGE REPLICATION SOURCE TO SOURCE_HOST='%s', SOURCE_PORT=%d, SOURCE_USER='root', SOURCE_AUTO_POSITION=1",
		primary.Host, primary.Port), "START REPLICA")
	s := startPipeline(t, map[string]*testenv.MySQLServer{"east": primary, "west": startShop(t, testenv.GTIDs(false))}, nil, nil)
	e.checkTables(t, s, func() {
		executed := primary.Query(t, "SELECT @@GLOBAL.gtid_executed")[0][0]
		if timedOut := replica.Query(t, "SELECT WAIT_FOR_EXECUTED_GTID_SET('"+executed+"', 60)")[0][0]; timedOut != "0" {
			t.Fatal("the replica has not caught up")
		}
		time.Sleep(2 * time.Second) // Only positions can place a row that is this close to DDL.
		primary.Kill(t)
		replica.Exec(t, "STOP REPLICA", "RESET REPLICA ALL")
		s.dbs["east"] = replica
		s.worker.Call(t, http.MethodPatch, "/connectors/east/config", props{"database.port": strconv.Itoa(replica.Port), "database.password": servers.MySQLPassword}, nil)
	})
	return s
}
