//go:build servers && long

package console

import (
	"fmt"
	"time"
)

// expectOutOfDate checks that no colour of health is left, and that the page says since when.
func (p *page) expectOutOfDate(lastAnswerBy time.Time) {
	p.t.Helper()
	p.expectInSight("#alerts .alert", "Out of date since")
	p.expect(`$$(".badge, main .value").every((e) => e.closest(".live") && getComputedStyle(e.closest(".live")).filter == "grayscale(1)")`, true)
	since, err := time.ParseInLocation(time.DateTime, lastAnswerBy.Format(time.DateOnly)+fmt.Sprint(p.evaluate(`$("#alerts").textContent.match(/ \d\d:\d\d:\d\d/)[0]`)), time.Local)
	check(p.t, err)
	if after := since.Sub(lastAnswerBy); after > 0 && after < time.Hour { // Beyond that, midnight lies between them.
		p.t.Errorf("the page is out of date since %v, but its worker has not answered since %v", since, lastAnswerBy)
	}
}

func failedPollsLookOutOfDate(p *page) {
	p.open("connectors/shop-east")
	p.expect(`parseFloat($("[data-plot=rate] .value")?.textContent) > 0`, true)
	p.proxy.broken.Store(true)
	p.see("#alerts", "502")
	p.expectOutOfDate(time.Now())
	p.proxy.broken.Store(false)
	p.see(".session", "Live")
	// The server makes some 30 transactions a second, and the missed polls add nothing to that.
	if rate := p.evaluate(`parseFloat($("[data-plot=rate] .value").textContent.replace(",", ""))`); rate.(float64) > 500 {
		p.t.Errorf("after the missed polls, the rate is %v", rate)
	}
}

func aFrozenWorkerLooksOutOfDate(p *page) {
	worker := p.cluster.startWorkers(p.t, 1, nil)[0]
	worker.CreateConnector(p.t, "lines", fileSource(p.t))
	p.proxy = startProxy(p.t, worker)
	p.open("")
	p.see(row("lines"), "Running")
	thaw := worker.Freeze(p.t)
	p.expectOutOfDate(time.Now().Add(3 * time.Second)) // An answer may be on its way.
	p.see("h1", "Out of date since")
	p.expect(`document.title.startsWith("Out of date")`, true)
	p.look("frozen")
	thaw()
	p.see("h1", "Everything is running")
}

func aDeadWorkersTasksSayUntilWhen(p *page) {
	workers := p.cluster.startWorkers(p.t, 2, map[string]string{"scheduled.rebalance.max.delay.ms": "300000"})
	p.proxy = startProxy(p.t, workers[0])
	var orphan string
	for _, name := range []string{"a", "b", "c", "d"} {
		workers[0].CreateConnector(p.t, name, fileSource(p.t))
		if workers[0].AwaitTasks(p.t, name, "RUNNING").Tasks[0].WorkerID == workers[1].ID {
			orphan = name
		}
	}
	p.open("")
	p.see("h1", "Everything is running")
	workers[1].Kill(p.t)
	p.see(row(orphan)+".brief", "scheduled.rebalance.max.delay.ms", "until")
	p.expectNo(row(orphan) + ":is(.badge.ok, .value, .remedy[name=restart])")
	p.look("dead-worker")
	p.click(row(orphan) + "a.name")
	p.click("#connector [name=restart]")
	p.expectInSight("dialog .note", "worker")
}

func saysThatKafkaIsDown(p *page) {
	c := p.cluster
	p.open("")
	p.see(row("warehouse"), "Running")
	c.kafka.Kill(p.t)
	p.see("h1", "Kafka is down")
	p.expectInSight("#alerts .alert", "Kafka")
	p.expectNo(".badge.ok")
	p.expect(`$$(".lag .value").some((e) => /^[0<]/.test(e.textContent))`, false)
	p.expect(`$$(".rate .value").some((e) => parseFloat(e.textContent) > 0)`, false)
	p.expect(`document.body.textContent.includes("rebalanc")`, false)
	p.look("kafka-down")
	p.click(row("warehouse") + "[name=pause]")
	p.expectInSight("dialog .note", "Kafka")
	p.click("dialog [name=dismiss]")
	p.click(row("warehouse") + "a.name")
	p.see("#connector .badge", "Unknown")
	c.kafka.Restart(p.t)
	p.see("#connector .badge", "Running")
}
