//go:build servers

package warehouse_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// One server stands for both here, which gives the two sources the very same keys.
func TestGuideAndDuckDB(t *testing.T) {
	db := startShop(t)
	s := startPipeline(t, map[string]*testenv.MySQLServer{"east": db, "west": db}, nil, nil)
	duckDB.checkTables(t, s, nil)
	s.followGuide(t, false)
}

// followGuide runs the guides' commands in turn, with the pipeline's own variables, second source and copy of the bucket.
func (s *pipeline) followGuide(t *testing.T, withSpark bool) {
	duckDB.install(t, s)
	adapt := strings.NewReplacer(
		"hive east warehouse", `hive east west warehouse --location "$FILES"`,
		"verify east warehouse", "verify east west warehouse",
		"dt=2026-03-01", "dt="+s.snapshotted.UTC().Format(time.DateOnly), "hour=08", "hour="+s.snapshotted.UTC().Format("15"),
		"--to 90m", "--to 90m --yes",
	)
	ran := 0
	for _, block := range guideBlocks(t, "sh", "query.md", "verify.md", "replay.md") {
		block = adapt.Replace(block)
		if strings.HasPrefix(block, "export ") || strings.Contains(block, "curl ") || strings.HasPrefix(block, "spark-sql") && !withSpark {
			continue
		}
		var texts []string
		switch {
		case strings.Contains(block, "count(*)"):
			texts = []string{strconv.Itoa(len(s.orders(t, lateColumns))) + "\n"}
		case strings.Contains(block, "verify"):
			texts = []string{"0 missing, 0 stale, 0 undeleted"}
		case strings.Contains(block, "--dry-run"):
			texts = []string{"will go on from binlog.", "Nothing was changed"}
		case strings.Contains(block, "--yes"):
			texts = []string{" to 0\n", "resumed"}
		}
		s.run(t, "", "bash", "-e", "-o", "pipefail", "-c", block).expect(t, 0, texts...)
		ran++
	}
	if ran < 8 {
		t.Errorf("only %d blocks were found", ran)
	}
	report := s.millrace(t, "verify", "east", "west", "warehouse").expect(t, 1, "shop_keyless: not compared, since it has no key")
	if strings.Contains(report.stdout, "altered") {
		t.Errorf("the guide's pipeline alters values: %s", report)
	}
}
