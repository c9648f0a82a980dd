package sink

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/replace"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/segment"
)

type fault int

const (
	kill        fault = iota // requests already sent may still take effect
	zombie                   // a new owner starts, and the old one runs on
	loseReply                // a request takes effect, and its sender sees an error
	applyLate                // the sender sees an error, and the request takes effect later
	loseRequest              // the sender sees an error, and the request never takes effect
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
// is blocked, so the seed decides the order in which things happen.
type simulation struct {
	backend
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
		backend: backend{
			defect: planted, commits: map[connect.TopicPartition]connect.Commit{},
			objects: map[string]string{}, metadataByKey: map[string]string{}, keyOfLine: map[string]string{},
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
		s.writeEarlierRun()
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

// writeEarlierRun fills the bucket with segments of other lengths, and resets each partition to anywhere.
func (s *simulation) writeEarlierRun() {
	s.old, s.resets = map[string]oldObject{}, map[connect.TopicPartition]int64{}
	for _, tp := range s.partitions {
		for start := 0; start < simLogLength; {
			end := min(start+1+s.random.IntN(8), simLogLength)
			s.writeEarlierSegment(tp, start, end)
			start = end
		}
		s.resets[tp] = s.random.Int64N(simLogLength)
		s.commits[tp] = connect.Commit{Offset: s.resets[tp]}
	}
}

func (s *simulation) writeEarlierSegment(tp connect.TopicPartition, start, end int) {
	var keys []string
	var metadata segment.ObjectMetadata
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
				metadata.Start = int64(offset)
			}
		}
		lines[open[directory]] = append(lines[open[directory]], e.line)
		metadata.End, metadata.Objects = int64(offset+1), len(keys)
	}
	for _, key := range keys {
		s.old[key] = oldObject{pick(s, metadata, segment.ObjectMetadata{Start: metadata.Start}).String(), lines[key]}
	}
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
		r.answer(s.apply(r))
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

func (s *simulation) apply(r *request) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := r.apply()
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
	case f == applyLate:
		r := pick(s, s.inFlight...)
		r.answer(r.lost)
	default:
		r := s.take()
		if f == loseReply {
			_ = s.apply(r)
		}
		r.answer(r.lost)
	}
	synctest.Wait()
}

// finish closes every task and lets the last requests take effect.
func (s *simulation) finish() {
	for len(s.inFlight) > 0 || slices.ContainsFunc(s.processes, func(p *process) bool { return !p.ended }) {
		if idle := s.idle(); len(idle) > 0 {
			idle[0].do(func(context.Context) error { idle[0].end(); return nil })
		} else {
			r := s.take()
			r.answer(s.apply(r))
		}
		synctest.Wait()
	}
}
