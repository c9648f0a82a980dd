//go:build servers && long

package chaos

import (
	"flag"
	"fmt"
	"regexp"
	"slices"
	"testing"
	"time"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed; odd ones run exactly once")
	seeds     = flag.Uint64("seeds", 1, "how many seeds to run")
	faults    = flag.Int("faults", 6, "faults for each seed")
	only      = flag.String("only", "", "a regular expression of the kinds of fault to use")
	longest   = flag.Duration("longest", 4*time.Second, "the longest that a fault lasts")
)

func TestChaos(t *testing.T) {
	s := startEnv(t)
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := s.startRun(t, seed, seed%2 == 1)
			stopWriting, stopCreating := r.keepWriting(t, 20*time.Millisecond), r.keepCreatingTables(t)
			kinds := slices.DeleteFunc(r.faults(), func(f fault) bool { return !regexp.MustCompile(*only).MatchString(f.name) })
			r.injectFaults(t, kinds, *faults, *longest)
			stopCreating()
			stopWriting()
			landed := r.awaitLanded(t)
			checkVerifyFindsFaults(t, r.shop, landed)
			r.checkMirrorHistory(t)
			compacted, err := r.configTopicWasCompacted(t.Context())
			check(t, err)
			t.Logf("%d changes landed as %d rows; the config topic was compacted: %v", len(r.shop.Journal), len(landed), compacted)
		})
	}
}
