//go:build compat

package cluster

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// awaitRows waits for every row written so far, and checks that none is skipped and no snapshot repeats.
func (table *busyTable) awaitRows(t *testing.T, topic string) {
	t.Helper()
	written := int(table.written.Load()) + 5
	testenv.Eventually(t, func() error {
		var values []string
		streaming := false
		for _, value := range reader(t, topic)() {
			var change struct {
				Op    string
				After struct{ ID int }
			}
			check(t, json.Unmarshal([]byte(value), &change))
			if streaming && change.Op == "r" {
				t.Fatal("a second snapshot was taken")
			}
			streaming = change.Op == "c"
			values = append(values, fmt.Sprint("id:", change.After.ID))
		}
		if reached, _ := checkCounts(t, values); reached["id"] < written {
			return fmt.Errorf("%d of %d rows have arrived", reached["id"], written)
		}
		return nil
	})
}

// The oldest worker leads, so each kind leads a group that has the other in it.
func TestRollingReplacementOfJavaAndBack(t *testing.T) {
	for name, settings := range map[string][]string{
		"sessioned":    {},
		"compatible":   {"connect.protocol", "compatible"},
		"eager":        {"connect.protocol", "eager"},
		"exactly-once": {"exactly.once.source.support", "enabled"},
	} {
		t.Run(name, func(t *testing.T) {
			group, table := newGroup(t, settings...), startBusyTable(t)
			old := testenv.StartJavaConnect(t, group)
			source, topic := table.capture(t, old)
			table.awaitRows(t, topic)
			for _, kind := range []string{"Millrace", "Java"} {
				fresh := starters[kind](t, group)
				checkMixedGroup(t, old, fresh, source)
				table.awaitRows(t, topic)
				old.Terminate(t)
				awaitSpread(t, map[*testenv.Worker]int{fresh: 1}, source)
				table.awaitRows(t, topic)
				old = fresh
			}
			if name == "exactly-once" {
				seen := map[string]bool{}
				for _, r := range testenv.Kafka(t).ReadTopic(t, topic) {
					if seen[string(r.Key)] {
						t.Fatalf("%s came twice", r.Key)
					}
					seen[string(r.Key)] = true
				}
			}
		})
	}
}

// checkMixedGroup has the follower forward requests and task configs to the leader, and the leader forward requests back.
func checkMixedGroup(t *testing.T, leader, follower *testenv.Worker, source string) {
	t.Helper()
	topic := testenv.Unique("lines")
	testenv.Kafka(t).CreateTopic(t, topic, 4)
	var (
		sinks   []string
		written []func() []string
	)
	for range 2 { // Each worker gets at least one of the three connectors.
		name, lines := addFileSink(t, follower, topic, "tasks.max", fmt.Sprint(len(sinks)+2))
		sinks, written = append(sinks, name), append(written, lines)
	}
	owners := awaitSpread(t, map[*testenv.Worker]int{leader: 3, follower: 3}, append(sinks, source)...)
	for task, owner := range owners {
		dash := strings.LastIndexByte(task, '-')
		via := map[string]*testenv.Worker{leader.ID: follower, follower.ID: leader}[owner]
		testenv.Eventually(t, func() error { // Java turns it away during a rebalance.
			return via.REST.Call(t.Context(), http.MethodPost, "/connectors/"+task[:dash]+"/tasks/"+task[dash+1:]+"/restart", nil, nil)
		})
	}
	for partition := range 4 {
		testenv.Kafka(t).Kcat(t, fmt.Sprintf("%d:0\n%[1]d:1\n", partition), "-P", "-t", topic, "-p", fmt.Sprint(partition))
	}
	for i, name := range sinks {
		testenv.Eventually(t, func() error {
			reached, _ := checkCounts(t, written[i]())
			return differ("the lines by partition", reached, map[string]int{"0": 2, "1": 2, "2": 2, "3": 2})
		})
		follower.Call(t, http.MethodDelete, "/connectors/"+name, nil, nil)
	}
}
