//go:build servers

package cluster

import (
	"fmt"
	"net/http"
	"regexp"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// misplacedOffsetEdits edits an offset with kcat in the two usual wrong ways, and then follows the remedy in each trace.
func (w sharedWorker) misplacedOffsetEdits(t *testing.T) {
	kafka, topic := testenv.Kafka(t), w.group["offset.storage.topic"]
	name, want := addCounter(t, w.Worker, "count", "2"), []string{"0:0", "0:1"}
	awaitValues(t, reader(t, name), want...)
	edit := func(key, partition string) {
		w.Call(t, http.MethodPut, "/connectors/"+name+"/stop", nil, nil)
		kafka.Kcat(t, key+`|{"next":1}`+"\n", "-P", "-t", topic, "-K", "|", "-p", partition)
		w.Call(t, http.MethodPut, "/connectors/"+name+"/resume", nil, nil)
	}
	key, rightPartition := fmt.Sprintf(`[%q,{"task":0}]`, name), int32(0)
	w.awaitOffsets(t, name, `"next":2`)
	for _, record := range kafka.ReadTopic(t, topic) {
		if string(record.Key) == key {
			rightPartition = record.Partition
		}
	}
	for cause, mistake := range map[string][2]string{
		"belongs in partition": {key, fmt.Sprint((rightPartition + 1) % 3)},
		"spelled differently":  {fmt.Sprintf(`[%q, {"task": 0}]`, name), fmt.Sprint(rightPartition)},
	} {
		edit(mistake[0], mistake[1])
		trace := awaitState(t, w.Worker, name, "FAILED")
		check(t, lacks("the trace", trace, cause))
		remedy := regexp.MustCompile(`exactly the key (\S+) to partition (\d+)`).FindStringSubmatch(trace)
		edit(remedy[1], remedy[2])
		want = append(want, "0:1")
		awaitValues(t, reader(t, name), want...)
	}
}
