//go:build servers && deploy

package operate

import (
	"cmp"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestAnAlertFiresInPrometheus(t *testing.T) {
	d, dir := startDeployment(t), t.TempDir()
	config := strings.NewReplacer("worker-1:8083", d.workers[0].ID, "worker-2:8083", d.workers[1].ID).
		Replace(codeBlock(t, "../../docs/guides/monitoring.md", "scrape_configs"))
	rules := read(t, examples+"alerts.yaml")
	write(t, filepath.Join(dir, "prometheus.yaml"), "global: {scrape_interval: 1s, evaluation_interval: 1s}\n"+config)
	write(t, filepath.Join(dir, "alerts.yaml"), rules)
	write(t, filepath.Join(dir, "viewer-password"), "v")
	process, prometheus, err := servers.StartPrometheus(t.Context(), filepath.Join(dir, "prometheus.yaml"))
	check(t, err)
	t.Cleanup(func() { check(t, process.Close()) })

	testenv.Eventually(t, func() error {
		var answer struct{ Data struct{ Result []any } }
		check(t, prometheus.Call(t.Context(), http.MethodGet, "/api/v1/query?query=millrace_worker_gossip_peers", nil, &answer))
		return differ("the scraped workers", len(answer.Data.Result), 2)
	})
	// alerts returns the state and summary of each alert, once every rule has been evaluated.
	alerts := func() (lines string, err error) {
		var answer struct {
			Data struct {
				Groups []struct {
					Rules []struct {
						Name, Health, LastError string
						Alerts                  []struct {
							State       string
							Annotations struct{ Summary string }
						}
					}
				}
			}
		}
		check(t, prometheus.Call(t.Context(), http.MethodGet, "/api/v1/rules", nil, &answer))
		loaded := 0
		for _, group := range answer.Data.Groups {
			for _, rule := range group.Rules {
				if rule.Health != "ok" {
					return "", fmt.Errorf("the rule %s is %s: %s", rule.Name, rule.Health, rule.LastError)
				}
				loaded++
				for _, alert := range rule.Alerts {
					lines += fmt.Sprintf("%s %s: %s\n", alert.State, rule.Name, alert.Annotations.Summary)
				}
			}
		}
		return lines, differ("the loaded rules", loaded, strings.Count(rules, "- alert:"))
	}
	awaitAlert := func(want string) {
		t.Helper()
		testenv.Eventually(t, func() error {
			lines, err := alerts()
			if err == nil && !strings.Contains(lines, want) {
				err = fmt.Errorf("%q is not among the alerts:\n%s", want, lines)
			}
			return err
		})
	}
	testenv.Eventually(t, func() error {
		lines, err := alerts()
		return cmp.Or(err, differ("the alerts of a healthy pipeline", lines, ""))
	})
	d.setTableAside(t)
	awaitAlert("firing MillraceTableSetAside: shop no longer captures shop.orders_2.")
	d.workers[1].Kill(t)
	awaitAlert("pending MillraceWorkerNotScraped: The worker " + d.workers[1].ID)
}
