package incremental

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/config"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/keyset"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/record"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/stream"
)

const (
	// maxChunkSize bounds the bytes that one query leaves in memory.
	maxChunkSize = 8 << 20
	// Until the size of a table's rows is known, chunks start small and grow by a factor.
	firstChunkRows, chunkGrowth = 64, 16
)

// cursor is the range of a table that has yet to be read.
type cursor struct {
	// Signature identifies the key that After and Until are values of.
	Signature string       `json:"key"`
	After     keyset.Bound `json:"after"`
	// Until was the greatest key when the table was begun. Greater ones come from the binlog.
	Until keyset.Bound `json:"until"`
	// Rows counts the rows that have been read.
	Rows int64 `json:"rows"`
	// Floor is zero if this read will raise none.
	Floor floor `json:"floor,omitzero"`
	// AllEmitted means that only the floor is left to record.
	AllEmitted bool `json:"all_emitted,omitempty"`
}

// fits reports whether reading can go on from c by a key, which may be nil.
func (c *cursor) fits(key *keyset.Key) bool {
	return key != nil && key.Signature == c.Signature && len(c.Until) == len(key.Columns) && len(c.After) <= len(key.Columns)
}

// advance moves past a chunk. It reports false if the chunk did not reach the end of its range.
// The chunks after it must then be dropped, or the cursor would skip rows.
func (c *cursor) advance(read *chunk) (complete bool) {
	c.Rows += int64(len(read.rows))
	if read.stoppedAt != nil {
		c.After = read.stoppedAt
		return false
	}
	c.After = read.keys.Until
	return true
}

func (c *cursor) isAtEnd() bool { return slices.Equal(c.After, c.Until) }

// chunk holds the first rows of a key range, or all of them.
type chunk struct {
	keys keyset.Range
	rows []row
	size int
	// stoppedAt is the last row's key, if the range may have more rows.
	stoppedAt keyset.Bound
}

// chunkLimit returns the most rows of each chunk in the next window. previous is the limit in the
// last window, or 0 before the first, and rows and size are what was read in it.
func chunkLimit(settings *config.Snapshot, connections, previous, rows, size int) int {
	limit := firstChunkRows
	if previous > 0 {
		rowSize := size/(rows+1) + 1
		limit = min(previous*chunkGrowth, maxChunkSize/2/rowSize)
	}
	if settings.RowsPerSecond > 0 {
		limit = min(limit, settings.RowsPerSecond/connections)
	}
	return max(min(limit, settings.ChunkRows), 1)
}

// readChunks reads a table window by window, with one chunk for each connection in a window.
func (j *job) readChunks(ctx context.Context, key *keyset.Key) error {
	settings := &j.source.Config.Snapshot
	identity, err := j.table.identifyBy(key.Columns)
	if err := errors.Join(err, j.session.dial(ctx, j.connections())); err != nil {
		return err
	}
	if err := j.beginChunks(ctx); err != nil {
		return err
	}
	conns := j.session.conns[:j.connections()]
	query := chunkQuery{table: j.table, key: key, identity: identity}
	query.from, query.where = j.fromAndWhere()
	rows, size := 0, 0
	for {
		query.limit = chunkLimit(settings, len(conns), query.limit, rows, size)
		var chunks []*chunk
		err := j.session.readInWindow(ctx, window{
			table: j.table, identity: identity, marker: j.marker(),
			read: func() (err error) {
				defer j.pacer.spendSince(time.Now())
				chunks, err = query.readNext(conns, &j.cursor)
				return err
			},
			emit: func(b *stream.Boundary, st *state, changed *changedRows, origin record.Origin) error {
				return j.emitChunks(ctx, b, st, chunks, changed, origin)
			},
		})
		if err != nil {
			return err
		}
		rows, size = 0, 0
		for _, read := range chunks {
			rows += len(read.rows)
			size += read.size
		}
		err = j.throttle.Wait(ctx, rows)
		if err != nil || j.cursor.isAtEnd() {
			return err
		}
		if err := j.pacer.wait(ctx); err != nil {
			return err
		}
	}
}

// beginChunks gives a new cursor its floor, before any query of the table's rows.
func (j *job) beginChunks(ctx context.Context) error {
	if j.cursor.Until != nil {
		return nil
	}
	now, err := j.session.conns[0].Now()
	if err != nil {
		return err
	}
	return j.session.whenCaughtUp(ctx, func(b *stream.Boundary, st *state) (err error) {
		if !j.isCurrent(st) || st.watches.wasAltered(j.table) {
			return errTryAgain
		}
		j.cursor, err = j.floors.begin(ctx, j.session.epoch, b.Position(), now)
		return err
	})
}

// emitChunks emits the chunks up to the first incomplete one, and stores the cursor after them.
func (j *job) emitChunks(ctx context.Context, b *stream.Boundary, st *state, chunks []*chunk, changed *changedRows, origin record.Origin) error {
	switch {
	case !j.isCurrent(st):
		return errTryAgain
	case st.out.IsSetAside(j.table.records.Name):
		return errSetAside
	case j.floors.isInVain(j.cursor):
		return j.abandonMend(ctx, b, st, j.floors.whyNoFloor())
	}
	origin.Order = j.cursor.Floor.lift(origin.Order)
	emitter := rowEmitter{out: st.out, table: j.table.records, origin: origin}
	for _, read := range chunks {
		if err := emitter.emitUnchanged(ctx, read.rows, changed); err != nil {
			return err
		}
		j.progress.Add(len(read.rows))
		if !j.cursor.advance(read) {
			break
		}
	}
	if j.cursor.After != nil {
		st.scheduler.currentNotifier().InProgress(j.target.id(),
			"last_processed_key", strings.Join(j.cursor.After, ","), "maximum_key", strings.Join(j.cursor.Until, ","))
	}
	if j.cursor.isAtEnd() {
		return j.finishTable(ctx, b, st)
	}
	st.scheduler.queue.current().Cursor = j.cursor
	st.scheduler.save()
	return fatal(b.Flush(ctx))
}

// chunkQuery selects chunks of one table.
type chunkQuery struct {
	table       *tableVersion
	key         *keyset.Key
	identity    rowIdentity
	from, where string
	// limit is the most rows of a chunk.
	limit int
}

// readNext reads consecutive chunks after a cursor, in parallel. It gives a new cursor its end.
func (q chunkQuery) readNext(conns []*server.Conn, at *cursor) (chunks []*chunk, err error) {
	if at.Until == nil {
		at.Signature = q.key.Signature
		at.Until, err = q.key.Last(conns[0], q.table.id)
		if err != nil || at.Until == nil {
			return nil, err
		}
	}
	rest := keyset.Range{After: at.After, Until: at.Until}
	group, _ := connect.NewGroup(context.Background())
	for i, conn := range conns {
		var split keyset.Bound
		if i < len(conns)-1 {
			// A range that outgrows its chunk wastes the chunks after it, so a tenth is left for new rows.
			split, err = q.key.Split(conn, q.table.id, rest, max(q.limit*9/10, 1))
			if err != nil {
				break
			}
		}
		next := &chunk{keys: rest}
		if split != nil {
			next.keys.Until = split
		}
		chunks = append(chunks, next)
		group.Go(func() error { return q.read(conn, next) })
		if split == nil {
			break
		}
		rest.After = split
	}
	return chunks, errors.Join(group.Wait(), err)
}

func (q chunkQuery) read(conn *server.Conn, into *chunk) error {
	sql := fmt.Sprintf("SELECT %s, %s, %s FROM %s WHERE %s AND %s %s LIMIT %d",
		q.key.SelectList(), q.identity.plan.SelectList(), q.table.records.Plan.SelectList(),
		q.from, q.key.Where(into.keys), q.where, q.key.OrderBy("ASC"), q.limit)
	var last []byte
	into.rows = make([]row, 0, q.limit)
	err := conn.Rows(sql, func(packet []byte) error {
		if into.size >= maxChunkSize {
			return nil
		}
		_, rest, err := keyset.SplitRow(packet, len(q.key.Columns))
		if err != nil {
			return err
		}
		identity, cells, err := keyset.SplitRow(rest, len(q.key.Columns))
		into.rows = append(into.rows, row{identity, cells})
		into.size += len(packet)
		last = packet
		return err
	})
	if err == nil && (len(into.rows) == q.limit || into.size >= maxChunkSize) {
		into.stoppedAt, err = q.key.Bound(last)
	}
	return err
}
