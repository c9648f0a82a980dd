// Package history keeps Debezium's schema history on a Kafka topic, and restores
// a catalog from it.
package history

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// TopicSettings returns the settings for a new history topic.
func TopicSettings() connect.Props {
	return connect.Props{"cleanup.policy": "delete", "retention.ms": "9223372036854775807", "retention.bytes": "-1"}
}

// Options describe the connector that owns a history.
type Options struct {
	// Server is topic.prefix. Records of other servers are ignored.
	Server  string
	MariaDB bool
	// Comments is include.schema.comments.
	Comments bool
	// Partial means that the DDL of some tables is not stored.
	Partial bool
	// SkipUnparseable is schema.history.internal.skip.unparseable.ddl.
	SkipUnparseable bool
	// GTIDSource, unless nil, tells which server UUIDs gtid.source.* lets through.
	GTIDSource func(uuid string) bool
	// Observe, unless nil, is shown each entry that a recovery reads. That spares the log's other readers a pass of their own.
	Observe func(connect.LogRecord)
	Logger  *slog.Logger
}

// History is one connector's schema history. One goroutine at a time may use it.
type History struct {
	log  connect.Log
	opts Options
	// atOffset is nil unless the server may send the last recovered statement again.
	atOffset *statementAtOffset
	// latest is the position of the last record that a recovery applied.
	latest    connect.SourceOffset
	continues bool
	// afterLatest is the Kafka offset that follows that record.
	afterLatest int64
	// serverCharset is the catalog's, as of the latest statement.
	serverCharset string
}

// New returns the history that log holds. The caller closes log.
func New(log connect.Log, opts Options) *History {
	if opts.Logger == nil {
		opts.Logger = slog.Default()
	}
	return &History{log: log, opts: opts}
}

// Latest returns the position of the last record that Recover applied, or nil.
// continues means that the history's next record is from the binlog and not from a snapshot, so no DDL is missing between the two.
func (h *History) Latest() (at connect.SourceOffset, continues bool) { return h.latest, h.continues }

// DefinedBefore returns every table that was defined at some time up to the last record that Recover applied.
func (h *History) DefinedBefore(ctx context.Context) ([]tabledef.TableID, error) {
	return EverDefined(ctx, h.log, h.opts.Server, h.afterLatest)
}

// statementAtOffset is a recovered statement that lies at the offset itself, so that the server may send it again.
type statementAtOffset struct {
	at    position
	texts []string
	// before is the catalog without it.
	before *tabledef.Catalog
}

// Apply is [ddl.Apply] for a statement from the binlog, whose records will have
// the given position. A statement that Recover has applied already, and that the
// server now sends again, takes effect once; its changes are returned as usual.
func (h *History) Apply(cat *tabledef.Catalog, sql string, session ddl.Context, position connect.SourceOffset) ([]ddl.Change, error) {
	h.serverCharset = cat.ServerCharset
	if h.atOffset == nil {
		return ddl.Apply(cat, sql, session)
	}
	at, err := h.opts.parsePosition(position)
	if err != nil {
		return nil, err
	}
	last := h.atOffset
	h.atOffset = nil
	if !at.snapshot && (at.sameGTIDs(last.at) || at.sameEvent(last.at.coordinates)) {
		changes, err := ddl.Apply(last.before, sql, session)
		if err == nil && last.isRepeatedBy(at, changes) {
			*cat = *last.before
			return changes, nil
		}
	}
	return ddl.Apply(cat, sql, session)
}

// isRepeatedBy needs two of coordinates, GTIDs and text to match, unless there are no GTIDs. Coordinates
// alone can match by chance on another server, and two statements can share a GTID set.
func (t *statementAtOffset) isRepeatedBy(at position, changes []ddl.Change) bool {
	if at.sameEvent(t.at.coordinates) && (at.gtids == nil || t.at.gtids == nil || at.sameGTIDs(t.at)) {
		return true
	}
	return slices.ContainsFunc(changes, func(c ddl.Change) bool { return slices.Contains(t.texts, c.SQL) })
}

// Append stores one record for each change but a TRUNCATE, and returns when Kafka
// has acknowledged them. Pass all of a statement's changes in one call. As in
// Debezium, a binlog statement's position has the end of its event as pos, and
// gtids without its own GTID; a snapshot's has the key "snapshot".
func (h *History) Append(ctx context.Context, position connect.SourceOffset, now time.Time, changes ...ddl.Change) error {
	type recordKey struct {
		sql string
		id  tabledef.TableID
	}
	var records []connect.LogRecord
	repeats := map[recordKey]int{}
	for _, c := range changes {
		if c.Kind == ddl.TruncateTable {
			continue
		}
		extra := h.extensionFor(c)
		if c.Kind == ddl.RenameTable {
			extra.Repeat = repeats[recordKey{c.SQL, c.ID}]
			repeats[recordKey{c.SQL, c.ID}]++
		}
		records = append(records, connect.LogRecord{Value: h.opts.encode(position, now, c, extra)})
	}
	if len(records) == 0 {
		return nil
	}
	if err := h.log.Append(ctx, records...); err != nil {
		return fmt.Errorf("writing the schema history: %w", err)
	}
	return nil
}

// extensionFor returns what a recovery needs besides the statement's text in order to replay it.
func (h *History) extensionFor(c ddl.Change) extension {
	var extra extension
	if c.Session.SQLMode&ddl.RealAsFloat != 0 && strings.Contains(strings.ToUpper(c.SQL), "REAL") {
		extra.SQLMode |= ddl.RealAsFloat
	}
	if c.Session.MariaDB {
		extra.SQLMode |= c.Session.SQLMode & ddl.Oracle
	}
	if strings.Contains(c.SQL, `\`) {
		extra.SQLMode |= c.Session.SQLMode & ddl.NoBackslashEscapes
	}
	if (c.Kind == ddl.CreateDatabase || c.Kind == ddl.AlterDatabase) && h.serverCharset != "" && c.Session.ServerCharset != h.serverCharset {
		extra.ServerCharset = c.Session.ServerCharset
	}
	if c.Table == nil {
		return extra
	}
	if h.opts.Partial && (c.Copied || c.Kind == ddl.RenameTable) {
		extra.Details = detailsOf(c.Table)
	}
	garbled := func(column tabledef.Column) bool {
		return slices.ContainsFunc(column.Labels, func(label string) bool { return strings.Contains(label, "?") })
	}
	if slices.ContainsFunc(c.Table.Columns, garbled) && strings.ContainsFunc(c.SQL, func(r rune) bool { return r > unicode.MaxASCII }) {
		extra.LiteralCharsets = c.Session.LiteralCharsets
	}
	return extra
}
