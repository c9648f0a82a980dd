//go:build long

package iceberg_test

import (
	"flag"
	"math/rand/v2"
	"testing"

	"github.com/millrace-cdc/millrace/internal/iceberg/icebergtest"
)

var seeds = flag.Int("seeds", 2, "how many seeds the simulation runs")

func TestEveryFaultAtEveryRequest(t *testing.T) {
	simulate(t, *seeds, func(*rand.Rand, icebergtest.Request) bool { return true })
}

func TestMetadataStaysBoundedOverAThousandCommits(t *testing.T) {
	newFixture(t, nil).wantBoundedMetadata(1000, 120)
}
