package iceberg_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	iceberggo "github.com/apache/iceberg-go"

	"github.com/millrace-cdc/millrace/internal/iceberg"
	"github.com/millrace-cdc/millrace/internal/iceberg/icebergtest"
)

// step is one commit of a script, with the upkeep after it.
type step struct {
	pause        time.Duration // It passes after the commit.
	add, remove  []int
	compact, tag bool
	rows         []int // The table's rows afterwards.
}

func newScript(random *rand.Rand, length int) (script []step) {
	var rows []int
	for i := range length {
		s := step{pause: []time.Duration{time.Minute, 40 * time.Minute, 2 * time.Hour, 4 * day}[random.IntN(4)], tag: random.IntN(4) == 0}
		s.compact = i > 1 && random.IntN(3) == 0
		if !s.compact && (i == 0 || random.IntN(6) > 0) { // Otherwise only a property changes.
			s.add = []int{10 * i, 10*i + 1, 10*i + 2}
			s.remove = slices.DeleteFunc(slices.Clone(rows), func(int) bool { return random.IntN(3) > 0 })
		}
		rows = append(slices.DeleteFunc(slices.Clone(rows), func(row int) bool { return slices.Contains(s.remove, row) }), s.add...)
		s.rows = rows
		script = append(script, s)
	}
	return script
}

// simulation is a table, the script that its writers follow, and the queries that may be running on it.
type simulation struct {
	*fixture
	script []step
	// needed has the files of each snapshot that was checked, and lastLatest the last time when it was seen to be the latest.
	needed     map[int64][]string
	lastLatest map[int64]time.Time
}

func (s *simulation) clone() *simulation {
	f := &fixture{t: s.t, clock: &clock{}}
	f.clock.millis.Store(s.clock.millis.Load())
	f.warehouse = s.warehouse.Clone(f.clock.now)
	return &simulation{fixture: f.other(nil), script: s.script, needed: maps.Clone(s.needed), lastLatest: maps.Clone(s.lastLatest)}
}

func nextStep(m *iceberg.Metadata) int { return m.Properties.GetInt("millrace.next", 0) }

// change writes the files of a step, as the sink would.
func (s *simulation) change(writer *fixture, number int) (*iceberg.Change, error) {
	step := s.script[number]
	base, err := writer.table.Files(s.t.Context())
	if err != nil {
		return nil, err
	}
	attachment := writer.table.NewMetadataLocation("keys")
	properties := map[string]string{"millrace.next": strconv.Itoa(number + 1), "millrace.keys": `{"file":"` + attachment + `"}`}
	change := &iceberg.Change{Base: base, Rewrite: step.compact, Properties: properties, Summary: properties, Check: func(m *iceberg.Metadata) error {
		if nextStep(m) != number {
			return iceberg.ErrConflict
		}
		return nil
	}}
	if step.tag {
		change.Tag, change.TagFor = fmt.Sprint("before-", number), 7*day
	}
	added, positions := step.add, map[iceberggo.DataFile][]uint64{}
	for i, live := range base.Data {
		if !s.exists(live.File.FilePath()) || slices.ContainsFunc(live.Deletes, func(f iceberggo.DataFile) bool { return !s.exists(f.FilePath()) }) {
			return nil, iceberg.ErrNoSuchFile // This writer was frozen for days.
		}
		rows := writer.read(live)
		if step.compact && i != 1 { // The file that stays may share its delete file with the others.
			change.Remove = append(change.Remove, live.File.FilePath())
			added = append(added, slices.DeleteFunc(rows, func(row int) bool { return row < 0 })...)
		} else if slices.ContainsFunc(rows, func(row int) bool { return slices.Contains(step.remove, row) }) {
			change.ReplaceDeletes = append(change.ReplaceDeletes, live.File.FilePath())
			for position, row := range rows {
				if row < 0 || slices.Contains(step.remove, row) {
					positions[live.File] = append(positions[live.File], uint64(position))
				}
			}
		}
	}
	change.Add, err = writer.writeDeletes(positions)
	if len(added) > 0 && err == nil {
		var file *iceberggo.DataFileBuilder
		file, err = writer.writeFile(iceberggo.EntryContentData, nil, len(added), added)
		change.Add = append(change.Add, file.Build())
	}
	return change, errors.Join(err, iceberg.WriteBytes(s.t.Context(), writer.table.IO(), attachment, nil))
}

// run has a writer do the step that it believes is next, and checks what Commit says against what happened.
func (s *simulation) run(writer *fixture) {
	number := nextStep(writer.table.Metadata())
	change, err := s.change(writer, number)
	if err != nil {
		return
	}
	err = writer.table.Commit(s.t.Context(), change)
	if errors.Is(err, iceberg.ErrUnknownOutcome) {
		err = writer.table.Commit(s.t.Context(), change)
	}
	m := s.latest()
	for _, snapshot := range m.Snapshots {
		isThis := snapshot.Summary.Get("millrace.keys") == change.Summary["millrace.keys"]
		if snapshot.Summary.Get("millrace.next") == strconv.Itoa(number+1) && isThis != (err == nil) && !errors.Is(err, iceberg.ErrUnknownOutcome) {
			s.t.Fatalf("step %d: Commit returned %v, and it is %t that the table has its snapshot", number, err, isThis)
		}
	}
	if err == nil && nextStep(m) <= number {
		s.t.Fatalf("step %d: Commit succeeded without effect", number)
	}
	s.check()
	s.clock.advance(s.script[number].pause)
	s.check()
	_ = writer.table.Upkeep(s.t.Context()) // A fault may strike it.
	s.check()
}

// check reads each snapshot that is new, and makes sure that no query would miss a file.
func (s *simulation) check() {
	m := s.latest()
	if m.Head() == nil {
		return
	}
	if m.LastSequenceNumber != int64(nextStep(m)) {
		s.t.Fatalf("%d steps made %d snapshots", nextStep(m), m.LastSequenceNumber)
	}
	sizes := s.warehouse.Sizes()
	for _, snapshot := range m.Snapshots {
		if s.needed[snapshot.ID] != nil {
			continue
		}
		s.needed[snapshot.ID] = append(s.needs(snapshot), strings.Split(snapshot.Summary.Get("millrace.keys"), `"`)[3])
		reader := s.other(nil)
		got, want := s.rowsOf(must(reader.table.FilesAt(s.t.Context(), snapshot))), s.script[snapshot.SequenceNumber-1].rows
		if !slices.Equal(got, want) {
			s.t.Fatalf("snapshot %d has the rows %v, want %v", snapshot.SequenceNumber, got, want)
		}
	}
	s.lastLatest[m.HeadID()] = s.clock.now()
	for id, locations := range s.needed {
		if m.Snapshot(id) == nil && s.clock.now().Sub(s.lastLatest[id]) >= time.Hour {
			continue
		}
		for _, location := range locations {
			if _, found := sizes[location]; !found {
				s.t.Fatalf("%s is gone, and a snapshot needs it (kept: %t)", location, m.Snapshot(id) != nil)
			}
		}
	}
}

// finish has a new writer go on up to a step.
func (s *simulation) finish(until int) {
	writer := s.other(nil)
	for nextStep(writer.table.Metadata()) < until {
		s.run(writer)
		s.warehouse.DeliverLate()
		must(0, writer.table.Refresh(s.t.Context()))
	}
}

// wantNoGarbage lets enough time pass for every old snapshot and every orphan to go.
func (s *simulation) wantNoGarbage() {
	s.warehouse.DeliverLate()
	s.clock.advance(8 * day)
	writer := s.other(nil)
	attachment := writer.table.Metadata().Properties["millrace.keys"]
	writer.commit(&iceberg.Change{})
	s.clock.advance(2 * time.Hour)
	writer.upkeep()
	want := append(s.needs(s.latest().Head()), strings.Split(attachment, `"`)[3], foreignFile)
	slices.Sort(want)
	if got := slices.Sorted(maps.Keys(s.warehouse.Sizes())); !slices.Equal(got, slices.Compact(want)) {
		s.t.Fatalf("the store has\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

const foreignFile = "s3://warehouse/shop/orders/data/00000-0-spark.parquet"

// faults make what happens to a writer's requests, from the one that is struck. They may let another writer go on meanwhile.
var faults = []struct {
	name  string
	first icebergtest.Fault
	// With crashes, all the later requests are lost too. With freezes, another writer works for days before the request is sent.
	crashes, freezes bool
}{
	{name: "a crash", first: icebergtest.LostRequest, crashes: true},
	{name: "a crash before the reply", first: icebergtest.LostReply, crashes: true},
	{name: "a crash and a late request", first: icebergtest.LateRequest, crashes: true},
	{name: "a lost reply", first: icebergtest.LostReply},
	{name: "a late request", first: icebergtest.LateRequest},
	{name: "a freeze", freezes: true},
	{name: "a freeze and a lost reply", first: icebergtest.LostReply, freezes: true},
}

func TestASampleOfTheSimulation(t *testing.T) {
	simulate(t, 2, func(random *rand.Rand, r icebergtest.Request) bool {
		return r.Operation == "commit" && random.IntN(20) == 0 || random.IntN(400) == 0
	})
}

// simulate strikes the requests of each commit, and of the upkeep after it, with each fault for which picks is true.
func simulate(t *testing.T, seeds int, picks func(*rand.Rand, icebergtest.Request) bool) {
	const steps, stepsAfter = 6, 2
	for seed := range seeds {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		f := newFixture(t, map[string]string{"format-version": strconv.Itoa(2 + seed%2), "history.expire.max-snapshot-age-ms": "3600000"})
		must(0, iceberg.WriteBytes(t.Context(), f.warehouse, foreignFile, nil))
		base := &simulation{fixture: f, script: newScript(random, steps+stepsAfter), needed: map[int64][]string{}, lastLatest: map[int64]time.Time{}}
		for number := range steps {
			before := base.clone()
			var requests []icebergtest.Request
			var deletes atomic.Int32
			base.run(base.other(func(r icebergtest.Request) icebergtest.Fault {
				if r.Operation == "delete" { // These run side by side.
					deletes.Add(1)
				} else {
					requests = append(requests, r)
				}
				return icebergtest.None
			}))
			requests = append(requests, slices.Repeat([]icebergtest.Request{{Operation: "delete"}}, int(deletes.Load()))...)
			for struck, request := range requests {
				for _, fault := range faults {
					if !picks(random, request) {
						continue
					}
					t.Run(fmt.Sprintf("seed %d, step %d, %s at request %d, a %s", seed, number, fault.name, struck, request.Operation), func(t *testing.T) {
						before.t = t
						s := before.clone()
						var count atomic.Int32
						s.run(s.other(func(icebergtest.Request) icebergtest.Fault {
							switch n := int(count.Add(1)) - 1; {
							case n == struck && fault.freezes && request.Operation != "delete":
								s.clock.advance(4 * day)
								s.finish(number + stepsAfter)
								return fault.first
							case n == struck:
								return fault.first
							case n > struck && fault.crashes:
								return icebergtest.LostRequest
							}
							return icebergtest.None
						}))
						s.finish(number + stepsAfter)
						s.wantNoGarbage()
					})
				}
			}
		}
		base.wantNoGarbage()
	}
}
