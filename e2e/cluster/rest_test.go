//go:build servers

package cluster

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
)

// Three workers take the requests in turn, so each route is also reached through one that must forward it.
func TestRESTAnswersAsJavaDid(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile(recordedPath)
	check(t, err)
	var recorded []answer
	for line := range strings.Lines(string(text)) {
		recorded = append(recorded, answer{})
		check(t, json.Unmarshal([]byte(line), &recorded[len(recorded)-1]))
	}
	group := newGroup(t)
	compareAnswers(t, recorded, runScript(t, startWorker(t, group), startWorker(t, group), startWorker(t, group)))
}
