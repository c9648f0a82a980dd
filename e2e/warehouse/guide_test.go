//go:build servers

package warehouse_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// One server stands for both here, which gives the two sources the very same keys.
func TestGuideAndDuckDB(t *testing.T) {
	db := startShop(t)
	s := startPipeline(t, map[string]*testenv.MySQLServer{"east": db, "west": db}, nil, nil)
	duckDB.checkTables(t, s, nil)
	s.followGuide(t, false)
}

// followGuide runs the guide's commands in turn, with the pipeline's own variables.
func (s *pipeline) followGuide(t *testing.T, withSpark bool) {
	duckDB.install(t, s)
	ran := 0
	for _, block := range guideBlocks(t, "sh") {
		if strings.HasPrefix(block, "export ") || strings.HasPrefix(block, "curl ") || strings.HasPrefix(block, "spark-sql") && !withSpark {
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
