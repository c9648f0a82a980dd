//go:build compat

package cluster

import (
	"net"
	"net/http"
	"os"
	"strconv"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// startRoutedJava runs Java's worker in the test's own namespace, where other machines reach it at the gateway of one of them.
func startRoutedJava(t *testing.T, group props, gateway string) *testenv.Worker {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", gateway+":0")
	check(t, err)
	java := testenv.StartJavaConnect(t, with(group, "rest.advertised.host.name", gateway, "rest.advertised.port", strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)))
	testenv.Forward(t, listener, java.ID)
	return java
}

func TestADefaultWorkerServesTheJavaWorkersOfItsGroup(t *testing.T) {
	if !isolated(t) {
		return
	}
	outside := newMachine(t, 1)
	for i, protocol := range []string{"sessioned", "compatible"} {
		t.Run("Java follows, "+protocol, func(t *testing.T) {
			group, leader := newGroup(t, "connect.protocol", protocol), newMachine(t, 10+i)
			leader.startWorker(t, group)
			java := startRoutedJava(t, group, "10.0."+strconv.Itoa(10+i)+".1")
			checkSharedWork(t, leader.calling("127.0.0.1"), java.REST)
			expect(t, java.REST, 200, http.MethodPatch, "/connectors/shared0/config", props{"database.password": "hush"}, mask)
			expect(t, outside.calling(leader.address), 403, http.MethodDelete, "/connectors/shared0?forward=true", nil)
		})
	}
	t.Run("Java leads", func(t *testing.T) {
		group, follower := newGroup(t), newMachine(t, 20)
		java := startRoutedJava(t, group, "10.0.20.1")
		follower.startWorker(t, group)
		checkSharedWork(t, java.REST, follower.calling("127.0.0.1"))
		checkEditsWithMasks(t, follower.calling("127.0.0.1"), group, "masked", props{"connector.class": fileSink, "topics": "none", "file": os.DevNull})
	})
}
