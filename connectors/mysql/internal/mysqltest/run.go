package mysqltest

import (
	"sync"
	"testing"
)

// Run replays the scenarios from their recordings in testdata. Under the build tag "record" it plays
// them on a real server instead, and writes the recordings.
func Run(t *testing.T, release Release, scenarios Scenarios) {
	if recordScenarios != nil {
		recordScenarios(t, release, scenarios)
		return
	}
	t.Parallel()
	// Scenarios mostly wait for the connector's timers, so all run at once and not only as many as there are cores.
	var running sync.WaitGroup
	for name, play := range scenarios {
		running.Go(func() {
			t.Run(name, func(t *testing.T) { play(newReplay(t, release, newPlayer(t))) })
		})
	}
	running.Wait()
}
