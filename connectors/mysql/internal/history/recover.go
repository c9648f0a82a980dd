package history

import (
	"cmp"
	"context"
	"fmt"
	"hash/maphash"
	"maps"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	binlog "github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// Recovery tells what [History.Recover] found.
type Recovery struct {
	// Records counts this server's records, and Applied those at or before the
	// offset. If Records is 0, the history is missing. If only Applied is 0, the
	// offset lies before the first snapshot.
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
	return h.recover(ctx, cat, selector{stop: stop, all: offset == nil})
}

// RecoverAt is Recover for a position, which on MariaDB has GTIDs that the stored offset lacks.
func (h *History) RecoverAt(ctx context.Context, cat *tabledef.Catalog, at binlog.Position) (Recovery, error) {
	stop, err := h.opts.parsePosition(connect.SourceOffset{"file": at.File, "pos": at.Pos, "event": at.Event, "row": at.Row})
	if err != nil {
		return Recovery{}, err
	}
	if len(at.GTIDs) > 0 {
		stop.gtids = h.opts.filterGTIDs(at.GTIDs)
	}
	return h.recover(ctx, cat, selector{stop: stop})
}

func (h *History) recover(ctx context.Context, cat *tabledef.Catalog, sel selector) (Recovery, error) {
	s, err := h.scan(ctx, cat.Clone(), sel)
	if err == nil && s.failover > 0 && sel.stop.gtids == nil && !sel.all {
		// An offset without GTIDs refers to the latest server. Where that server's
		// records begin is known only after a whole pass, so this takes a second one.
		sel.allBefore = s.failover
		s, err = h.scan(ctx, cat.Clone(), sel)
	}
	if err != nil {
		return Recovery{}, fmt.Errorf("reading the schema history: %w", err)
	}
	*cat = *s.cat
	h.atOffset = s.atOffset
	h.latest, h.afterLatest = s.latest, s.afterLatest
	h.continues = s.next != nil && !s.next.snapshot
	return s.Recovery, nil
}

// scanner is one pass over the history.
type scanner struct {
	Recovery
	selector
	builder
	decoder     Decoder
	repeats     repeatFilter
	atOffset    *statementAtOffset
	latest      connect.SourceOffset
	afterLatest int64
	// next is the position of the record after latest.
	next *position
	// parsed is the stored form of the previous position.
	parsed connect.SourceOffset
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
		if h.opts.Observe != nil {
			h.opts.Observe(entry)
		}
		if err := s.visit(entry); err != nil {
			return fmt.Errorf("record %d: %w", entry.Offset, err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return s, s.flushPending()
}

func (s *scanner) visit(entry connect.LogRecord) error {
	if !s.begun {
		s.begun = true
		s.Truncated = entry.Offset > 0
	}
	r, ok := s.decoder.decode(entry.Value)
	if !ok {
		s.opts.Logger.Warn("Passing over an entry of the schema history that is no history record", "offset", entry.Offset)
		return nil
	}
	if r.Server != s.opts.Server {
		return nil
	}
	at, err := s.positionOf(r)
	if err != nil {
		return err
	}
	s.Records++
	if !s.selects(entry.Offset, at) {
		s.next = cmp.Or(s.next, new(at))
		return nil
	}
	s.Applied++
	if strings.HasPrefix(r.DDL, "SET character_set_server") { // Every snapshot begins with this.
		s.Truncated = false
	}
	if s.repeats.isRepeat(r, at) {
		return nil
	}
	s.latest, s.afterLatest = r.Position, entry.Offset+1
	s.next = nil
	if err := s.keepStatementAtOffset(r, at); err != nil {
		return err
	}
	return s.apply(r)
}

// positionOf parses a position only once for all records of a snapshot.
func (s *scanner) positionOf(r *record) (at position, err error) {
	if s.parsed != nil && maps.Equal(s.parsed, r.Position) {
		return s.previous, nil
	}
	s.parsed = r.Position
	return s.opts.parsePosition(r.Position)
}

// keepStatementAtOffset keeps the catalog as it was before a statement that lies at the offset
// itself, since the server may send that one again.
func (s *scanner) keepStatementAtOffset(r *record, at position) error {
	switch {
	case at.snapshot || !at.sameGTIDs(s.stop) && !at.sameEvent(s.stop.coordinates):
		s.atOffset = nil
		return nil
	case s.atOffset == nil || s.atOffset.at.coordinates != at.coordinates:
		if err := s.flushPending(); err != nil {
			return err
		}
		s.atOffset = &statementAtOffset{at: at, before: s.cat.Clone()}
	}
	s.atOffset.texts = append(s.atOffset.texts, r.DDL)
	return nil
}
