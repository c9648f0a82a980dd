//go:build !compat

package javatest

import (
	"os"
	"strings"
	"testing"
)

func refresh(_ *testing.T, _ string, cases []Case) []Case { return cases }

// ReplayGenerated checks answer against checksums of what Java answered to the
// questions of the first seeds. With the tag compat it asks Java, for many more.
func ReplayGenerated(t *testing.T, seeds int, generate func(seed int) Question, answer Answer) {
	text, err := os.ReadFile(digestsPath)
	digests := strings.Fields(string(text))
	if err != nil || len(digests) != seeds {
		t.Fatalf("%s should have %d entries; run make compat-plugins RECORD=1: %v", digestsPath, seeds, err)
	}
	for seed, want := range digests {
		if ask := generate(seed); digest(answer(t, ask)) != want {
			t.Errorf("seed %d differs from Java's answer; make compat-plugins shows how: %+v", seed, ask.Plugins)
		}
	}
}
