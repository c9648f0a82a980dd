package cluster

import (
	"strings"

	"github.com/millrace-cdc/millrace/internal/kafka"
)

// workerInfo is what a worker tells the other members through its Kafka client id: CLIENT@guarded@HOST:PORT@GOSSIP-PORT@NAME.
// Connect's own metadata has no room for it, and cannot be read during a rebalance.
type workerInfo struct {
	workerID string
	// gossipPort and gossipName are empty if the worker does not gossip.
	gossipPort, gossipName string
}

// guardedMark is in the client id of a worker that restores masked secrets, refuses misspelt keys,
// and signs the requests that it forwards. A Java worker does none of these, nor does a worker of the first release.
const guardedMark = "guarded"

// isGuarded takes a member's id, which starts with its client id.
func isGuarded(memberID string) bool { return strings.Contains(memberID, "@"+guardedMark+"@") }

func (info workerInfo) clientID(base string) string {
	return strings.Join([]string{base, guardedMark, info.workerID, info.gossipPort, info.gossipName}, "@")
}

// workerInfoOf returns the zero value for a Java worker.
func workerInfoOf(member kafka.GroupMember) workerInfo {
	parts := strings.Split(member.ClientID, "@")
	if len(parts) < 4 {
		return workerInfo{}
	}
	parts = parts[len(parts)-3:]
	return workerInfo{workerID: parts[0], gossipPort: parts[1], gossipName: parts[2]}
}

// isPredecessor reports whether other is a process that had this worker's address before it, and so has died.
func isPredecessor(self, other kafka.GroupMember) bool {
	return other.ClientHost == self.ClientHost && workerInfoOf(other).workerID == workerInfoOf(self).workerID
}
