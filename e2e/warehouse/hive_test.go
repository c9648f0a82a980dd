//go:build servers && hive

package warehouse_test

import (
	"context"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestHive(t *testing.T) {
	everyType := landEveryType(t)
	for _, version := range []string{servers.Hive3, servers.Hive4} {
		hive := hiveEngine(version)
		t.Run(version+"/forms", hive.checkForms)
		t.Run(version+"/types", func(t *testing.T) { hive.checkTypes(t, everyType) })
		t.Run(version+"/values", hive.checkValues)
		t.Run(version+"/tables", func(t *testing.T) {
			db := startShop(t)
			hive.checkTables(t, startPipeline(t, map[string]*testenv.MySQLServer{"east": db, "west": db}, nil, nil), nil)
		})
	}
}

func hiveEngine(version string) engine {
	command := func(ctx context.Context) ([]string, error) { return servers.HiveCommand(ctx, version) }
	return engine{"hive", "hive", command, []string{"-f", "script.sql"}, "SET hivevar:%s=%s;\n", "`", "SET hive.local.time.zone=Australia/Adelaide;\n"}
}
