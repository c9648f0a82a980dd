//go:build servers && long

package console

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func setsUpAPipeline(p *page) {
	c := p.cluster
	c.store.CreateBucket(p.t, "guided")
	for i, db := range []*testenv.MySQLServer{c.east, c.west} {
		db.Exec(p.t, "CREATE DATABASE games", "USE games", "CREATE TABLE scores_0 (id INT PRIMARY KEY)", "CREATE TABLE scores_1 LIKE scores_0",
			fmt.Sprintf("INSERT INTO scores_1 VALUES (%d)", 7001+i),
			"CREATE USER guide IDENTIFIED BY 'guide-secret'", "GRANT SELECT ON games.* TO guide")
	}
	worker := c.startWorkers(p.t, 1, nil)[0]
	p.proxy = startProxy(p.t, worker)
	p.open("")
	p.see("main", "No pipeline yet")
	p.look("empty")
	p.click(`.empty [href="#/new-pipeline"]`)

	p.click("[name=add-server]")
	for field, text := range map[string]string{
		"name": "games", "databases": "games", "address-0": c.east.Addr(), "user-0": "guide", "password-0": "wrong", "address-1": c.west.Addr(),
	} {
		p.fill("[name="+field+"]", text)
	}
	p.click("[value=bucket]")
	p.fill("[name=bucket]", "s3://guided")
	p.fill("[name=endpoint]", c.store.URL)
	p.fill("[name=region]", c.store.Region+testenv.KeyEnter)
	p.expectInSight("#plan .note", "refused the login of guide")
	p.expectNo("[name=create]")

	// The answers outlast a look at another view.
	p.click(`nav [href="#/workers"]`)
	p.open("new-pipeline")
	p.fill("[name=password-0]", "guide-secret")
	p.look("guided-form")
	p.click("[name=plan]")
	p.see("#plan pre", "GRANT")
	p.look("guided-findings")
	for _, db := range []*testenv.MySQLServer{c.east, c.west} {
		mending := p.evaluate(fmt.Sprintf(`$$("#plan .note").filter((e) => e.textContent.includes(%q)).map((e) => e.querySelector("pre")?.textContent ?? "").join("\n")`, db.Addr()))
		for statement := range strings.SplitSeq(fmt.Sprint(mending), ";") {
			if strings.TrimSpace(statement) != "" {
				db.Exec(p.t, statement)
			}
		}
	}
	p.click("[name=plan]")
	p.see("#plan", "4 shards", "Create 3 connectors")
	p.click("#plan [name=separate]")
	p.see("#plan", "2 tables in the warehouse")
	p.fill("input[name=separate]", testenv.KeyEnter)
	p.see("#plan", "1 table in the warehouse")
	p.see("[name=create][aria-disabled=true]")
	p.fill(`#plan [name*="KEY_ID"]`, c.store.AccessKey)
	p.fill(`#plan [name*="SECRET_KEY"]`, c.store.SecretKey)
	p.expect(` document.body.textContent.includes("guide-secret")`, false)
	p.look("guided-plan")

	// A connector gets in the sink's way. The second attempt finishes the job.
	sink := fmt.Sprint(p.evaluate(`$$("#plan summary b").at(-1).textContent`))
	release := p.proxy.holdChanges(p.t)
	p.click("[name=create]")
	worker.CreateConnector(p.t, sink, fileSource(p.t))
	release()
	p.see("#plan", "Creating "+sink+" has failed", "Already created", "A connector named "+sink+" exists")
	worker.Call(p.t, http.MethodDelete, pathOf(sink), nil, nil)
	p.click("[name=create]")
	p.see("#pipelines", "2 sources → 1 sink")
	p.proxy.awaitChanges(p.t, 6)
	p.awaitObject("guided", "scores")
	p.see("h1", "Everything is running")
}

// Under millrace dev, a name and a server are all that a new user has to give.
func setsUpAPipelineUnderDev(p *page) {
	db := p.cluster.east
	db.Exec(p.t, "CREATE DATABASE blog", "CREATE TABLE blog.posts (id INT PRIMARY KEY)", "INSERT INTO blog.posts VALUES (1)")
	dev, err := servers.StartDev(p.t.Context(), testenv.Binary(p.t), "warehouse")
	check(p.t, err)
	defer func() { check(p.t, dev.Close()) }()
	p.browser.Open(p.t, dev.URL+"/millrace")
	p.click(`.empty [href="#/new-pipeline"]`)
	for field, text := range map[string]string{"name": "blog", "databases": "blog", "address-0": db.Addr(), "user-0": db.User, "password-0": db.Password} {
		p.fill("[name="+field+"]", text)
	}
	p.look("guided-dev")
	p.click("[name=plan]")
	p.click("[name=create]")
	p.see("#pipelines", "1 source → 1 sink")
	p.click(".row:last-child a.name")
	p.click(`.tabs [href$="/tables"]`)
	p.see("#tables tbody", "posts", "OK")
	p.see("#tables td:last-child .value")
}
