//go:build servers && !linux

package cluster

import "testing"

func TestADefaultWorkerRefusesOtherMachines(t *testing.T) {
	t.Fatal("this test needs Linux's network namespaces; run it on Linux, or leave it out with -skip")
}
