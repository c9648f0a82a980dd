//go:build servers && long

package console

import (
	"fmt"
	"net/http"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func eachActionWorksOrSaysWhyNot(p *page) {
	c := p.cluster
	c.add(p.t, "lines", fileSource(p.t))
	p.open("connectors/lines")
	p.see("#connector .badge", "Running")
	for i, step := range []struct{ action, question, health string }{
		{"pause", "", "Paused"},
		{"resume", "", "Running"},
		{"restart", "", "Running"},
		{"stop", "Stop lines?", "Stopped"},
		{"remove", "Remove lines?", ""},
	} {
		before := p.evaluate(`$("#connector .badge").textContent`)
		send := func() {
			p.click("#connector [name=" + step.action + "]")
			if step.question != "" {
				p.see("dialog", step.question)
				p.click("dialog [name=confirm]")
			}
		}
		// Someone edits the connector while the request is on its way, so the worker refuses it.
		release := p.proxy.holdChanges(p.t)
		send()
		p.proxy.awaitChanges(p.t, int32(2*i+1))
		c.api.Call(p.t, http.MethodPatch, "/connectors/lines/config", config{"team": step.action}, nil)
		release()
		p.expectInSight("dialog .note", "changed")
		if step.action == "remove" {
			p.look("refused")
		}
		p.click("dialog [name=dismiss]")
		p.click(`.tabs [href$="/settings"]`)
		p.see(".config", step.action)
		p.see("#connector .badge", fmt.Sprint(before))

		send()
		p.proxy.awaitChanges(p.t, int32(2*i+2))
		if step.health != "" {
			p.click(`.tabs [href$="/changes"]`)
			p.expect(`$(".events li")?.textContent.includes("admin `+step.action+`")`, true)
			p.see("#connector .badge", step.health)
		}
	}
	p.see("h1", "Everything is running")
	if status := c.api.Do(p.t, http.MethodGet, "/connectors/lines", nil).Status; status != http.StatusNotFound {
		p.t.Errorf("after the removal, the connector's status is %d", status)
	}
}

func aDoubleClickSendsOneRequest(p *page) {
	p.cluster.add(p.t, "twice", fileSource(p.t))
	p.open("connectors/twice")
	p.browser.Point(p.t, "[name=pause]")
	p.browser.ClickInPlace(p.t, 2)
	p.see("#connector .badge", "Paused")

	// Nor does a later click send another, while the first is under way.
	release := p.proxy.holdChanges(p.t)
	p.click("[name=resume]")
	p.see("[name=resume][aria-busy=true]")
	p.press(testenv.KeyEnter)
	release()
	p.see("#connector .badge", "Running")

	p.click("[name=stop]")
	p.see("dialog", "Stop twice?")
	p.open("connectors/twice/edit") // That cancels the question.
	p.expectNo("dialog")
	p.fill(value("topic"), "edited")
	p.browser.Point(p.t, "[name=save]")
	p.browser.ClickInPlace(p.t, 2)
	p.see("#connector .badge", "Running")
	p.cluster.expectSetting(p.t, "twice", "topic", "edited")
	p.proxy.awaitChanges(p.t, 3)
}

func rowsStayUnderThePointer(p *page) {
	c := p.cluster
	above := fileSource(p.t)
	c.add(p.t, "aim-1", fileSource(p.t))
	c.add(p.t, "aim-2", above)
	c.add(p.t, "aim-3", fileSource(p.t))
	p.open("?q=aim")
	p.expect(`$$(".row .badge.ok").length`, 3.0)
	p.browser.Point(p.t, row("aim-3")+"[name=pause]")
	const place = `$('[data-connector="aim-3"]').getBoundingClientRect().top`
	aimedAt := p.evaluate(place)

	// Above it, one connector comes, one goes, and one fails.
	c.add(p.t, "aim-0", fileSource(p.t))
	c.api.Call(p.t, http.MethodDelete, "/connectors/aim-1", nil, nil)
	c.api.Call(p.t, http.MethodPatch, "/connectors/aim-2/config", config{"file": p.t.TempDir()}, nil)
	p.see(row("aim-1"), "Removed")
	p.see(row("aim-2"), "Failed")
	p.see("h1", "1 connector needs attention")
	p.expect(place, aimedAt)
	p.look("held")
	p.browser.ClickInPlace(p.t, 1)
	c.api.AwaitTasks(p.t, "aim-3", "PAUSED")

	p.browser.Point(p.t, "h1")
	p.expect(`$$(".row").map((e) => e.dataset.connector).sort() + " " + $(".row").dataset.connector`, "aim-0,aim-2,aim-3 aim-2")
	p.proxy.awaitChanges(p.t, 1)
}
