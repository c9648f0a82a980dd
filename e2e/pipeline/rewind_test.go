//go:build servers

package pipeline_test

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/shop"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// binlogPosition is a moment on one server: as an offset, and as the length of the shop's journal.
type binlogPosition struct {
	offset  map[string]any
	changes int
}

func (p *pipeline) binlogPositions(t *testing.T) []binlogPosition {
	t.Helper()
	var positions []binlogPosition
	for _, s := range p.shops {
		rows, err := s.DB.QueryMaps(t.Context(), "SHOW BINARY LOG STATUS")
		check(t, err)
		offset := map[string]any{"file": rows[0]["File"], "pos": json.Number(rows[0]["Position"])}
		if gtids := rows[0]["Executed_Gtid_Set"]; gtids != "" {
			offset["gtids"] = gtids
		}
		positions = append(positions, binlogPosition{offset, len(s.Journal)})
	}
	return positions
}

// rewindSource edits a source's offset as an operator does. Each change since that position must then reach Kafka exactly
// once more, under the column names of its time, and no earlier one.
func (p *pipeline) rewindSource(t *testing.T, w *testenv.Worker, s *shop.Shop, to binlogPosition) {
	t.Helper()
	w.StopConnector(t, sourceName(s))
	want := p.capturedCounts(t, s)
	withOldName := 0
	for _, change := range s.Journal[to.changes:] {
		want[change.String()]++
		if _, ok := change.Row["note"]; ok && change.Key.Table == "orders_0" {
			withOldName++
		}
	}
	if withOldName == 0 {
		t.Fatal("the rewind covers no row from before the rename")
	}

	topic := p.props["offset.storage.topic"]
	key := fmt.Sprintf(`["%s",{"server":"%s"}]`, sourceName(s), s.Server)
	value, err := json.Marshal(to.offset)
	check(t, err)
	p.kafka.Kcat(t, key+"|"+string(value)+"\n", "-P", "-t", topic, "-K", "|", "-p", p.partitionOf(t, topic, key))

	resume(t, w, sourceName(s))
	p.eventually(t, w, func() error { return shop.Diff(p.capturedCounts(t, s), want) })
}

func (p *pipeline) partitionOf(t *testing.T, topic, key string) string {
	t.Helper()
	listing := p.kafka.Kcat(t, "", "-C", "-t", topic, "-e", "-q", "-f", `%p %k\n`)
	for line := range strings.Lines(listing) {
		if partition, found := strings.CutSuffix(line, " "+key+"\n"); found {
			return partition
		}
	}
	t.Fatalf("%s has no key %s among:\n%s", topic, key, listing)
	return ""
}

// rewindSink empties the bucket and resets the sink's offsets with Kafka's own kafka-consumer-groups.
func (p *pipeline) rewindSink(t *testing.T, w *testenv.Worker) {
	t.Helper()
	w.StopConnector(t, sinkName)
	group, admin := "connect-"+sinkName, p.kafka.Admin(t)
	testenv.Eventually(t, func() error {
		groups, err := admin.DescribeGroups(t.Context(), group)
		if err == nil && groups[group].State != "Empty" {
			return fmt.Errorf("group %s is %s with %d members", group, groups[group].State, len(groups[group].Members))
		}
		return err
	})
	for _, key := range p.store.Keys(t, sinkName) {
		p.store.DeleteObject(t, sinkName, key)
	}
	out, err := exec.CommandContext(t.Context(), "java", "-XX:TieredStopAtLevel=1", "-cp", testenv.JavaClasspath(t),
		"org.apache.kafka.tools.consumer.group.ConsumerGroupCommand", "--bootstrap-server", p.kafka.Addr,
		"--timeout", strconv.FormatInt(testenv.Timeout.Milliseconds(), 10),
		"--group", group, "--reset-offsets", "--all-topics", "--to-earliest", "--execute").CombinedOutput()
	if err != nil || !strings.Contains(string(out), "NEW-OFFSET") {
		t.Fatalf("kafka-consumer-groups: %v\n%s", err, out)
	}
	resume(t, w, sinkName)
}
