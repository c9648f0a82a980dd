//go:build servers && long

package console

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func showsThePipeline(p *page) {
	c := p.cluster
	p.open("")
	p.see("h1", "Everything is running")
	p.see(".pipeline", "2 sources → 1 sink", "mysql://"+c.east.Addr(), "mysql://"+c.west.Addr(), "s3://warehouse")
	// The three tasks run on two workers, so this takes the figures of both.
	p.expect(`$$(".row .rate .value").filter((e) => parseFloat(e.textContent) > 0).length`, 3.0)

	p.click(row("shop-east") + "a.name")
	p.see(`[aria-label="Read by"]`, "warehouse")
	p.expect(`$$(".plot .stroke").filter((e) => e.getAttribute("d")).length`, 2.0)
	p.click(`.tabs [href$="/tables"]`)
	p.expect(`parseFloat($('[data-table="shop.orders_0"] .value')?.textContent) > 0`, true)
	p.expectNo(`[data-table="shop.orders_0"] .no-value`)

	c.east.Exec(p.t, "CREATE TABLE shop.refunds (id INT PRIMARY KEY, price DECIMAL(10,2) NOT NULL)", "INSERT INTO shop.refunds VALUES (1, 5)",
		"ALTER TABLE shop.refunds RENAME COLUMN price TO amount", "ALTER TABLE shop.refunds ADD reason VARCHAR(200)", "INSERT INTO shop.refunds VALUES (2, 5, '')")
	c.kafka.AwaitRecords(p.t, "east.shop.refunds", 2)
	p.click(`[data-table="shop.refunds"] a.name`)
	p.see(`[aria-label="Columns"]`, "amount", "decimal(10,2)", "reason", "key")
	p.see(`[aria-label="History"]`, "price to amount", "First known")
	p.look("table")
}

// views has each address that a reader can open, with a text that only that view shows.
var views = []struct{ name, address, text string }{
	{"overview", "", "2 sources → 1 sink"},
	{"search", "?q=nothing&show=idle", "No connector matches"},
	{"workers", "workers", "leader"},
	{"source", "connectors/shop-east", "Behind its server"},
	{"sink", "connectors/warehouse", "Oldest record not landed"},
	{"tables", "connectors/shop-east/tables?q=orders", "shop.orders_3"},
	{"source-table", "connectors/shop-east/tables/shop.users", "First known definition"},
	{"sink-table", "connectors/warehouse/tables/shop_orders", "shop.orders_0 in shop-west"},
	{"offsets", "connectors/shop-east/offsets", "binlog.000001"},
	{"settings", "connectors/shop-east/settings?q=password", "[hidden]"},
	{"changes", "connectors/shop-east/changes", "admin created it"},
	{"absent", "connectors/absent", "There is no connector absent"},
	{"broken", "%zz", "There is no such page"},
}

func everyAddressSurvivesAReload(p *page) {
	for _, view := range append(slices.Clone(views), []struct{ name, address, text string }{
		{"editor", "connectors/shop-east/edit", "database.hostname"},
		{"new-connector", "new-connector", "connector.class"},
		{"new-pipeline", "new-pipeline", "Read from MySQL"},
	}...) {
		p.open(view.address)
		p.browser.Reload(p.t)
		p.see("main", view.text)
		p.look(view.name)
	}
	p.open("")
	p.fill("[type=search]", "west")
	p.click("[value=running]")
	p.browser.Reload(p.t)
	p.expect(`$$(".row").map((e) => e.dataset.connector) + " " + $("[type=search]")?.value + " " + $("[aria-pressed=true]")?.value`, "shop-west west running")
}

func aReaderSeesNoControl(p *page) {
	const controls = `main :is(.button:not([aria-label^="Read the columns"], [name=release]), input:not([type=search]), textarea, select)`
	failing := fileSink(p.t, "unread")
	failing["file"] = filepath.Join(p.t.TempDir(), "absent", "file")
	p.cluster.add(p.t, "failing", failing)
	p.login = "viewer:v"
	p.open("")
	p.see(".session", "viewer", "read-only")
	p.see(row("failing"), "Failed")
	for _, view := range append(slices.Clone(views), []struct{ name, address, text string }{
		{"", "connectors/failing", "no such file"},
		{"", "connectors/shop-east/edit", "You may only read"},
		{"", "new-connector", "You may only read"},
		{"", "new-pipeline", "You may only read"},
	}...) {
		p.open(view.address)
		p.see("main", view.text)
		p.expectNo(controls)
	}
}

func tellsOfQuietFaults(p *page) {
	c := p.cluster
	unmatched, unreadable, ignored := fileSink(p.t, ""), fileSink(p.t, "unreadable"), fileSource(p.t)
	delete(unmatched, "topics")
	unmatched["topics.regex"], unreadable["value.converter"], ignored["value.converter.schemas.enable"] = "nothing.*", "JsonConverter", "false"
	c.kafka.Produce(p.t, &kgo.Record{Topic: "unreadable", Value: []byte("not JSON")})
	c.add(p.t, "unmatched", unmatched)
	c.add(p.t, "unreadable", unreadable)
	c.add(p.t, "ignored", ignored)
	p.open("")
	p.see(row("unmatched")+".brief", "No topic matches topics.regex")
	p.see(row("unreadable")+".brief", "value")
	p.see(row("ignored")+".brief", "value.converter.schemas.enable has no effect")
}

func worksByKeyboard(p *page) {
	c := p.cluster
	c.add(p.t, "keys-a", fileSource(p.t))
	c.add(p.t, "keys-b", fileSource(p.t))
	const focused = `document.activeElement.ariaLabel ?? document.activeElement.textContent`
	p.open("")
	p.see(row("keys-a"), "Running")
	p.see(row("keys-b"), "Running")
	p.press("/keys")
	p.expect(`$$(".row").length`, 2.0)
	p.press(testenv.KeyDown + testenv.KeyDown + testenv.KeyTab)
	p.expect(focused, "Pause keys-b")
	p.expect(`getComputedStyle(document.activeElement).outlineStyle`, "solid")

	c.add(p.t, "keys-0", fileSource(p.t))
	p.see(".behind", "The list has changed")
	p.press(testenv.KeyEnter)
	p.expect(focused, "Resume keys-b")
	c.api.AwaitTasks(p.t, "keys-b", "PAUSED")

	p.press("/" + testenv.KeyDown + testenv.KeyEnter)
	p.see("#connector", "keys-")
	for range 20 {
		if p.evaluate(focused) != "Remove" {
			p.press(testenv.KeyTab)
		}
	}
	p.press(testenv.KeyEnter)
	p.expect(focused, "Cancel")
	p.press(testenv.KeyEscape)
	p.expectNo("dialog")
	p.expect(focused, "Remove")
	p.proxy.awaitChanges(p.t, 1)
}

func markupStaysText(p *page) {
	const markup = `<img src=x onerror=hit=1>`
	name := markup + ` a/b?c#d%2F&e="订单'` + strings.Repeat("long", 30)
	settings := fileSink(p.t, "unread")
	settings["file"], settings[markup] = filepath.Join(p.t.TempDir(), markup, "file"), markup
	p.cluster.add(p.t, name, settings)
	p.open("")
	p.see(".row .brief", markup)
	p.look("long-name")
	p.click(".row a.name")
	p.browser.Reload(p.t)
	p.see("h1", name)
	for _, tab := range []string{"", "/settings", "/edit"} {
		p.open("connectors/" + url.PathEscape(name) + tab)
		p.see("main > .stack > :last-child", markup)
		p.look("long-name" + strings.ReplaceAll(tab, "/", "-"))
		p.expect(`"hit" in window || $$("img").length > 1`, false)
	}
	p.click("[name=cancel]")
	p.click("[name=remove]")
	p.confirm(name)
	p.see("h1", "Everything is running")
}

// The browser holds the admin's login, and sends it along.
func anotherSiteChangesNothing(p *page) {
	p.open("")
	p.see(".session", "admin")
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><iframe src="http://%s/millrace/"></iframe>`+
			`<form method="post" action="http://%[1]s%s"><button>Go</button></form>`, p.proxy.addr+proxyPrefix, consoleapi.ActionPath)
	}))
	defer other.Close()
	p.browser.Open(p.t, other.URL)
	if complaints := fmt.Sprint(p.browser.Complaints(p.t)); !strings.Contains(complaints, "frame-ancestors") {
		p.t.Errorf("the page was framed: %s", complaints)
	}
	p.click("button")
	p.see("body", "another origin")
}

// takePictures makes console.png, which is the manual's picture.
func takePictures(p *page) {
	c := p.cluster
	c.west.Exec(p.t, "CREATE DATABASE billing", "USE billing", "CREATE TABLE invoices (id INT PRIMARY KEY, paid INT)", "INSERT INTO invoices VALUES (1, 0)",
		"CREATE TABLE payments (id SERIAL PRIMARY KEY)", "CREATE EVENT pay ON SCHEDULE EVERY 1 SECOND ENDS NOW() + INTERVAL 2 MINUTE DO "+
			"INSERT INTO payments SELECT NULL FROM shop.users WHERE RAND() < 0.3 LIMIT 30")
	c.add(p.t, "billing", c.source(p.t, c.west, "finance", "billing"))
	c.kafka.AwaitRecords(p.t, "finance.billing.invoices", 1)
	c.add(p.t, "finance-lake", c.sink(p.t, config{
		// A sink that knew its source would have the table reloaded at once.
		"millrace.sources": "",
		"topics.regex":     `finance\.billing\..*`, "transforms.rename.regex": `\w+\.billing\.(.*)`, "topics.dir": "finance",
	}))
	c.west.Exec(p.t, "SET SESSION binlog_format = STATEMENT", "UPDATE billing.invoices SET paid = 1")
	p.open("")
	p.see(row("billing")+".remedy", "Reload")
	p.expect(`$$(".row .rate .value").length`, 5.0)
	if *screenshots != "" {
		time.Sleep(time.Minute) // for the plots
	}
	p.lookIn("picture", "light", "dark")
	if *screenshots != "" {
		p.browser.Emulate(p.t, desktopWidth, int(p.evaluate(`$("#pipelines").getBoundingClientRect().bottom`).(float64))+32, "light")
		p.photograph("console")
	}
	for name, address := range map[string]string{"source": "shop-east", "sink": "warehouse", "trouble": "billing", "trouble-tables": "billing/tables"} {
		p.open("connectors/" + address)
		p.see("main :is(.axes, #tables .badge)")
		p.lookIn(name, "light", "dark")
	}
}
