package appender

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/iceberg/icebergtest"
)

type faultKind int

const (
	lostRequest faultKind = iota
	lostReply
	lateRequest
	killBefore
	killAfter
	killWithLateRequest
	// In the last two the task stalls before the request, and a successor takes its partitions and reads some records.
	successorCommitsFirst
	successorCommitsLast
	faultKinds
)

// simulation runs two tasks that write three partitions to two tables. Some records add a column.
// With an even seed each record goes to both tables, and with an odd one to either.
type simulation struct {
	world  *world
	random *rand.Rand
	want   map[string][]string
	// faults are by step. Each request of a task is a step.
	faults  map[int]faultKind
	steps   []icebergtest.Request
	running []*worker
	killed  map[*worker]bool
}

func newSimulation(t *testing.T, seed uint64, faults map[int]faultKind) *simulation {
	s := &simulation{random: rand.New(rand.NewPCG(seed, 0)), want: map[string][]string{}, faults: faults, killed: map[*worker]bool{}}
	routing := []connect.Props{{"iceberg.tables": "db.a,db.b"}, {"iceberg.tables.dynamic-enabled": "true", "iceberg.tables.route-field": "to"}}[seed%2]
	records := make([][]string, 3)
	for i := range 30 {
		id, to := fmt.Sprintf("r%02d", i), []string{"db.a", "db.b"}[s.random.IntN(2)]
		extra := []string{"", "", "", `,"x":1`, `,"y":true`}[s.random.IntN(5)]
		records[i%3] = append(records[i%3], fmt.Sprintf(`{"id":%q,"to":%q%s}`, id, to, extra))
		for _, table := range []string{"db.a", "db.b"} {
			if table == to || seed%2 == 0 {
				s.want[table] = append(s.want[table], id)
			}
		}
	}
	s.world = newWorld(t, routing.With(connect.Props{
		"iceberg.tables.auto-create-enabled": "true", "iceberg.tables.evolve-schema-enabled": "true", "iceberg.table.db.b.partition-by": "to",
		"iceberg.control.commit.interval-ms": "1000", "iceberg.tables.write-props.write.parquet.compression-codec": "uncompressed",
	}), records...)
	return s
}

func (s *simulation) fault(k *worker, request icebergtest.Request) icebergtest.Fault {
	s.world.mu.Lock()
	kind, strikes := s.faults[len(s.steps)]
	s.steps = append(s.steps, request)
	wasKilled := s.killed[k]
	s.killed[k] = wasKilled || strikes && killBefore <= kind && kind <= killWithLateRequest
	s.world.mu.Unlock()
	switch {
	case wasKilled:
		return icebergtest.LostRequest
	case !strikes:
		return icebergtest.None
	case kind >= successorCommitsFirst:
		s.succeed(k, kind == successorCommitsFirst)
		return icebergtest.None
	}
	return []icebergtest.Fault{icebergtest.LostRequest, icebergtest.LostReply, icebergtest.LateRequest}[kind%3]
}

func (s *simulation) ownedBy(k *worker) (numbers []int32) {
	for number := range int32(len(s.world.records)) {
		if s.world.owners[number] == k {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// succeed leaves the old task running, as one that has not learnt of its eviction.
func (s *simulation) succeed(old *worker, commits bool) {
	k := s.add(s.ownedBy(old))
	if k != nil && s.check(k, k.read(1+s.random.IntN(6))) && commits {
		s.check(k, k.commit())
	}
}

func (s *simulation) add(numbers []int32) *worker {
	k, err := s.world.start(s.fault)
	s.running = append(s.running, k)
	if err == nil {
		k.compactInline()
		err = k.take(numbers...)
	}
	if !s.check(k, err) {
		return nil
	}
	return k
}

// check ends a task that has an error. Nothing in the simulation may fail one for good.
func (s *simulation) check(k *worker, err error) bool {
	if err == nil {
		return true
	}
	if !connect.IsRetriable(err) && !errors.Is(err, connect.ErrPartitionsLost) {
		s.world.t.Errorf("with the faults %v, a task failed: %v", s.faults, err)
	}
	s.running = slices.DeleteFunc(s.running, func(other *worker) bool { return other == k })
	return false
}

func (s *simulation) run() {
	s.add([]int32{0, 1})
	for range 14 {
		var unowned []int32
		for number := range int32(len(s.world.records)) {
			if !slices.Contains(s.running, s.world.owners[number]) {
				unowned = append(unowned, number)
			}
		}
		if len(unowned) > 0 {
			s.add(unowned)
		}
		if len(s.running) > 0 {
			s.act(s.running[s.random.IntN(len(s.running))])
		}
	}
	if s.random.IntN(4) == 0 {
		clear(s.world.commits) // as Kafka does after a week
	}
	if err := s.world.drain(); err != nil {
		s.world.t.Fatalf("with the faults %v: %v", s.faults, err)
	}
	s.world.warehouse.DeliverLate()
	for table, want := range s.want {
		if got := s.world.rows(table, "id"); !slices.Equal(got, want) {
			s.world.t.Errorf("with the faults %v, %s has\n%v, want\n%v", s.faults, table, got, want)
		}
	}
}

func (s *simulation) act(k *worker) {
	if !s.check(k, k.read(1+s.random.IntN(3))) {
		return
	}
	switch owned := s.ownedBy(k); s.random.IntN(6) {
	case 0:
		s.world.warehouse.DeliverLate()
	case 1: // a rebalance moves one partition
		if len(owned) > 0 && s.check(k, k.give(owned[0])) {
			next := s.running[s.random.IntN(len(s.running))]
			if _, believesItHasIt := next.positions[owned[0]]; believesItHasIt {
				next = k
			}
			s.check(next, next.take(owned[0]))
		}
	case 2:
	default:
		time.Sleep(time.Second)
		s.check(k, k.task.Tick(context.Background()))
	}
}

func simulate(t *testing.T, seed uint64, faults map[int]faultKind) (steps []icebergtest.Request) {
	synctest.Test(t, func(t *testing.T) {
		s := newSimulation(t, seed, faults)
		s.run()
		steps = s.steps
	})
	return steps
}

func TestEachRecordLandsOnceWithAFaultAtAnyStep(t *testing.T) {
	cases := 0
	for seed := range uint64(2) {
		for step, request := range simulate(t, seed, nil) {
			for kind := range faultKinds {
				// Nothing names a file before its commit, so what becomes of a request to the store matters little.
				if toStore := request.Operation == "write" || request.Operation == "read"; toStore && kind != killAfter {
					continue
				}
				cases++
				if cases%faultStride == 0 {
					simulate(t, seed, map[int]faultKind{step: kind})
				}
			}
		}
	}
	t.Log(cases/faultStride, "runs")
}

func TestEachRecordLandsOnceWithManyFaults(t *testing.T) {
	for seed := range uint64(runsWithManyFaults) {
		random, faults := rand.New(rand.NewPCG(seed, 1)), map[int]faultKind{}
		for range 10 {
			faults[random.IntN(150)] = faultKind(random.IntN(int(faultKinds)))
		}
		simulate(t, seed, faults)
	}
}
