//go:build servers && long

package console

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// useRemedy clicks a remedy's button. The first attempt does not reach the worker, and the second does.
func (p *page) useRemedy(selector string, question ...string) {
	p.t.Helper()
	p.click(selector)
	p.see("dialog", question...)
	p.proxy.broken.Store(true)
	p.click("dialog [name=confirm]")
	p.expectInSight("dialog .note", "502")
	p.proxy.broken.Store(false)
	p.confirm("Try again")
}

func restartsAFailedSink(p *page) {
	c := p.cluster
	c.kafka.Produce(p.t, &kgo.Record{Topic: "restarted", Value: []byte("landed")})
	folder := filepath.Join(p.t.TempDir(), "absent")
	settings := fileSink(p.t, "restarted")
	settings["file"] = filepath.Join(folder, "file")
	c.add(p.t, "restarted", settings)
	p.open("")
	p.see(row("restarted"), "Failed", "no such file")
	p.expectNo(row("restarted") + ".lag .value")
	p.click(row("restarted") + "a.name")
	p.see(`[aria-label="Recent errors"]`, "no such file")
	p.look("failed")
	check(p.t, os.Mkdir(folder, 0o700))
	p.useRemedy(".remedy[name=restart]", "Restart")
	p.see("#connector .badge", "Running")
	awaitFile(p.t, settings, "landed\n")
}

func resetsASource(p *page) {
	c := p.cluster
	settings := fileSource(p.t)
	c.add(p.t, "shortened", settings)
	p.open("connectors/shortened/offsets")
	p.see("main table", "position")
	check(p.t, os.WriteFile(fmt.Sprint(settings["file"]), []byte("new\n"), 0o600))
	p.open("")
	p.useRemedy(row("shortened")+".remedy[name=reset]", "Start over")
	p.see(row("shortened")+".badge", "Running")
	if last := c.kafka.AwaitRecords(p.t, fmt.Sprint(settings["topic"]), 2)[1]; !strings.Contains(string(last.Value), "new") {
		p.t.Errorf("after the reset, the source has sent %s", last.Value)
	}
}

func acknowledgesMissedRecords(p *page) {
	c := p.cluster
	line := func(text string) *kgo.Record { return &kgo.Record{Topic: "missed", Value: []byte(text)} }
	c.kafka.Produce(p.t, line("first"))
	settings := fileSink(p.t, "missed")
	c.add(p.t, "missed", settings)
	awaitFile(p.t, settings, "first\n")
	c.api.StopConnector(p.t, "missed")
	c.kafka.Produce(p.t, line("lost"), line("last"))
	var kept kadm.Offsets
	kept.AddOffset("missed", 0, 2, -1)
	_, err := c.kafka.Admin(p.t).DeleteRecords(p.t.Context(), kept)
	check(p.t, err)

	p.open("")
	p.click(row("missed") + "[name=resume]")
	p.browser.Point(p.t, "h1")
	awaitFile(p.t, settings, "first\nlast\n")
	p.useRemedy(row("missed")+".remedy[name=acknowledge]", "Acknowledge")
	p.see("h1", "Everything is running")
}

func bringsBackATable(p *page) {
	c := p.cluster
	c.east.Exec(p.t, "CREATE DATABASE crm", "CREATE TABLE crm.leads (id INT PRIMARY KEY, stage TEXT)", "INSERT INTO crm.leads VALUES (1, 'new')")
	c.add(p.t, "crm", c.source(p.t, c.east, "sales", "crm"))
	c.kafka.AwaitRecords(p.t, "sales.crm.leads", 1)
	c.east.Exec(p.t, "SET SESSION binlog_format = STATEMENT", "UPDATE crm.leads SET stage = 'won'")
	p.open("connectors/crm/tables")
	p.see(`[data-table="crm.leads"]`, "Set aside", "binlog")
	p.useRemedy(`[data-table="crm.leads"] .remedy`, "crm.leads")
	p.see(`[data-table="crm.leads"] .badge`, "OK")
	if last := c.kafka.AwaitRecords(p.t, "sales.crm.leads", 2)[1]; !strings.Contains(string(last.Value), "won") {
		p.t.Errorf("the reload has sent %s", last.Value)
	}

	p.click(`[data-table="crm.leads"] a.name`)
	p.click("#table [name=reload]")
	p.confirm("Reload crm.leads?")
	c.kafka.AwaitRecords(p.t, "sales.crm.leads", 3)
}

// The sink may not ask for a mend, so its table stays suspect until the button has its source reload it.
func mendsASuspectTable(p *page) {
	c := p.cluster
	c.east.Exec(p.t, "CREATE DATABASE stock", "USE stock", "CREATE TABLE items (id INT PRIMARY KEY, price DECIMAL(8,4))", "INSERT INTO items VALUES (1, 1.2345)")
	c.add(p.t, "stock", c.source(p.t, c.east, "depot", "stock"))
	c.kafka.AwaitRecords(p.t, "depot.stock.items", 1)
	c.add(p.t, "stock-lake", c.sink(p.t, config{
		"millrace.sources": "stock", "millrace.mend": false, "topics.regex": `depot\.stock\..*`, "topics.dir": "stock", "rotate.schedule.interval.ms": 1000,
	}))
	c.east.Exec(p.t, "ALTER TABLE stock.items MODIFY price DECIMAL(8,2)")
	p.open("connectors/stock-lake/tables")
	p.see("#tables", "Suspect")
	p.useRemedy("#tables .remedy[name=reload]", "Reload stock.items?")
	p.see("#tables .badge", "OK")
	if last := c.kafka.AwaitRecords(p.t, "depot.stock.items", 2)[1]; !strings.Contains(string(last.Value), `"1.23"`) {
		p.t.Errorf("the reload has sent %s", last.Value)
	}
}

func rewindsPastADamagedCommit(p *page) {
	c := p.cluster
	c.kafka.Produce(p.t, &kgo.Record{Topic: "damaged", Value: []byte(`{"__source_ts_ms": 1}`)})
	var commit kadm.Offsets
	commit.Add(kadm.Offset{Topic: "damaged", LeaderEpoch: -1, Metadata: `{"millrace.cut":1,`})
	check(p.t, c.kafka.Admin(p.t).CommitAllOffsets(p.t.Context(), "connect-damaged", commit))
	c.add(p.t, "damaged", c.sink(p.t, config{"millrace.sources": "", "topics.regex": "damaged", "flush.size": 1}))
	p.open("")
	p.useRemedy(row("damaged")+".remedy[name=rewind]", "from offset 0")
	p.see(row("damaged")+".badge", "Running")
	p.awaitObject("warehouse", "damaged")
}

func (p *page) awaitObject(bucket, partOfKey string) {
	p.t.Helper()
	testenv.Eventually(p.t, func() error {
		if keys := fmt.Sprint(p.cluster.store.Keys(p.t, bucket)); !strings.Contains(keys, partOfKey) {
			return fmt.Errorf("the bucket has %.2000s", keys)
		}
		return nil
	})
}

func rewindsASink(p *page) {
	c := p.cluster
	c.kafka.CreateTopic(p.t, "rewound", 1)
	check(p.t, c.kafka.Client(p.t, kgo.RecordDeliveryTimeout(3*time.Hour)).ProduceSync(p.t.Context(), // The timeout counts from a record's time.
		&kgo.Record{Topic: "rewound", Value: []byte("old"), Timestamp: time.Now().Add(-2 * time.Hour)},
		&kgo.Record{Topic: "rewound", Value: []byte("recent")}).FirstErr())
	settings := fileSink(p.t, "rewound")
	c.add(p.t, "rewound", settings)
	p.open("connectors/rewound/offsets")
	p.expect(`$("main td:last-child dd")?.textContent`, "2")
	p.click("[name=rewind]") // It offers to go back an hour.
	p.see("dialog pre", "rewound")
	p.look("rewind")
	awaitFile(p.t, settings, "old\nrecent\n")
	p.click("dialog [name=dismiss]")
	p.useRemedy("[name=rewind]", "Rewind rewound?", "from 2 to 1")
	awaitFile(p.t, settings, "old\nrecent\nrecent\n")
}

func awaitFile(t *testing.T, sink config, want string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		got, err := os.ReadFile(fmt.Sprint(sink["file"]))
		if err == nil && string(got) != want {
			err = fmt.Errorf("the sink has written %q, want %q", got, want)
		}
		return err
	})
}
