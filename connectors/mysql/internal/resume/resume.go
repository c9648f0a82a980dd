// Package resume turns a stored offset, which Millrace, Debezium or a person
// wrote, into a place in this server's binlog from which nothing is missed.
package resume

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/config"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
)

// ErrUnavailable means that the server cannot send all that follows an offset.
var ErrUnavailable = errors.New("the offset is not in the binlog")

// Start is where to read from.
type Start struct {
	position.Position
	// ByGTID means that GTIDs decide. File and Pos may then be another server's.
	ByGTID bool
	// GTIDsUnknown means that the server has GTIDs, but would not tell those before the place.
	GTIDsUnknown bool
}

// Request returns the dump from s to the end of the binlog.
func (s Start) Request() binlog.Request {
	if s.ByGTID {
		return binlog.Request{GTIDs: s.GTIDs}
	}
	return binlog.Request{File: s.File, Pos: s.Pos}
}

// Finder checks offsets against one server.
type Finder struct {
	server *server.Server
	conn   *server.Conn
	config *config.Config
	log    *slog.Logger
	files  []server.File
}

// NewFinder lists the binlog's files.
func NewFinder(srv *server.Server, conn *server.Conn, cfg *config.Config, log *slog.Logger) (*Finder, error) {
	files, err := srv.Files(conn)
	return &Finder{server: srv, conn: conn, config: cfg, log: log, files: files}, err
}

// Oldest returns the start of the binlog.
func (f *Finder) Oldest(ctx context.Context) (Start, error) {
	return f.byPlace(ctx, position.Stored{Position: position.Position{File: f.files[0].Name, Pos: position.FirstEvent}})
}

// Find returns the place that an offset stands for.
func (f *Finder) Find(ctx context.Context, s position.Stored) (Start, error) {
	if s.HasChecksum && (!s.Untouched() || s.ServerID != f.server.ID) {
		// The counts are of another transaction, or of another server's events.
		s.Event, s.Row = 0, 0
	}
	replaced, err := f.wasReplaced(ctx, s)
	if err != nil {
		return Start{}, err
	}
	if replaced {
		return f.afterReplacement(ctx, s)
	}
	hasGTIDs := f.server.GTIDs && len(s.GTIDs) > 0
	switch {
	case s.File == "" && !hasGTIDs:
		return Start{}, fmt.Errorf(`the offset has only "gtids", and %s does not use GTIDs; give "file" and "pos"`, f.server.Addr)
	case s.File == "":
		s.Event, s.Row = 0, 0
		return f.byGTID(ctx, s.Position)
	case !hasGTIDs, f.config.Stream.IgnoreGTIDs:
		return f.byPlace(ctx, s)
	case s.Untouched():
		return f.byOwnGTIDs(ctx, s)
	case s.HasChecksum && !s.PlaceEdited:
		f.log.Info(`the offset's "gtids" were edited, and overrule its "file" and "pos"`)
		return f.byGTID(ctx, s.Position)
	}
	return f.byBoth(ctx, s)
}

func (f *Finder) byPlace(ctx context.Context, s position.Stored) (Start, error) {
	if s.Untouched() && s.ServerID != f.server.ID && !f.config.Stream.IgnoreGTIDs {
		return Start{}, fmt.Errorf(`%w: it was read from server %d, and %s is server %d. Without GTIDs it has no meaning here; `+
			`replace it with a "file" and "pos" of this server`, ErrUnavailable, s.ServerID, f.server.Addr, f.server.ID)
	}
	if err := f.checkFile(s.Position); err != nil {
		return Start{}, err
	}
	if s.Untouched() && s.ServerID == f.server.ID && !f.server.GTIDs {
		s.GTIDs = nil
		return Start{Position: s.Position}, nil
	}
	found, err := f.locate(ctx, s)
	if isAnonymousRefusal(err) && s.Untouched() && s.ServerID == f.server.ID { // GTIDs have been turned on since.
		s.GTIDs = nil
		return Start{Position: s.Position, GTIDsUnknown: true}, f.refuseAnonymous(ctx, s.Position)
	}
	return Start{Position: found.Position}, err
}

// byBoth handles an offset whose parts may contradict each other.
func (f *Finder) byBoth(ctx context.Context, s position.Stored) (Start, error) {
	if err := f.checkFile(s.Position); err != nil {
		if !s.Dated || s.HasChecksum {
			return Start{}, fmt.Errorf(`%v; correct "file" and "pos", or remove them to go by "gtids"`, err) //nolint:errorlint // A slip must not start a snapshot.
		}
		f.log.Warn(`going by the offset's "gtids" alone`, "cause", err.Error())
		s.Event, s.Row = 0, 0
		return f.byGTID(ctx, s.Position)
	}
	found, err := f.locate(ctx, s)
	if err != nil {
		return Start{}, fmt.Errorf(`%w; or remove "file" and "pos" to go by "gtids"`, err)
	}
	if !f.agree(s, found) {
		return Start{}, fmt.Errorf(`the offset disagrees with itself: at %s:%d the server had executed %q, but "gtids" says %q; `+
			`remove "gtids" to go by the position, or remove "file" and "pos" to go by "gtids"`, s.File, s.Pos, found.GTIDs, s.GTIDs)
	}
	return Start{Position: found.Position}, nil
}

// agree allows for Debezium, which lists a statement's GTID only after writing its
// offset, and its very first transaction too early.
func (f *Finder) agree(s position.Stored, found spot) bool {
	stored, there := s.GTIDs.From(f.config.Filter.CapturesSource), found.GTIDs.From(f.config.Filter.CapturesSource)
	if s.Dated && !s.HasChecksum {
		stored.Add(found.statementBefore)
		there.Add(found.statementBefore)
		if found.Event > 0 && stored.Has(found.next) {
			there.Add(found.next)
		}
	}
	return len(stored.Minus(there)) == 0 && len(there.Minus(stored)) == 0
}

func (f *Finder) checkFile(p position.Position) error {
	i := slices.IndexFunc(f.files, func(file server.File) bool { return file.Name == p.File })
	switch {
	case i < 0:
		return fmt.Errorf("%w: %s has no file %s, but only %s to %s. If it was purged, raise binlog_expire_logs_seconds",
			ErrUnavailable, f.server.Addr, p.File, f.files[0].Name, f.files[len(f.files)-1].Name)
	case p.Pos > f.files[i].Size:
		return fmt.Errorf("%w: %s ends at %d, before position %d", ErrUnavailable, p.File, f.files[i].Size, p.Pos)
	}
	return nil
}
