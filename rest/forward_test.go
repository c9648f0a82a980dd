package rest

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/cluster"
	"github.com/millrace-cdc/millrace/connect"
)

func (a *testAPI) forwardTo(other *testAPI) {
	a.changeErr = &cluster.ElsewhereError{URL: other.server.Identity().URL}
}

func TestARequestIsForwardedAtMostTwice(t *testing.T) {
	login := loginProps(t)
	first, leader, owner := newAPI(t, login), newAPI(t, login), newAPI(t, login)
	first.forwardTo(leader)
	first.call("POST /connectors", `{"name":"new","config":{}}`, as("ann")).
		has(201, `"name":"new"`).hasHeader("Location", "http://localhost:8083/connectors/new")
	leader.expectChanges("put new")

	leader.forwardTo(owner)
	first.call("POST /connectors/orders/tasks/0/restart", "", as("ann")).is(204, "")
	owner.expectChanges("restart orders-0")
	if !strings.Contains(first.log.String(), "a change was made") || strings.Contains(leader.log.String()+owner.log.String(), "a change") {
		t.Error("a worker other than the first has written the audit log")
	}

	owner.forwardTo(newAPI(t, login))
	first.call("POST /connectors/orders/tasks/0/restart", "", as("ann")).has(409, "try again")
	leader.call("DELETE /connectors/orders?forward=false", "", as("ann")).has(409, "try again")
}

// javaLeader stands for a Java worker, which masks nothing. It returns its URL and the requests that it gets.
func javaLeader(t *testing.T, status int, answer string) (url string, requests <-chan string) {
	t.Helper()
	received := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		received <- fmt.Sprint(r.Method, " ", r.RequestURI, " ", strings.TrimSpace(string(body)))
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		fmt.Fprint(w, answer)
	}))
	t.Cleanup(server.Close)
	return server.URL + "/", received
}

func TestAJavaLeaderGetsRestoredSecrets(t *testing.T) {
	a := newAPI(t, nil)
	url, requests := javaLeader(t, 200, "{}")
	a.changeErr = &cluster.ElsewhereError{
		URL: url, Before: connect.Props{"phrase": secret, "old": "x", "n": "1"}, After: connect.Props{"phrase": secret, "n": "2"},
	}
	for method, want := range map[string]string{"PUT": `{"n":"2","phrase":"` + secret + `"}`, "PATCH": `{"n":"2","old":null}`} {
		a.call(method+" /connectors/orders/config", `{"phrase":"[hidden]"}`).has(200)
		if got := <-requests; got != method+" /connectors/orders/config?forward=true "+want {
			t.Errorf("the leader gets %s", got)
		}
	}
}

func TestAJavaLeadersAnswerIsMasked(t *testing.T) {
	a := newAPI(t, nil)
	for _, answer := range []string{
		`{"config":{"phrase":"SECRET"},"n":12345678901234567890}`,
		`{"message":"bad SECRET"}`,
		`{"tasks":[{"trace":"bad SECRET"}]}`,
		`<html>bad SECRET</html>`,
	} {
		url, _ := javaLeader(t, 500, strings.Replace(answer, "SECRET", secret, 1))
		a.changeErr = &cluster.ElsewhereError{URL: url}
		a.call("DELETE /connectors/orders", "").has(500, strings.Replace(answer, "SECRET", "[hidden]", 1))
	}
}

func TestAWorkerThatCannotBeReachedIsNamed(t *testing.T) {
	a := newAPI(t, nil)
	hangsUp := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer hangsUp.Close()
	a.changeErr = &cluster.ElsewhereError{URL: hangsUp.URL}
	a.call("DELETE /connectors/orders", "").has(500, "cannot reach the worker "+hangsUp.URL, "rest.advertised")
}

func TestAChangeWaitsForTheSuccessorOfALeaderThatHasStopped(t *testing.T) {
	a, successor := newAPI(t, nil), newAPI(t, nil)
	a.forwardTo(successor)
	stopped := &cluster.ElsewhereError{URL: "http://127.0.0.1:0"} // No server can have this port.
	a.firstErrs = []error{stopped, stopped}
	a.call("DELETE /connectors/orders", "").is(204, "")
	successor.expectChanges("delete orders")
}
