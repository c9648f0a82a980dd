//go:build servers && iceberg

package iceberg_test

import (
	"errors"
	"net/http"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// The sink and the readers get nothing but the catalog's URL.
func TestDevHoldsAMirrorThatEveryReaderReads(t *testing.T) {
	db := testenv.StartMySQL(t)
	createCounters(t, db, "shop")
	dev, err := servers.StartDev(t.Context(), testenv.Binary(t), "warehouse")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(dev.LogTail())
		}
		_ = dev.Close()
	})
	catalog := testenv.IcebergCatalog{"type": "rest", "uri": dev.CatalogURL()}
	for name, config := range connectors(db, dev.KafkaAddr, "shop", catalog.SinkSettings()) {
		if err := dev.Call(t.Context(), http.MethodPut, "/connectors/"+name+"/config", config, nil); err != nil {
			t.Fatal(err)
		}
	}
	pyIceberg := catalog.StartReader(t, servers.PyIcebergReader)
	awaitCounters(t, db, pyIceberg, "shop")

	if err := errors.Join(dev.Terminate(), dev.Restart(t.Context())); err != nil {
		t.Fatal(err)
	}
	db.Exec(t, "UPDATE shop.counters SET n = 1 WHERE id < 9", "DELETE FROM shop.counters WHERE id > 190")
	for _, reader := range []testenv.IcebergReader{pyIceberg, catalog.StartReader(t, servers.DuckDBReader), catalog.StartReader(t, servers.SparkReader)} {
		awaitCounters(t, db, reader, "shop")
	}
}
