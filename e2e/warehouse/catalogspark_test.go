//go:build servers && spark

package warehouse_test

import (
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestSparkCatalog(t *testing.T) {
	server := testenv.StartMetastore(t, servers.Hive3, testenv.MinIO(t))
	checkMetastore(t, server, server.Spark)
}
