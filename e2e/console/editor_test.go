//go:build servers && long

package console

import (
	"fmt"
	"net/http"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

const editorStatus = "#editor [role=status]"

func (p *page) chooseClass(suffix string) {
	p.t.Helper()
	p.see(setting("connector.class"), suffix)
	place := p.evaluate(fmt.Sprintf("$$(%q).findIndex((e) => e.value.endsWith(%q)) + 1", setting("connector.class")+"option", suffix))
	p.click(fmt.Sprintf("%s option:nth-child(%v)", setting("connector.class"), place))
}

func (p *page) expectValue(key, want string) {
	p.t.Helper()
	p.expect(fmt.Sprintf("$(%q)?.value", value(key)), want)
}

func createsAndEdits(p *page) {
	c := p.cluster
	c.removeLater(p.t, "typed")
	p.open("")
	p.click(`[href="#/new-connector"]`)
	p.chooseClass("FileStreamSourceConnector")
	p.see(setting("file"), "The file to read", "required")
	p.fill(value("file"), writeFile(p.t, "a line\n"))
	p.fill(value("topic"), "typed")
	p.fill("[type=search]", "most lines")
	p.fill(value("batch.size"), "many")
	p.see(setting("batch.size")+".wrong", "many")
	p.fill("[type=search]", "")
	p.fill(value("name"), "warehouse")
	p.see(editorStatus, "1 problem")
	p.look("editor-problem")
	p.fill(value("batch.size"), "5")
	p.click("[name=save]")
	p.expectInSight(".bar .note", "warehouse", "exists")
	c.expectSetting(p.t, "warehouse", "s3.bucket.name", "warehouse")
	p.fill(value("name"), "..")
	p.see(setting("name")+".wrong", "choose another")
	p.fill(value("name"), "typed")
	p.click("[name=save]")
	p.see("#connector", "typed", "Running")
	c.expectSetting(p.t, "typed", "batch.size", "5")

	// A file as people keep it, with a number that a double would round.
	p.click(`[href$="/edit"]`)
	settings := fileSource(p.t)
	settings["ticket"] = 9007199254740993
	p.paste(config{"name": "typed", "config": settings})
	p.see(editorStatus, "Valid")
	p.look("editor-json")
	p.click("[name=save]")
	c.expectSetting(p.t, "typed", "ticket", "9007199254740993")
	p.click(`.tabs [href$="/changes"]`)
	p.see(".events li", "admin edited it", "batch.size", "9007199254740993")
	p.look("changes")
}

func theEditorLosesNoText(p *page) {
	p.open("new-connector")
	p.chooseClass("FileStreamSourceConnector")
	p.fill(value("topic"), "precious")
	p.press(testenv.KeyEscape)
	p.chooseClass("S3SinkConnector")
	p.see(setting("s3.bucket.name"))
	p.click(`nav [href="#/workers"]`)
	p.see("h1", "Workers")
	p.expect(`!dispatchEvent(new Event("beforeunload", {cancelable: true}))`, true)
	p.evaluate("history.back()")
	p.expectValue("topic", "precious")

	p.click("[value=json]")
	p.fill("#json", `{"half":`)
	p.click("[value=form]")
	p.click("[name=cancel]")
	p.see(".bar", "Discard your changes?", "Mend the JSON")
	p.expect(`$("#json").value`, `{"half":`)
	p.click("[name=discard]")
	p.click(`[href="#/new-connector"]`)
	p.expectValue("connector.class", "")
	p.expect(`!dispatchEvent(new Event("beforeunload", {cancelable: true}))`, false)
	p.proxy.awaitChanges(p.t, 0)
}

func aSlowSaveCannotBeCancelled(p *page) {
	c := p.cluster
	c.add(p.t, "slow", fileSource(p.t))
	p.open("connectors/slow/edit")
	p.fill(value("topic"), "edited")
	release := p.proxy.holdChanges(p.t)
	p.click("[name=save]")
	p.see(editorStatus, "cannot be taken back")
	p.browser.Point(p.t, "[name=cancel]")
	p.browser.ClickInPlace(p.t, 1)
	p.press(testenv.KeyEscape)
	p.expectNo("[name=discard]")
	p.expectValue("topic", "edited")

	// It fails after the user has gone elsewhere.
	p.click(`nav [href="#/workers"]`)
	c.api.Call(p.t, http.MethodPatch, "/connectors/slow/config", config{"team": "data"}, nil)
	release()
	p.expectInSight("#alerts .failed", "Saving slow has failed")
	p.click("#alerts a")
	p.expectValue("topic", "edited")
	p.click("[name=rebase]")
	p.click("[name=save]")
	p.see("#toast", "Saved slow")
	c.expectSetting(p.t, "slow", "topic", "edited")
}

// addStoppedSource adds a connector with two secrets.
func (p *page) addStoppedSource(name string) {
	settings := p.cluster.source(p.t, p.cluster.east, name, "shop")
	settings["database.password"], settings["column.mask.hash.SHA-256.with.salt.hush-salt"] = "hush-password", "a.b.c"
	p.cluster.removeLater(p.t, name)
	p.cluster.api.Call(p.t, http.MethodPost, "/connectors", config{"name": name, "config": settings, "initial_state": "STOPPED"}, nil)
}

func theEditorKeepsSecrets(p *page) {
	p.addStoppedSource("masked")
	p.open("connectors/masked/edit")
	p.fill(value("database.user"), "other")
	p.see(setting("database.password")+".wrong", "send the secret again")
	p.expect(`$$("input, textarea").some((e) => e.value.includes("hush")) || document.body.textContent.includes("hush")`, false)
	p.fill(value("database.user"), "cdc")
	p.fill(value("topic.prefix"), "second")
	p.click("[name=save]")
	p.cluster.expectSetting(p.t, "masked", "topic.prefix", "second")
	p.cluster.expectSetting(p.t, "masked", "database.password", "hush-password")
	p.cluster.expectSetting(p.t, "masked", "column.mask.hash.SHA-256.with.salt.hush-salt", "a.b.c")
}

func twoEditorsOverwriteNothing(a *page) {
	c := a.cluster
	a.addStoppedSource("shared")
	a.open("connectors/shared/edit")
	a.fill(value("topic.prefix"), "mine")

	b := openPage(a.t, a.browser, c)
	b.open("connectors/shared/edit")
	b.fill(value("database.password"), "rotated")
	b.fill(value("database.include.list"), "theirs")
	b.click("[name=save]")
	b.see("#toast", "Saved")

	a.activate()
	a.click("[name=save]")
	a.expectInSight(".bar .note.failed", "changed")
	a.expectInSight(".bar .note.warning", "Someone else", "theirs", "database.password")
	a.look("conflict")
	c.expectSetting(a.t, "shared", "topic.prefix", "shared")
	a.click("[name=rebase]")
	a.click("[name=save]")
	c.expectSetting(a.t, "shared", "topic.prefix", "mine")
	c.expectSetting(a.t, "shared", "database.password", "rotated")
	c.expectSetting(a.t, "shared", "database.include.list", "theirs")

	a.click(`[href$="/edit"]`)
	a.fill(value("topic.prefix"), "late")
	b.activate()
	b.click(`.tabs [href$="/settings"]`)
	b.see(".config", "mine")
	b.click("[name=remove]")
	b.confirm()
	a.activate()
	a.click("[name=save]")
	a.see(".bar .note.failed")
	a.expectInSight(".bar .note.warning", "removed")
	a.expectValue("topic.prefix", "late")
	if status := c.api.Do(a.t, http.MethodGet, "/connectors/shared", nil).Status; status != http.StatusNotFound {
		a.t.Errorf("the save has brought the connector back: status %d", status)
	}
}
