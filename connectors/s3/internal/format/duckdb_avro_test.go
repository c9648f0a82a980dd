//go:build servers && long

package format

import (
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/testkit/servers"
)

func TestDuckDBReadsAvro(t *testing.T) {
	load, err := servers.DuckDBAvro(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for seed, codec := range []string{"null", "deflate", "snappy"} {
		checkRandomRows(t, uint64(seed), connect.Props{"format.class": "AvroFormat", "avro.codec": codec}, load+selectJSON+"read_avro(FILE)")
	}
}
