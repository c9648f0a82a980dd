//go:build servers && long

package operate

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

var screenshots = flag.String("screenshots", "", "a folder for pictures of the status page")

const (
	sinkCard = `[data-connector="warehouse"] `
	// markup would set a variable if a name or a trace were taken for HTML.
	markup = `<img src=x onerror=hit=1>`
)

type page struct {
	*testenv.Browser
	*deployment
}

func (p page) picture(t *testing.T, name string) {
	t.Helper()
	if *screenshots != "" {
		check(t, os.WriteFile(filepath.Join(*screenshots, name+".png"), p.Screenshot(t), 0o644))
	}
}

func (p page) expect(t *testing.T, expression string, want any) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if got := p.Evaluate(t, expression); got != want {
			return fmt.Errorf("%s is %v, want %v", expression, got, want)
		}
		return nil
	})
}

func TestStatusPage(t *testing.T) {
	p := page{testenv.StartBrowser(t, 1280, 800), startDeployment(t)}
	p.Open(t, "http://admin:a@"+p.workers[1].ID+"/millrace")
	t.Run("shows the pipeline", p.showsPipeline)
	t.Run("pauses, resumes and restarts", p.controls)
	t.Run("shows a snapshot's progress", p.showsSnapshot)
	t.Run("creates and edits", p.edits)
	t.Run("another site changes nothing", p.resistsOtherSites)
	t.Run("a reader only reads", p.obeysRoles)
	t.Run("says when its worker is gone", func(t *testing.T) {
		p.workers[0].Kill(t)
		p.AwaitText(t, "#outage", "does not answer")
	})
}

func (p page) showsPipeline(t *testing.T) {
	p.AwaitText(t, ".pipeline", "mysql://"+p.db.Addr(), "mysql.shop.orders", "mysql.shop.users", "s3://warehouse/ods")
	p.AwaitText(t, "#workers", p.workers[0].ID, p.workers[1].ID, "leader", "warehouse-0", "MiB")
	// One task runs on each worker, so two rates show that the figures of both arrive.
	p.expect(t, `[...document.querySelectorAll("figure:first-child b")].filter((b) => parseFloat(b.textContent) > 0).length`, 2.0)
	if *screenshots != "" {
		time.Sleep(time.Minute) // for the plots
	}
	p.setTableAside(t)
	p.AwaitText(t, ".pipeline", "shop.orders_2 is set aside", "binlog_format")
	p.AwaitText(t, "#summary", "in trouble: 1")
	p.picture(t, "status-page")
	p.Type(t, "#filter", "nothing")
	p.AwaitText(t, "#pipelines", "Nothing matches")
	p.Type(t, "#filter", "e")
}

func (p page) controls(t *testing.T) {
	p.Click(t, sinkCard+`[data-action="pause"]`)
	p.workers[0].AwaitTasks(t, "warehouse", "PAUSED")
	p.AwaitText(t, sinkCard+".state", "PAUSED")
	p.Click(t, sinkCard+`[data-action="resume"]`)
	p.workers[0].AwaitTasks(t, "warehouse", "RUNNING")
}

func (p page) showsSnapshot(t *testing.T) {
	const rows, perSecond = 900, 60
	p.db.Exec(t, "CREATE DATABASE archive", "USE archive", "CREATE TABLE first (id INT PRIMARY KEY)", "CREATE TABLE second LIKE first",
		fmt.Sprintf("INSERT INTO first WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d) SELECT i FROM n", rows),
		"INSERT INTO second SELECT * FROM first", "ANALYZE TABLE first, second")
	source := p.load(t, "mysql-source.json")
	maps.Copy(source.Config, map[string]any{
		"database.include.list": "archive", "database.server.id": 5402, "topic.prefix": "old", "schema.history.internal.kafka.topic": "history.old",
		"millrace.snapshot.resumable": true, "millrace.snapshot.max.rows.per.second": perSecond, "incremental.snapshot.chunk.size": perSecond,
	})
	p.workers[0].CreateConnector(t, "archive", source.Config)

	for _, table := range []string{"archive.first", "archive.second"} {
		testenv.Eventually(t, func() error {
			bar := p.Evaluate(t, `[...document.querySelectorAll('[data-connector="archive"] .snapshot label')]
				.map((l) => l.textContent + "; " + l.control.value).join()`)
			var read, percent, secondsLeft, filled float64
			if _, err := fmt.Sscanf(fmt.Sprint(bar), table+": %g rows, %g%%, %g s left; %g", &read, &percent, &secondsLeft, &filled); err != nil {
				return fmt.Errorf("the page shows %q: %w", bar, err)
			}
			share, wantLeft := read/rows, (rows-read)/perSecond
			if share < 0.25 || math.Abs(percent-100*share) > 2 || math.Abs(filled-share) > 0.02 || secondsLeft < wantLeft/2 || secondsLeft > 2*wantLeft {
				return fmt.Errorf("the page shows %q for %d rows at %d a second", bar, rows, perSecond)
			}
			return nil
		})
		p.picture(t, "snapshot-"+table)
	}
	p.expect(t, `document.querySelector(".snapshot")`, nil)
	p.workers[0].Call(t, http.MethodDelete, "/connectors/archive", nil, nil)
	p.expect(t, `document.querySelector('[data-connector="archive"]')`, nil)
}

func (p page) edits(t *testing.T) {
	sink := p.load(t, "s3-sink.json")
	sink.Name, sink.Config["s3.bucket.name"], sink.Config["flush.size"], sink.Config["topics.dir"] = markup, "absent", "many", markup
	enter := func() {
		text, err := json.MarshalIndent(sink, "", "  ")
		check(t, err)
		p.Evaluate(t, fmt.Sprintf(`document.getElementById("editor-text").value = %q`, text))
		p.Evaluate(t, `document.getElementById("editor-text").dispatchEvent(new Event("input"))`)
	}
	p.Click(t, "#create")
	p.AwaitText(t, "#editor-validation", "name: a value is required")
	p.Type(t, "#editor-text", `{"name":`)
	p.AwaitText(t, "#editor-validation", "JSON")
	enter()
	p.AwaitText(t, "#editor-validation", `flush.size: invalid value "many"`)
	p.expect(t, `document.getElementById("editor-save").disabled`, true)
	p.picture(t, "editor")
	sink.Config["flush.size"] = 100
	enter()
	p.Click(t, "#editor-save")

	card := fmt.Sprintf(`[data-connector=%q] `, markup)
	p.AwaitText(t, card, markup, "FAILED", "s3://absent/"+markup, "s3.bucket.name")
	p.picture(t, "failed")
	p.store.CreateBucket(t, "absent")
	p.Click(t, card+`[data-action="restart"]`)
	p.AwaitText(t, card+".state", "RUNNING")

	p.Click(t, card+`[data-action="edit"]`)
	p.AwaitText(t, "#editor", "Edit "+markup, "is valid")
	sink.Config["topics.dir"] = "edited"
	enter()
	p.Click(t, "#editor-save")
	p.AwaitText(t, card, "s3://absent/edited")
	p.expect(t, `"hit" in window || document.images.length > 0`, false)
	if complaints := p.Complaints(t); len(complaints) > 0 {
		t.Error(complaints)
	}
}

// The browser still holds the admin's login, and sends it along.
func (p page) resistsOtherSites(t *testing.T) {
	worker := "http://" + p.workers[1].ID
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><iframe src="%s/millrace/"></iframe>`+
			`<form method="post" action="%[1]s/connectors/warehouse/restart?includeTasks=true"><button>Go</button></form>`, worker)
	}))
	defer other.Close()
	p.Open(t, other.URL)
	if complaints := fmt.Sprint(p.Complaints(t)); !strings.Contains(complaints, "frame-ancestors") {
		t.Errorf("the page was framed: %s", complaints)
	}
	p.Click(t, "button")
	p.AwaitText(t, "body", "another origin")
}

func (p page) obeysRoles(t *testing.T) {
	p.Open(t, "http://viewer:v@"+p.workers[0].ID+"/millrace/")
	p.AwaitText(t, "#summary", "read-only")
	p.AwaitText(t, "#workers", "warehouse-0")
	p.expect(t, `[...document.querySelectorAll("button")].some((b) => b.checkVisibility())`, false)
	p.expect(t, `fetch(location.origin + "/connectors/warehouse/pause", {method: "PUT"}).then((r) => r.status)`, 403.0)
}
