//go:build servers && hive

package warehouse_test

import (
	"context"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestHive(t *testing.T) {
	for _, version := range []string{servers.Hive3, servers.Hive4} {
		command := func(ctx context.Context) ([]string, error) { return servers.HiveCommand(ctx, version) }
		hive := engine{"hive", "hive", command, []string{"-f", "script.sql"}, "SET hivevar:%s=%s;\n", "`", "SET hive.local.time.zone=Australia/Adelaide;\n"}
		t.Run(version+"/forms", hive.checkForms)
		t.Run(version+"/types", func(t *testing.T) { hive.checkTypes(t, landEveryType(t)) })
		t.Run(version+"/values", hive.checkValues)
		t.Run(version+"/tables", func(t *testing.T) {
			db := startShop(t)
			hive.checkTables(t, startPipeline(t, map[string]*testenv.MySQLServer{"east": db, "west": db}, nil, nil), nil)
		})
	}
}
