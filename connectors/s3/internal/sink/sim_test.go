package sink

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/cut"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/replace"
)

type fault int

const (
	kill        fault = iota // requests already sent may still land
	zombie                   // a new owner starts, and the old one runs on
	loseReply                // a request lands, and its sender sees an error
	landLate                 // the sender sees an error, and the request lands later
	loseRequest              // the sender sees an error, and the request never lands
	rebalance
	faultKinds
)

const (
	simSteps     = 120
	simLogLength = 24
)

type entry struct {
	line     string // empty for a null value
	marker   bool   // takes an offset and is not delivered
	written  bool
	hour     string
	arrivals map[string]bool
}

// simulation runs real tasks on a fake clock. Between two steps every goroutine
// is at rest, so the seed decides the order in which things happen.
type simulation struct {
	world
	random     *rand.Rand
	config     *Config
	wallclock  bool
	memory     int64
	partitions []connect.TopicPartition
	logs       map[connect.TopicPartition][]entry
	processes  []*process
	// resets holds where each partition was reset to, if an earlier run has filled the bucket.
	resets map[connect.TopicPartition]int64
}

func newSimulation(t *testing.T, seed uint64, planted defect) *simulation {
	s := &simulation{
		world: world{
			defect: planted, commits: map[connect.TopicPartition]connect.Commit{},
			objects: map[string]string{}, notes: map[string]string{}, holder: map[string]string{},
		},
		random: rand.New(rand.NewPCG(seed, 0)), wallclock: seed%2 == 0,
		partitions: []connect.TopicPartition{{Topic: "east"}, {Topic: "west"}},
		logs:       map[connect.TopicPartition][]entry{},
	}
	props := hourly("RecordField").With(connect.Props{
		"flush.size":                  strconv.Itoa(pick(s, 2, 5, 1000)),
		"rotate.interval.ms":          pick(s, "-1", "-1", "1800000"),
		"rotate.schedule.interval.ms": pick(s, "600000", "5400000"),
		"behavior.on.null.values":     "ignore",
		"millrace.spill.max.bytes":    pick(s, "0", "65536"),
		replace.Setting:               strconv.FormatBool(seed%4 >= 2),
	})
	if s.wallclock {
		props["timestamp.extractor"] = "Wallclock"
	}
	s.config, s.memory = parse(t, props), pick[int64](s, 4<<10, 1<<20)
	s.config.partSize = pick[int64](s, 60, 1<<20)
	for _, tp := range s.partitions {
		for offset := range simLogLength {
			s.logs[tp] = append(s.logs[tp], s.newEntry(tp, offset))
		}
	}
	if s.config.replace {
		s.landEarlierRun()
	}
	return s
}

func pick[T any](s *simulation, choices ...T) T { return choices[s.random.IntN(len(choices))] }

func (s *simulation) newEntry(tp connect.TopicPartition, offset int) entry {
	e := entry{arrivals: map[string]bool{}}
	switch s.random.IntN(12) {
	case 0:
		e.marker = true
	case 1:
	case 2:
		e.line, e.written = fmt.Sprintf(`{"id":"%s-%d"}`, tp, offset), s.wallclock
	default:
		ts := s.random.Int64N(3 * time.Hour.Milliseconds())
		e.line, e.written = fmt.Sprintf(`{"id":"%s-%d","ts":%d}`, tp, offset, ts), true
		e.hour = hourOf(time.UnixMilli(ts))
	}
	return e
}

// landEarlierRun fills the bucket with cuts of other lengths, and resets each partition to anywhere.
func (s *simulation) landEarlierRun() {
	s.old, s.resets = map[string]oldObject{}, map[connect.TopicPartition]int64{}
	for _, tp := range s.partitions {
		for start := 0; start < simLogLength; {
			end := min(start+1+s.random.IntN(8), simLogLength)
			s.landEarlierCut(tp, start, end)
			start = end
		}
		s.resets[tp] = s.random.Int64N(simLogLength)
		s.commits[tp] = connect.Commit{Offset: s.resets[tp]}
	}
}

func (s *simulation) landEarlierCut(tp connect.TopicPartition, start, end int) {
	var keys []string
	var note replace.Note
	open, lines := map[string]string{}, map[string][]string{}
	for offset := start; offset < end; offset++ {
		e := s.logs[tp][offset]
		if !e.written {
			continue
		}
		directory := pick(s, "/earlier/", cmp.Or(e.hour, hourOf(time.Now())))
		if open[directory] == "" {
			open[directory] = fmt.Sprintf("topics/merged%s%s+0+%010d.json", directory, tp.Topic, offset)
			keys = append(keys, open[directory])
			if len(keys) == 1 {
				note.Start = int64(offset)
			}
		}
		lines[open[directory]] = append(lines[open[directory]], e.line)
		note.End, note.Objects = int64(offset+1), len(keys)
	}
	for _, key := range keys {
		s.old[key] = oldObject{pick(s, note, replace.Note{Start: note.Start}).String(), lines[key]}
	}
}

func (s *simulation) oldHolder(line string) string {
	for key, o := range s.old {
		if slices.Contains(o.lines, line) {
			return key
		}
	}
	return ""
}

func (s *simulation) owner() *process { return s.processes[len(s.processes)-1] }

func (s *simulation) idle() (idle []*process) {
	for _, p := range s.processes {
		if !p.busy.Load() && !p.ended {
			idle = append(idle, p)
		}
	}
	return idle
}

func (s *simulation) step() {
	switch idle, n := s.idle(), s.random.IntN(20); {
	case s.owner().ended:
		s.startProcess()
	case n < 11 && len(s.inFlight) > 0:
		r := s.take()
		r.answer(s.land(r))
	case n < 13 || len(idle) == 0:
		s.mu.Lock() // orders the steps so far before whatever a timeout sets off
		pause := pick(s, time.Second, 7*time.Minute, 25*time.Minute)
		s.mu.Unlock()
		time.Sleep(pause)
	case n < 17:
		pick(s, idle...).consume(pick(s, s.partitions...), 1+s.random.Int64N(5))
	case n < 19:
		p := pick(s, idle...)
		p.do(p.task.Tick)
	default:
		p := pick(s, idle...)
		p.do(p.flush)
	}
	synctest.Wait()
}

func (s *simulation) take() *request {
	i := s.random.IntN(len(s.inFlight))
	r := s.inFlight[i]
	s.inFlight = slices.Delete(s.inFlight, i, i+1)
	return r
}

func (s *simulation) land(r *request) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := r.land()
	s.checkNothingIsLost()
	return err
}

func (s *simulation) inject(f fault) {
	switch owner := s.owner(); {
	case f == kill || f == zombie:
		s.mu.Lock()
		owner.killed = f == kill
		s.mu.Unlock()
		s.startProcess()
	case f == rebalance && slices.Contains(s.idle(), owner):
		owner.handOver(pick(s, s.partitions...))
	case f == rebalance || len(s.inFlight) == 0:
	case f == landLate:
		r := pick(s, s.inFlight...)
		r.answer(r.lost)
	default:
		r := s.take()
		if f == loseReply {
			_ = s.land(r)
		}
		r.answer(r.lost)
	}
	synctest.Wait()
}

func (s *simulation) checkNothingIsLost() {
	for tp, commit := range s.commits {
		for offset, e := range s.logs[tp][:commit.Offset] {
			if e.written && s.holder[e.line+"\n"] == "" && s.oldHolder(e.line) == "" {
				s.violate("%s is committed at %d, but offset %d is in no object", tp, commit.Offset, offset)
			}
		}
	}
}

func (s *simulation) checkPlaces() {
	for tp, log := range s.logs {
		for offset, e := range log {
			key, oldKey := s.holder[e.line+"\n"], s.oldHolder(e.line)
			switch {
			case oldKey != "" && (key != "" || int64(offset) >= s.resets[tp]):
				s.violate("%s is still in the old object %s", e.line, oldKey)
			case oldKey != "":
			case e.written != (key != ""):
				s.violate("%s is in the object %q", e.line, key)
			case !e.written:
			case s.wallclock && !e.arrivals["/"+strings.Split(key, "/")[2]+"/"]:
				s.violate("%s is in %s, but arrived in %v", e.line, key, e.arrivals)
			case !s.wallclock && !strings.Contains(key, e.hour):
				s.violate("%s is in %s", e.line, key)
			}
		}
	}
}

func (s *simulation) caughtUp() bool {
	return !slices.ContainsFunc(s.partitions, func(tp connect.TopicPartition) bool {
		return s.commits[tp] != cut.RestingCommit(simLogLength, cut.Span{})
	})
}

// finish closes every task and lets the last requests land.
func (s *simulation) finish() {
	for len(s.inFlight) > 0 || slices.ContainsFunc(s.processes, func(p *process) bool { return !p.ended }) {
		if idle := s.idle(); len(idle) > 0 {
			idle[0].do(func(context.Context) error { idle[0].end(); return nil })
		} else {
			r := s.take()
			r.answer(s.land(r))
		}
		synctest.Wait()
	}
}

// simulate returns the first broken promise. After the faults, the sink must catch up.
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
			if err := simulate(t, seed, sound, map[int]fault{step: f}); err != nil {
				t.Fatalf("seed %d, fault %d at step %d: %v", seed, f, step, err)
			}
		}
	}
}

func manyFaultsInOneRun(t *testing.T, seeds uint64) {
	for seed := range seeds {
		if err := simulate(t, seed, sound, randomFaults(seed)); err != nil {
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
		forgetsCuts: "is in both", recordsCutsLate: "is in both", acceptsZombies: "is in both",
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
