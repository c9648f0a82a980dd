// Package resume turns a stored offset, which Millrace, Debezium or a person
// wrote, into a position in this server's binlog from which nothing is missed.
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
	// ByGTID means that the dump starts after the GTIDs. File and Pos may then be another server's.
	ByGTID bool
	// GTIDsUnknown means that the server has GTIDs, but those before the position could not be read.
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
	return f.byFilePosition(ctx, position.Stored{Position: position.Position{File: f.files[0].Name, Pos: position.FirstEvent}})
}

// Find returns the position in this server's binlog that an offset stands for.
func (f *Finder) Find(ctx context.Context, s position.Stored) (Start, error) {
	if s.HasChecksum && !f.isOwn(s) {
		// The event and row counts belong to another transaction, or to another server's binlog.
		s.Event, s.Row = 0, 0
	}
	replaced, err := f.wasReplaced(ctx, s)
	if err != nil {
		return Start{}, err
	}
	if replaced {
		return f.afterReplacement(ctx, s)
	}
	switch chooseMethod(s, f.server.GTIDs, f.config.Stream.IgnoreGTIDs) {
	case useFilePosition:
		return f.byFilePosition(ctx, s)
	case useOwnGTIDs:
		return f.byOwnGTIDs(ctx, s)
	case useEditedGTIDs:
		f.log.Info(`the offset's "gtids" were edited, and overrule its "file" and "pos"`)
		return f.byGTID(ctx, s.Position)
	case useGTIDsAlone:
		s.Event, s.Row = 0, 0
		return f.byGTID(ctx, s.Position)
	case compareBoth:
		return f.byBoth(ctx, s)
	default:
		return Start{}, fmt.Errorf(`the offset has only "gtids", and %s does not use GTIDs; give "file" and "pos"`, f.server.Addr)
	}
}

// method says which parts of an offset decide where to start.
type method uint8

const (
	unusable method = iota
	useFilePosition
	// useOwnGTIDs is for an offset exactly as Millrace wrote it.
	useOwnGTIDs
	// useEditedGTIDs is for an offset of Millrace's in which only the GTIDs were edited.
	useEditedGTIDs
	// useGTIDsAlone is for an offset that names no file.
	useGTIDsAlone
	// compareBoth is for an offset whose file position may contradict its GTIDs.
	compareBoth
)

func chooseMethod(s position.Stored, serverHasGTIDs, ignoreGTIDs bool) method {
	hasGTIDs := serverHasGTIDs && len(s.GTIDs) > 0
	switch {
	case s.File == "" && !hasGTIDs:
		return unusable
	case s.File == "":
		return useGTIDsAlone
	case !hasGTIDs, ignoreGTIDs:
		return useFilePosition
	case s.Untouched():
		return useOwnGTIDs
	case s.HasChecksum && !s.PlaceEdited:
		return useEditedGTIDs
	}
	return compareBoth
}

// isOwn reports whether an offset is exactly as Millrace wrote it while reading this server.
func (f *Finder) isOwn(s position.Stored) bool { return s.Untouched() && s.ServerID == f.server.ID }

func (f *Finder) byFilePosition(ctx context.Context, s position.Stored) (Start, error) {
	if s.Untouched() && s.ServerID != f.server.ID && !f.config.Stream.IgnoreGTIDs {
		return Start{}, fmt.Errorf(`%w: it was read from server %d, and %s is server %d. Without GTIDs it has no meaning here; `+
			`replace it with a "file" and "pos" of this server`, ErrUnavailable, s.ServerID, f.server.Addr, f.server.ID)
	}
	if err := f.checkFile(s.Position); err != nil {
		return Start{}, err
	}
	if f.isOwn(s) && !f.server.GTIDs {
		s.GTIDs = nil
		return Start{Position: s.Position}, nil
	}
	found, err := f.locate(ctx, s)
	if isAnonymousRefusal(err) && f.isOwn(s) { // GTIDs have been turned on since.
		s.GTIDs = nil
		return Start{Position: s.Position, GTIDsUnknown: true}, f.refuseAnonymous(ctx, s.Position)
	}
	return Start{Position: found.Position}, err
}

// byBoth starts at the file position, after checking that the GTIDs actual are the offset's.
func (f *Finder) byBoth(ctx context.Context, s position.Stored) (Start, error) {
	if err := f.checkFile(s.Position); err != nil {
		if !isDebeziums(s) {
			return Start{}, fmt.Errorf(`%v; correct "file" and "pos", or remove them to go by "gtids"`, err) //nolint:errorlint // Wrapping ErrUnavailable would let a typing error start a snapshot.
		}
		f.log.Warn(`going by the offset's "gtids" alone`, "cause", err.Error())
		s.Event, s.Row = 0, 0
		return f.byGTID(ctx, s.Position)
	}
	found, err := f.locate(ctx, s)
	if err != nil {
		return Start{}, fmt.Errorf(`%w; or remove "file" and "pos" to go by "gtids"`, err)
	}
	if !f.gtidsAgree(s, found) {
		return Start{}, fmt.Errorf(`the offset disagrees with itself: at %s:%d the server had executed %q, but "gtids" says %q; `+
			`remove "gtids" to go by the position, or remove "file" and "pos" to go by "gtids"`, s.File, s.Pos, found.GTIDs, s.GTIDs)
	}
	return Start{Position: found.Position}, nil
}

// isDebeziums reports whether a connector other than Millrace wrote an offset. A person may have edited it since.
func isDebeziums(s position.Stored) bool { return s.Dated && !s.HasChecksum }

// gtidsAgree reports whether an offset's GTIDs are those at its file position. It allows for two habits of
// Debezium: it adds a DDL statement's GTID only to the offset after that statement's, and it adds the GTID
// of the first transaction that it reads before that transaction has ended.
func (f *Finder) gtidsAgree(s position.Stored, found location) bool {
	stored, actual := s.GTIDs.From(f.config.Filter.CapturesSource), found.GTIDs.From(f.config.Filter.CapturesSource)
	if isDebeziums(s) {
		stored.Add(found.statementBefore)
		actual.Add(found.statementBefore)
		if found.Event > 0 && stored.Has(found.next) {
			actual.Add(found.next)
		}
	}
	return len(stored.Minus(actual)) == 0 && len(actual.Minus(stored)) == 0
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
