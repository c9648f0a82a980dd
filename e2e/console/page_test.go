//go:build servers && long

package console

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

var screenshots = flag.String("screenshots", "", "a folder for pictures of the console")

const desktopWidth, desktopHeight, phoneWidth, phoneHeight = 1280, 800, 375, 740

// page is one case's tab. It reaches its worker through a proxy.
type page struct {
	t        *testing.T
	browser  *testenv.Browser
	cluster  *cluster
	proxy    *proxy
	login    string
	activate func()
}

func openPage(t *testing.T, browser *testenv.Browser, c *cluster) *page {
	p := &page{t: t, browser: browser, cluster: c, proxy: startProxy(t, c.api), login: "admin:a", activate: browser.OpenTab(t)}
	browser.Emulate(t, desktopWidth, desktopHeight, "light")
	return p
}

// open goes to an address, such as "connectors/a/tables".
func (p *page) open(address string) {
	p.t.Helper()
	p.browser.Open(p.t, "http://"+p.login+"@"+p.proxy.addr+proxyPrefix+"/millrace/#/"+address)
}

func (p *page) click(selector string) { p.t.Helper(); p.browser.Click(p.t, selector) }

func (p *page) fill(selector, text string) { p.t.Helper(); p.browser.Type(p.t, selector, text) }

func (p *page) press(keys string) { p.t.Helper(); p.browser.Press(p.t, keys) }

// see waits until an element shows all the texts.
func (p *page) see(selector string, texts ...string) {
	p.t.Helper()
	p.browser.AwaitText(p.t, selector, texts...)
}

// expect waits until a JavaScript expression has a value. In it, $ finds an element and $$ a list of them.
func (p *page) expect(expression string, want any) {
	p.t.Helper()
	testenv.Eventually(p.t, func() error {
		if got := p.evaluate(expression); got != want {
			return fmt.Errorf("%s is %v, want %v. The page shows:\n%.3000s", expression, got, want, p.evaluate("document.body.innerText"))
		}
		return nil
	})
}

func (p *page) evaluate(expression string) any {
	p.t.Helper()
	return p.browser.Evaluate(p.t, "(($, $$) => "+expression+")((s) => document.querySelector(s), (s) => [...document.querySelectorAll(s)])")
}

func (p *page) expectNo(selector string) {
	p.t.Helper()
	p.expect(fmt.Sprintf("$$(%q).length", selector), 0.0)
}

// expectInSight waits until an element shows the texts, lies within the window, and is not covered.
func (p *page) expectInSight(selector string, texts ...string) {
	p.t.Helper()
	p.see(selector, texts...)
	p.expect(fmt.Sprintf(`((e, b = e.getBoundingClientRect()) => b.top >= 0 && b.bottom <= innerHeight && b.left >= 0 && b.right <= innerWidth &&
		(getComputedStyle(e).pointerEvents == "none" || e.contains(document.elementFromPoint(b.x + b.width / 2, b.y + b.height / 2))))($(%q))`, selector), true)
}

// confirm answers the dialog, and waits until the action is done.
func (p *page) confirm(question ...string) {
	p.t.Helper()
	p.see("dialog", question...)
	p.click("dialog [name=confirm]")
	p.expectNo("dialog")
}

// paste replaces the editor's JSON.
func (p *page) paste(body any) {
	p.t.Helper()
	text, err := json.MarshalIndent(body, "", "  ")
	check(p.t, err)
	p.click("#editor [value=json]")
	p.click("#json")
	p.evaluate(fmt.Sprintf(`($("#json").select(), document.execCommand("insertText", false, %q))`, text))
}

// look checks that the view fits a phone and a desktop, and takes its pictures if they are wanted.
func (p *page) look(name string) { p.t.Helper(); p.lookIn(name, "dark", "light") }

func (p *page) lookIn(name, phoneScheme, desktopScheme string) {
	p.t.Helper()
	for _, screen := range []struct {
		name, scheme  string
		width, height int
	}{{"phone", phoneScheme, phoneWidth, phoneHeight}, {"desktop", desktopScheme, desktopWidth, desktopHeight}} {
		p.browser.Emulate(p.t, screen.width, screen.height, screen.scheme)
		if *screenshots != "" {
			p.photograph(name + "-" + screen.name + "-" + screen.scheme)
		}
		p.expect(`$$("body *:not(svg *)").filter((e) => e.checkVisibility() && e.getBoundingClientRect().right > innerWidth && !e.closest(".clip, .brief .text"))
			.map((e) => e.outerHTML.slice(0, 100)).join()`, "")
	}
}

func (p *page) photograph(name string) {
	p.t.Helper()
	check(p.t, os.WriteFile(filepath.Join(*screenshots, name+".png"), p.browser.Screenshot(p.t), 0o644))
}

func row(connector string) string { return fmt.Sprintf("[data-connector=%q] ", connector) }

func setting(key string) string { return fmt.Sprintf("[data-setting=%q] ", key) }

// value is the selector of a setting's input.
func value(key string) string { return setting(key) + ":is(input, textarea, select)" }
