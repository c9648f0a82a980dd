package history

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"hash/maphash"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	binlog "github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// Recovery tells what [History.Recover] found.
type Recovery struct {
	// Records counts this server's records, and Applied those at or before the
	// offset. With no Records the history is missing; with none Applied the offset
	// lies before the first snapshot.
	Records, Applied int
	// Truncated means that the topic has lost its first records, and that no snapshot
	// at or before the offset makes up for them.
	Truncated bool
}

// Recover fills cat, which should be empty, with the structure as of offset. A
// nil offset means the end of the history.
func (h *History) Recover(ctx context.Context, cat *tabledef.Catalog, offset connect.SourceOffset) (Recovery, error) {
	stop, err := h.opts.parsePosition(offset)
	if err != nil {
		return Recovery{}, fmt.Errorf("the stored offset cannot be used: %w", err)
	}
	return h.recover(ctx, cat, stop, offset == nil)
}

// RecoverAt is Recover for a position, which on MariaDB tells more than its offset.
func (h *History) RecoverAt(ctx context.Context, cat *tabledef.Catalog, at binlog.Position) (Recovery, error) {
	stop, err := h.opts.parsePosition(connect.SourceOffset{"file": at.File, "pos": at.Pos, "event": at.Event, "row": at.Row})
	if err != nil {
		return Recovery{}, err
	}
	if len(at.GTIDs) > 0 {
		stop.gtids = h.opts.wanted(at.GTIDs)
	}
	return h.recover(ctx, cat, stop, false)
}

func (h *History) recover(ctx context.Context, cat *tabledef.Catalog, stop position, all bool) (Recovery, error) {
	s, err := h.scan(ctx, cat.Clone(), selector{stop: stop, all: all})
	if err == nil && s.failover > 0 && stop.gtids == nil && !all {
		// A bare file and pos belong to the latest server, which only the end shows.
		s, err = h.scan(ctx, cat.Clone(), selector{stop: stop, allBefore: s.failover})
	}
	if err != nil {
		return Recovery{}, fmt.Errorf("reading the schema history: %w", err)
	}
	*cat, h.tail, h.latest, h.continues = *s.cat, s.tail, s.latest, s.next != nil && !s.next.snapshot
	return s.Recovery, nil
}

// scanner is one pass over the history.
type scanner struct {
	Recovery
	selector
	builder
	repeats repeatFilter
	tail    *tail
	latest  connect.SourceOffset
	// next is the position of the record after latest.
	next *position
	// begun means that an entry has been read.
	begun bool
}

func (h *History) scan(ctx context.Context, cat *tabledef.Catalog, sel selector) (*scanner, error) {
	s := &scanner{
		selector: sel,
		builder:  builder{opts: h.opts, cat: cat, pending: map[tabledef.TableID]pendingTable{}},
		repeats:  repeatFilter{seed: maphash.MakeSeed(), seen: map[uint64]struct{}{}},
	}
	_, err := h.log.Read(ctx, 0, func(entry connect.LogRecord) error {
		if err := s.visit(entry); err != nil {
			return fmt.Errorf("record %d: %w", entry.Offset, err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return s, s.settle()
}

func (s *scanner) visit(entry connect.LogRecord) error {
	if !s.begun {
		s.begun, s.Truncated = true, entry.Offset > 0
	}
	r, ok := decode(entry.Value)
	if !ok {
		s.opts.Logger.Warn("Passing over an entry of the schema history that is no history record", "offset", entry.Offset)
		return nil
	}
	if r.Source.Server != s.opts.Server {
		return nil
	}
	at, err := s.opts.parsePosition(r.Position)
	if err != nil {
		return err
	}
	s.Records++
	if !s.selects(entry.Offset, at) {
		s.next = cmp.Or(s.next, &at)
		return nil
	}
	s.Applied++
	if strings.HasPrefix(r.DDL, "SET character_set_server") { // Every snapshot begins so.
		s.Truncated = false
	}
	if s.repeats.isRepeat(r, at) {
		return nil
	}
	s.latest, s.next = connect.SourceOffset(r.Position), nil
	if err := s.noteTail(r, at); err != nil {
		return err
	}
	return s.apply(r)
}

func decode(value []byte) (r *record, ok bool) {
	r = &record{}
	return r, json.Unmarshal(value, r) == nil && r.Position != nil
}

// noteTail keeps the catalog as it was before a statement that lies at the offset
// itself, since the server may send that one again.
func (s *scanner) noteTail(r *record, at position) error {
	switch {
	case at.snapshot || !at.sameGTIDs(s.stop) && !at.sameEvent(s.stop.coordinates):
		s.tail = nil
		return nil
	case s.tail == nil || s.tail.at.coordinates != at.coordinates:
		if err := s.settle(); err != nil {
			return err
		}
		s.tail = &tail{at: at, before: s.cat.Clone()}
	}
	s.tail.texts = append(s.tail.texts, r.DDL)
	return nil
}

// selector picks the records at or before an offset.
type selector struct {
	stop position
	all  bool
	// allBefore is a place in the log. Records before it are from earlier servers.
	allBefore int64

	previous position
	sawGTIDs bool
	// failover is the place of the latest server's first record, or 0.
	failover int64
}

func (s *selector) selects(place int64, at position) bool {
	if at.onAnotherServer(s.previous) {
		s.failover = place
	}
	s.previous, s.sawGTIDs = at, s.sawGTIDs || at.gtids != nil
	beforeGTIDs := s.stop.gtids != nil && !s.sawGTIDs
	return s.all || place < s.allBefore || beforeGTIDs || at.compare(s.stop) <= 0
}

// repeatFilter finds the records of statements that were read again after a
// restart or a rewind.
type repeatFilter struct {
	seed maphash.Seed
	seen map[uint64]struct{}
	// latest is the position of the last record that was no repeat.
	latest position
}

// isRepeat lets a known statement through if it is later than the latest record.
// Then a new snapshot or a statement that was missed before has come in between.
func (f *repeatFilter) isRepeat(r *record, at position) bool {
	if !at.snapshot && f.note(r, at) {
		order := at.compare(f.latest)
		if order > 0 && !at.gtids.Comparable(f.latest.gtids) {
			order = at.coordinates.compare(f.latest.coordinates)
		}
		if order < 0 || order == 0 && !f.latest.snapshot {
			return true
		}
	}
	f.latest = at
	return false
}

// note reports whether a record was seen before, under its coordinates or under
// its GTIDs.
func (f *repeatFilter) note(r *record, at position) (seen bool) {
	type identity struct {
		coordinates
		gtids, ddl, table string
		repeat            int
	}
	byCoordinates := identity{coordinates: at.coordinates, ddl: r.DDL, repeat: r.Millrace.Repeat}
	if len(r.TableChanges) > 0 {
		byCoordinates.table = r.TableChanges[0].ID
	}
	identities := []identity{byCoordinates}
	if at.gtids != nil {
		byGTIDs := byCoordinates
		byGTIDs.coordinates, byGTIDs.gtids = coordinates{}, at.gtids.String()
		identities = append(identities, byGTIDs)
	}
	for _, id := range identities {
		hash := maphash.Comparable(f.seed, id)
		_, known := f.seen[hash]
		f.seen[hash], seen = struct{}{}, seen || known
	}
	return seen
}
