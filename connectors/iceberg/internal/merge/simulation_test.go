package merge

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	iceberggo "github.com/apache/iceberg-go"

	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/compact"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/datafile"
	"github.com/millrace-cdc/millrace/internal/iceberg"
	"github.com/millrace-cdc/millrace/internal/iceberg/icebergtest"
)

const offsetsProperty = "millrace.offsets"

// fault is what happens at one request of the writer.
type fault struct {
	name    string
	request icebergtest.Fault
	// kill fails all later requests of that writer.
	kill bool
	// before runs while the writer is held up.
	before func(*simulation)
}

var faults = []fault{
	{name: "a kill before a request", request: icebergtest.LostRequest, kill: true},
	{name: "a kill after a request", request: icebergtest.LostReply, kill: true},
	{name: "a kill with a request under way", request: icebergtest.LateRequest, kill: true},
	{name: "a lost request", request: icebergtest.LostRequest},
	{name: "a lost reply", request: icebergtest.LostReply},
	{name: "a late request", request: icebergtest.LateRequest},
	{name: "a zombie", before: (*simulation).takeOver},
	{name: "another engine's compaction", before: func(s *simulation) { s.lake.compactAsOther(s.random) }},
}

// defect is planted to show that the simulation notices it. Its functions may be nil.
type defect struct {
	name                               string
	afterOpen, afterApply, afterCommit func(*Table)
	catalog                            func(iceberg.Catalog) iceberg.Catalog
}

// simulation reads a history into a table, and compares each snapshot with the model. Its seed also chooses the kind of table.
type simulation struct {
	lake    *lake
	random  *rand.Rand
	history *history
	env     *compact.Env
	defect  defect

	mu     sync.Mutex
	steps  int
	faults map[int]fault

	// checked has the offsets of each snapshot, by its id.
	checked map[int64]offsets
	wrong   error
}

const recordsPerRound = 5

func simulate(tb testing.TB, seed uint64, changes int, planned map[int]fault, planted defect) (steps int, wrong error) {
	options := lakeOptions{version: 2 + int(seed&1), keyless: seed&2 != 0, partitioned: seed&4 != 0}
	if seed%3 == 0 {
		options.properties = map[string]string{"millrace.compaction.enabled": "false"}
	}
	s := &simulation{lake: newLake(tb, options), random: rand.New(rand.NewPCG(seed, 19)), faults: planned, defect: planted, checked: map[int64]offsets{}}
	s.history = newHistory(s.random, changes, options.keyless)
	s.env = s.lake.newEnv([]int64{64 << 20, 4 << 10}[s.random.IntN(2)], []int64{0, 1 << 30, 1 << 30}[s.random.IntN(3)])
	defer s.env.Space.Pool.Close()
	if seed%3 == 1 {
		s.env.MaxInline = 0
	}
	s.run()
	if used := s.env.Space.Budget.Used(); used != 0 || len(s.lake.doubts) > 0 {
		s.fail("%d bytes are still held, and there are the doubts %q", used, s.lake.doubts)
	}
	return s.steps, s.wrong
}

func (s *simulation) fail(format string, args ...any) {
	s.wrong = cmp.Or(s.wrong, fmt.Errorf(format, args...))
}

func (s *simulation) run() {
	for failures := 0; s.wrong == nil; failures++ {
		err := s.runWriter()
		if err == nil {
			break
		}
		if failures > 2*len(s.faults) || len(s.faults) == 0 {
			s.fail("the writer has failed more often than the faults explain: %w", err)
		}
	}
	s.lake.warehouse.DeliverLate()
	clear(s.checked) // Upkeep must have left every snapshot's files.
	s.checkSnapshots()
	if got := s.rowsOf(s.lake.head()); !slices.Equal(got, s.history.final) {
		s.fail("the table ends with %q, and the sources with %q", got, s.history.final)
	}
}

func (s *simulation) runWriter() error {
	killed := false
	client := s.lake.warehouse.WithFaults(func(icebergtest.Request) icebergtest.Fault {
		s.mu.Lock()
		defer s.mu.Unlock()
		if killed {
			return icebergtest.LostRequest
		}
		f := s.faults[s.steps]
		s.steps, killed = s.steps+1, f.kill
		if f.before != nil {
			f.before(s)
		}
		return f.request
	})
	table, at, err := s.open(s.env, client)
	if err != nil {
		return err
	}
	defer table.Close()
	for at != s.history.end() && err == nil && s.wrong == nil {
		at, err = s.round(table, at)
		s.checkSnapshots()
		if s.random.IntN(4) == 0 && err == nil {
			s.lake.now = s.lake.now.Add(rememberFor + time.Hour)
		}
	}
	return err
}

// takeOver lets another task write the table, which makes a zombie of the one that is held up.
func (s *simulation) takeOver() {
	env := s.lake.newEnv(64<<20, 0)
	table, at, err := s.open(env, s.lake.warehouse)
	if err == nil {
		_, err = s.round(table, at)
		table.Close()
	}
	if err != nil && !errors.Is(err, ErrOtherWriter) { // A late request may have come first.
		s.fail("the new task: %w", err)
	}
}

func (s *simulation) open(env *compact.Env, catalog iceberg.Catalog) (*Table, offsets, error) {
	if s.defect.catalog != nil {
		catalog = s.defect.catalog(catalog)
	}
	table, err := s.lake.open(env, catalog)
	if err != nil {
		return nil, offsets{}, err
	}
	plant(s.defect.afterOpen, table)
	return table, parseOffsets(table.files.Metadata.Properties[offsetsProperty]), nil
}

func plant(f func(*Table), table *Table) {
	if f != nil {
		f(table)
	}
}

func parseOffsets(text string) (at offsets) {
	_, _ = fmt.Sscan(text, &at[0], &at[1]) // No text means the start.
	return at
}

// round reads on in both partitions, and commits.
func (s *simulation) round(table *Table, at offsets) (offsets, error) {
	ctx := s.lake.ctx
	for _, partition := range s.random.Perm(2) {
		records := s.history.partitions[partition][at[partition]:]
		records = records[:min(len(records), 1+s.random.IntN(2*recordsPerRound))]
		at[partition] += len(records)
		err := s.apply(table, records)
		plant(s.defect.afterApply, table)
		if err == nil && s.random.IntN(4) == 0 {
			err = table.Upkeep(ctx)
		}
		if err != nil {
			return at, err
		}
	}
	if s.random.IntN(2) == 0 {
		s.lake.warehouse.DeliverLate()
	}
	stored := map[string]string{offsetsProperty: fmt.Sprint(at[0], at[1])}
	commit := Commit{Properties: stored, Summary: stored}
	if s.history.isComplete(at) {
		commit.Complete = s.lake.now
	}
	err := table.Commit(ctx, commit)
	if err != nil {
		return at, err
	}
	plant(s.defect.afterCommit, table)
	return at, table.Upkeep(ctx)
}

func (s *simulation) apply(table *Table, records []record) (err error) {
	batch := NewBatch(table.env.Space)
	defer batch.Free()
	for _, r := range records {
		row := rowOf(r.source, r.id, r.value, r.order)
		if len(table.layout.Schema.Fields) == extraID {
			row = row.AppendString(backfill)
		}
		switch r.kind {
		case upsertRecord:
			err = batch.Upsert(row)
		case deleteRecord:
			err = batch.Delete(row)
		case floorRecord:
			table.RaiseFloor(shardOf(r.source), orderText(r.order))
		case addColumnRecord:
			err = table.Apply(s.lake.ctx, batch)
			if err == nil {
				schema := iceberggo.NewSchema(0, append(baseColumns(), column(extraID, "extra", iceberggo.StringType{}))...)
				err = table.Alter(s.lake.ctx, layoutOf(schema, false), func(dst, old datafile.Row) (datafile.Row, error) {
					return append(dst, old...).AppendString(backfill), nil
				})
			}
		}
		if err != nil {
			return err
		}
	}
	return table.Apply(s.lake.ctx, batch)
}

// checkSnapshots compares each new snapshot with the model. Since offsets never go back, no reader sees an older row.
func (s *simulation) checkSnapshots() {
	m := s.lake.head().Metadata
	for _, snapshot := range m.Snapshots {
		if _, done := s.checked[snapshot.ID]; done {
			continue
		}
		var before offsets
		knowsParent := snapshot.ParentID == nil
		if !knowsParent {
			before, knowsParent = s.checked[*snapshot.ParentID]
		}
		at := before
		if text := snapshot.Summary.Get(offsetsProperty); text != "" {
			at = parseOffsets(text)
		} else if !knowsParent {
			continue
		}
		s.checked[snapshot.ID] = at
		want, hasColumn := s.history.rowsAfter(at)
		files := must(s.lake.other.FilesAt(s.lake.ctx, snapshot))
		columns := must(m.SchemaByID(*snapshot.SchemaID)).NumFields()
		if got := s.rowsOf(files); !slices.Equal(got, want) || hasColumn != (columns == extraID) || at[0] < before[0] || at[1] < before[1] {
			s.fail("snapshot %d, at %v after %v, has %d columns and\n%q, want\n%q", snapshot.SequenceNumber, at, before, columns, got, want)
		}
	}
}

func (s *simulation) rowsOf(files *iceberg.Files) (texts []string) {
	schema := must(files.Metadata.SchemaByID(*files.Snapshot.SchemaID))
	for _, row := range s.lake.liveRows(schema, files.Data...) {
		texts = append(texts, s.history.text(string(row.Cell(3)), row.Cell(0).Int(), string(row.Cell(1)), string(row.Cell(2))))
		if schema.NumFields() == extraID && string(row.Cell(6)) != backfill {
			s.fail("a row has %q in the added column", row.Cell(6))
		}
	}
	slices.Sort(texts)
	return texts
}
