//go:build servers && long

package operate

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestAlertsFireAndTheDashboardsQueriesParse(t *testing.T) {
	promtool, err := servers.PrometheusProgram(t.Context(), "promtool")
	check(t, err)
	run(t, nil, promtool, "test", "rules", "testdata/alerts_test.yaml")

	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	check(t, json.Unmarshal([]byte(read(t, examples+"grafana.json")), &dashboard))
	rules := "groups:\n- name: dashboard\n  rules:\n"
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			rules += fmt.Sprintf("  - {record: r%d, expr: %q}\n", len(rules), strings.ReplaceAll(target.Expr, "$__rate_interval", "1m"))
		}
	}
	path := filepath.Join(t.TempDir(), "rules.yaml")
	write(t, path, rules)
	if out := run(t, nil, promtool, "check", "rules", path); strings.Contains(out, " 0 rules") {
		t.Error(out)
	}
}

func TestEverySeriesThatTheExamplesAndTheManualNameExists(t *testing.T) {
	d := startDeployment(t)
	d.setTableAside(t)
	d.db.Exec(t, "CREATE TABLE shop.scratch (id INT PRIMARY KEY)", "TRUNCATE shop.scratch")
	named := regexp.MustCompile(`\b(millrace|kafka_connect|debezium_metrics|process)_\w+[a-z]\b`).FindAllString(
		read(t, examples+"alerts.yaml")+read(t, examples+"grafana.json")+read(t, "../../docs/reference/metrics.md"), -1)
	if len(named) < 30 {
		t.Fatalf("only %d names were found", len(named))
	}
	// These come with faults that other tests bring about.
	const rare = "millrace_sink_offsets_missed millrace_sink_table_suspect millrace_sink_stale_table_followed millrace_mysql_table_stale " +
		"millrace_s3_catalog_delayed millrace_s3_catalog_table_failed kafka_connect_task_error_deadletterqueue_produce_requests"
	// This pipeline has no Iceberg sink, so its code must declare the names.
	iceberg := run(t, nil, "grep", "-rho", "--include=*.go", "--exclude=*_test.go", `"millrace_iceberg_[a-z_]*"`, "../../connectors/iceberg")
	named = slices.DeleteFunc(named, func(name string) bool { return strings.Contains(iceberg, strconv.Quote(name)) })
	testenv.Eventually(t, func() error {
		var served string
		for _, w := range d.workers {
			served += string(w.Do(t, http.MethodGet, "/metrics", nil).Body)
		}
		for _, name := range named {
			if !strings.Contains(served, "# TYPE "+name+" ") && !strings.Contains(rare, name) {
				return fmt.Errorf("no worker has %s", name)
			}
		}
		return nil
	})
}
