package warehouse

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

var simulatedTables = []string{"orders_0", "orders_1", "items"}

// simulation lets anything happen before and after each of the loop's requests, and fails some of them.
type simulation struct {
	t      *testing.T
	random *rand.Rand
	world  *world
}

func (s *simulation) change() {
	w, name := s.world, simulatedTables[s.random.IntN(len(simulatedTables))]
	switch t, n := w.tables[name], s.random.IntN(100); {
	case n < 15:
		w.write(name, s.random.IntN(4))
	case n < 16:
		w.truncate(name)
	case n < 19:
		w.dropPartition(name, s.random.IntN(4))
	case n < 21, n < 35 && t.gaps.MendRequested && t.reload.Order == "":
		w.beginReload(name)
	case n < 23:
		t.reload.Order = "" // It is stopped, or fails.
	case n < 65:
		w.continueReload(name)
	case n < 72:
		w.lose(name, s.random.IntN(2) == 0)
	default:
		w.land(name, 1+s.random.IntN(3))
	}
}

func (s *simulation) disturb(string) error {
	s.checkNoLiveRowIsHidden()
	for range s.random.IntN(6) {
		s.change()
	}
	if s.random.IntN(15) == 0 {
		return errDown
	}
	return nil
}

// checkNoLiveRowIsHidden wants each key to show that has landed since MySQL last lacked it.
func (s *simulation) checkNoLiveRowIsHidden() {
	for name, t := range s.world.tables {
		floor := s.world.storedFloor(name)
		for key, inserted := range t.rows {
			if order := t.landed[key]; order >= inserted && order < floor.Order {
				s.t.Errorf("the floor %s of %s hides row %d, which landed with the order %s", floor.Order, name, key, order)
			}
		}
	}
}

func (s *simulation) run() {
	w := s.world
	w.request = s.disturb
	current, zombie := w.start(s.t), w.start(s.t)
	for range 150 {
		w.now = w.now.Add(time.Duration(s.random.IntN(4000)) * time.Millisecond)
		switch n := s.random.IntN(40); {
		case n < 1:
			current, zombie = w.start(s.t), current
		case n < 3:
			zombie.follow()
		case n < 6:
			zombie.act()
		case n < 24:
			current.follow()
		default:
			current.act()
		}
		s.checkNoLiveRowIsHidden()
	}
	w.request = func(string) error { return nil }
	s.settle(current)
}

// settle wants MySQL's rows above the stored floors, once nothing goes wrong any more.
func (s *simulation) settle(current *task) {
	w := s.world
	var last *report
	for range 6 {
		for _, name := range simulatedTables {
			if w.tables[name].gaps.MendRequested {
				w.reload(name)
			}
			w.land(name, len(w.tables[name].topic))
		}
		w.now = w.now.Add(time.Minute)
		last = current.round()
	}
	if len(last.suspects) > 0 {
		s.t.Errorf("still suspect: %v", last.suspects)
	}
	for name, t := range w.tables {
		shown := maps.Clone(t.landed)
		maps.DeleteFunc(shown, func(_ int, order string) bool { return order < w.storedFloor(name).Order })
		if got, want := slices.Sorted(maps.Keys(shown)), slices.Sorted(maps.Keys(t.rows)); !slices.Equal(got, want) {
			s.t.Errorf("%s shows the keys %v, and MySQL has %v", name, got, want)
		}
	}
}

func TestNoStoredFloorEverHidesALiveRow(t *testing.T) {
	for seed := range uint64(100) {
		passed := t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := &simulation{t: t, random: rand.New(rand.NewPCG(seed, 0)), world: newWorld(t, nil, nil, simulatedTables...)}
			s.run()
		})
		if !passed {
			return
		}
	}
}
