//go:build servers

package cluster

import (
	"fmt"
	"net/http"
	"regexp"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// strayEdits makes the two usual slips with kcat, and then does just what each trace says.
func (r taskRig) strayEdits(t *testing.T) {
	kafka, topic := testenv.Kafka(t), r.group["offset.storage.topic"]
	name, want := addCounter(t, r.Worker, "count", "2"), []string{"0:0", "0:1"}
	awaitValues(t, reader(t, name), want...)
	edit := func(key, partition string) {
		r.Call(t, http.MethodPut, "/connectors/"+name+"/stop", nil, nil)
		kafka.Kcat(t, key+`|{"next":1}`+"\n", "-P", "-t", topic, "-K", "|", "-p", partition)
		r.Call(t, http.MethodPut, "/connectors/"+name+"/resume", nil, nil)
	}
	key, home := fmt.Sprintf(`[%q,{"task":0}]`, name), int32(0)
	r.awaitOffsets(t, name, `"next":2`)
	for _, record := range kafka.ReadTopic(t, topic) {
		if string(record.Key) == key {
			home = record.Partition
		}
	}
	for cause, slip := range map[string][2]string{
		"belongs in partition": {key, fmt.Sprint((home + 1) % 3)},
		"spelled differently":  {fmt.Sprintf(`[%q, {"task": 0}]`, name), fmt.Sprint(home)},
	} {
		edit(slip[0], slip[1])
		trace := awaitState(t, r.Worker, name, "FAILED")
		check(t, lacks("the trace", trace, cause))
		remedy := regexp.MustCompile(`exactly the key (\S+) to partition (\d+)`).FindStringSubmatch(trace)
		edit(remedy[1], remedy[2])
		want = append(want, "0:1")
		awaitValues(t, reader(t, name), want...)
	}
}
