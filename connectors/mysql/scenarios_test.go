//go:build servers

package mysql_test

import (
	"flag"
	"slices"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

var (
	patience = flag.Duration("patience", testenv.Timeout, "how long one wait may take")
	seed     = flag.Uint64("seed", 1, "seed of the random writes")
	restarts = flag.Int("restarts", 8, "from how many offsets to read a random binlog again")
)

func TestMain(m *testing.M) { testenv.Main(m) }

// scenario is a subtest that runs on each kind of server for which needs returns true.
type scenario struct {
	name  string
	run   func(*harness)
	needs func(server) bool
}

func anyServer(server) bool   { return true }
func hasGTIDs(s server) bool  { return s.gtids }
func isMySQL8(s server) bool  { return s.release >= 80 }
func isMariaDB(s server) bool { return s.mariaDB }

func runScenarios(t *testing.T, db server, groups ...[]scenario) {
	for _, s := range slices.Concat(groups...) {
		if s.needs(db) {
			t.Run(s.name, func(t *testing.T) { s.run(newHarness(t, db)) })
		}
	}
}

// usualScenarios leaves rangeScenarios, which take as long as half of these, to TestMatrix.
func usualScenarios() []scenario {
	return slices.Concat(captureScenarios, valueScenarios, tableScenarios, snapshotScenarios, offsetScenarios, xaScenarios, faultScenarios, accessScenarios,
		chunkScenarios, signalScenarios, repairScenarios, orderScenarios, definitionScenarios, rollbackScenarios, mariaDBScenarios,
		sessionScenarios, largeScenarios, mendScenarios)
}

func TestWithGTIDs(t *testing.T) {
	t.Parallel()
	runScenarios(t, startServer(t), usualScenarios())
}

func TestWithoutGTIDs(t *testing.T) {
	t.Parallel()
	runScenarios(t, startServer(t, testenv.GTIDs(false)), offsetScenarios, chunkScenarios) // TestMatrix runs the rest.
}
