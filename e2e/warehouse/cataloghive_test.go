//go:build servers && hive

package warehouse_test

import (
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestHiveCatalog(t *testing.T) {
	for _, version := range []string{servers.Hive3, servers.Hive4} {
		t.Run(version, func(t *testing.T) {
			server := testenv.StartMetastore(t, version, testenv.MinIO(t))
			checkMetastore(t, server, server.Hive)
		})
	}
}
