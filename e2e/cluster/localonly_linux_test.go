//go:build servers

package cluster

import (
	"net/http"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
)

const openWarning = "open to the network with no login"

func TestADefaultWorkerRefusesOtherMachines(t *testing.T) {
	t.Parallel()
	if !isolated(t) {
		return
	}
	outside := newMachine(t, 1)
	for i, protocol := range []string{"sessioned", "compatible"} {
		t.Run(protocol, func(t *testing.T) {
			group, leader, follower := newGroup(t, "connect.protocol", protocol), newMachine(t, 10+i), newMachine(t, 20+i)
			log := leader.startWorker(t, group)
			follower.startWorker(t, group)
			checkSharedWork(t, leader.calling("127.0.0.1"), follower.calling("127.0.0.1", "Host", "LocalHost:8083"))
			for _, worker := range []*machine{leader, follower} {
				checkRefused(t, outside.calling(worker.address))
				checkRefused(t, outside.calling(worker.address, "Host", "localhost", "X-Millrace-Worker", "AAAA", "Authorization", "Basic YTpi"))
				checkProxiesAreRefused(t, worker)
			}
			// Where workers sign, being on a worker's machine does not make a caller a worker.
			expect(t, follower.calling(leader.address), 403, http.MethodGet, "/connectors", nil)
			expect(t, follower.calling(leader.address, "X-Forwarded-For", outside.address), 403, http.MethodGet, "/connectors?forward=true", nil)
			if protocol == "sessioned" {
				expect(t, follower.calling(leader.address), 403, http.MethodGet, "/connectors?forward=true", nil)
			}
			expect(t, leader.calling("127.0.0.1"), 200, http.MethodGet, "/connectors", nil, `["shared0","shared1"]`)
			if overview := string(expect(t, follower.calling("127.0.0.1"), 200, http.MethodGet, "/millrace/api/overview", nil, leader.address)); strings.Count(overview, `"state":"answered"`) != 2 ||
				strings.Contains(overview+log(), openWarning) {
				t.Errorf("the page has a problem, or there is a false warning: %s", overview)
			}
			check(t, lacks("the log", log(), "address="+outside.address+` connector=shared0 action="DELETE /connectors/shared0" status=403`))
		})
	}
	t.Run("listeners opens it, with a warning", func(t *testing.T) {
		open := newMachine(t, 30)
		log := open.startWorker(t, newGroup(t, "listeners", "http://0.0.0.0:8083"))
		expect(t, outside.calling(open.address), 201, http.MethodPut, "/connectors/c/config", props{"connector.class": "Counter", "topic": "t", "phrase": "hush"}, mask)
		expect(t, outside.calling(open.address), 200, http.MethodGet, "/millrace/api/overview", nil, openWarning)
		check(t, lacks("the log", log(), openWarning))
	})
	t.Run("millrace dev", func(t *testing.T) {
		laptop := newMachine(t, 31)
		laptop.start(t, "dev", "--dir", t.TempDir())
		expect(t, laptop.calling("127.0.0.1"), 200, http.MethodGet, "/connectors", nil)
		checkProxiesAreRefused(t, laptop)
	})
}

func checkProxiesAreRefused(t *testing.T, worker *machine) {
	t.Helper()
	for name, value := range map[string]string{"Host": "shop.example:8083", "X-Forwarded-For": "127.0.0.1", "Forwarded": "for=10.0.1.2", "X-Real-IP": "10.0.1.2", "Via": "1.1 proxy"} {
		checkRefused(t, worker.calling("127.0.0.1", name, value))
	}
}

func checkRefused(t *testing.T, api servers.REST) {
	t.Helper()
	expect(t, api, 200, http.MethodGet, "/health", nil)
	expect(t, api, 200, http.MethodGet, "/metrics", nil, "millrace_worker")
	for _, request := range []string{
		"GET /", "GET /connectors?expand=info", "GET /connectors/shared0/config?forward=false", "DELETE /connectors/shared0", "DELETE /connectors/shared0?forward=true",
		"POST /connectors/shared0/tasks", "PUT /connectors/shared0/fence", "GET /millrace/", "GET /millrace/api/figures", "GET /admin/loggers", "GET /nowhere", "POST /health",
	} {
		method, path, _ := strings.Cut(request, " ")
		expect(t, api, 403, method, path, nil, "rest.extension.classes", "listeners=")
	}
}
