package cluster

import (
	"testing"

	"github.com/millrace-cdc/millrace/internal/kafka"
)

func TestOnlyTheSameAddressOnTheSameHostIsAPredecessor(t *testing.T) {
	member := func(host, base string, info workerInfo) kafka.GroupMember {
		return kafka.GroupMember{ClientID: info.clientID(base), ClientHost: host}
	}
	own := workerInfo{workerID: "[::1]:8083", gossipPort: "7946", gossipName: "NOW"}
	self := member("/10.0.0.1", "team@example", own)
	if workerInfoOf(self) != own {
		t.Errorf("the client id reads %+v", workerInfoOf(self))
	}
	for _, c := range []struct {
		other kafka.GroupMember
		want  bool
	}{
		{member("/10.0.0.1", "millrace", workerInfo{workerID: own.workerID}), true},
		{member("/10.0.0.2", "millrace", workerInfo{workerID: own.workerID}), false},
		{member("/10.0.0.1", "millrace", workerInfo{workerID: "[::1]:8084"}), false},
		{kafka.GroupMember{ClientID: "connect-[::1]:8083", ClientHost: "/10.0.0.1"}, false},
	} {
		if isPredecessor(self, c.other) != c.want {
			t.Errorf("%+v: want %v", c.other, c.want)
		}
	}
}
