package sink

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
)

// simulate returns the first broken invariant. After the faults, the sink must catch up.
func simulate(t *testing.T, seed uint64, planted defect, faults map[int]fault) (violation error) {
	synctest.Test(t, func(t *testing.T) {
		s := newSimulation(t, seed, planted)
		s.startProcess()
		synctest.Wait()
		for step := 0; s.violation == nil && (step < simSteps || !s.caughtUp()); step++ {
			if f, ok := faults[step]; ok {
				s.inject(f)
			}
			s.step()
			if step == 100*simSteps {
				s.violate("the sink is stuck at %v", s.commits)
			}
		}
		s.finish()
		s.checkPlaces()
		violation = s.violation
	})
	return violation
}

func randomFaults(seed uint64) map[int]fault {
	random, faults := rand.New(rand.NewPCG(seed, 1)), map[int]fault{}
	for range 12 {
		faults[random.IntN(simSteps)] = fault(random.IntN(int(faultKinds)))
	}
	return faults
}

// eachFaultAtEveryStep tries a seed with one fault a run, at every stride-th step.
func eachFaultAtEveryStep(t *testing.T, seed uint64, stride int) {
	for f := range faultKinds {
		for step := int(f) % stride; step < simSteps; step += stride {
			if err := simulate(t, seed, noDefect, map[int]fault{step: f}); err != nil {
				t.Fatalf("seed %d, fault %d at step %d: %v", seed, f, step, err)
			}
		}
	}
}

func manyFaultsInOneRun(t *testing.T, seeds uint64) {
	for seed := range seeds {
		if err := simulate(t, seed, noDefect, randomFaults(seed)); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}

// The long suite leaves out no step, and has many more seeds.
func TestSimulation(t *testing.T) {
	for seed := range uint64(4) { // one for each kind of partitioner, with and without replacing
		eachFaultAtEveryStep(t, seed, 6)
	}
	manyFaultsInOneRun(t, 200)
}

func TestSimulationCatchesPlantedDefects(t *testing.T) {
	for planted, want := range map[defect]string{
		forgetsSegments: "is in both", recordsSegmentsLate: "is in both", acceptsZombies: "is in both",
		commitsTooFar: "is in no object", acksWithoutWrite: "is in no object", forgetsTheClock: "other objects",
		forgetsStale: "still in the old", deletesNeighbours: "is in no object",
	} {
		caught := false
		for seed := uint64(0); seed < 400 && !caught; seed++ {
			caught = strings.Contains(fmt.Sprint(simulate(t, seed, planted, randomFaults(seed))), want)
		}
		if !caught {
			t.Errorf("nothing noticed that %s", planted)
		}
	}
}
