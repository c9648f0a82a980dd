//go:build long

package move

import "testing"

func TestEveryFaultAtEveryRequestIsMendedByTheNextRun(t *testing.T) {
	tryFaults(t, func(string, fault, bool) bool { return true })
}

func TestManyFaultyRunsNeverRunItTwice(t *testing.T) { tryFaultyRuns(t, 300) }
