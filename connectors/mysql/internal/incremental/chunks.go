package incremental

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/keyset"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/stream"
)

const (
	// maxChunkSize bounds the bytes that one query leaves in memory.
	maxChunkSize = 8 << 20
	// Until the size of a table's rows is known, chunks are small, and grow by steps.
	firstChunkRows, chunkGrowth = 64, 16
)

// chunk is the start of a range, or all of it.
type chunk struct {
	keyset.Range
	rows []row
	size int
	// cut is the last row's key if the range may have more.
	cut keyset.Bound
}

// chunker reads a table in waves: a window with one chunk for each connection.
type chunker struct {
	*job
	key *keyset.Key
	// limit is the most rows of the next chunks.
	limit int
	wave  []*chunk
	ended bool
}

func (j *job) readChunks(ctx context.Context, key *keyset.Key) error {
	if err := errors.Join(j.watch.identifyBy(key.Columns), j.dial(ctx, j.Config.Snapshot.Threads)); err != nil {
		return err
	}
	c := chunker{job: j, key: key}
	for c.setLimit(firstChunkRows); !c.ended; {
		err := j.inWindow(ctx, j.watch, c.readWave, func(turn stream.Turn, selected time.Time) error { return c.emitWave(ctx, turn, selected) })
		if err != nil {
			return err
		}
		rows, size := 0, 0
		for _, read := range c.wave {
			rows, size = rows+len(read.rows), size+read.size
		}
		c.wave = nil
		if err := j.throttle.Wait(ctx, rows); err != nil {
			return err
		}
		c.setLimit(min(c.limit*chunkGrowth, maxChunkSize/2/(size/(rows+1)+1)))
	}
	return nil
}

func (c *chunker) setLimit(rows int) {
	if rate := c.throttle.Rate; rate > 0 {
		rows = min(rows, rate/len(c.conns))
	}
	c.limit = max(min(rows, c.Config.Snapshot.ChunkRows), 1)
}

func (c *chunker) readWave() (err error) {
	id := c.target.id()
	if c.cursor.Until == nil { // Greater keys are written later, and so come from the binlog.
		c.cursor.Signature = c.key.Signature
		c.cursor.Until, err = c.key.Last(c.conns[0], id)
		if err != nil || c.cursor.Until == nil {
			return err
		}
	}
	rest := keyset.Range{After: c.cursor.After, Until: c.cursor.Until}
	group, _ := connect.NewGroup(context.Background())
	for i, conn := range c.conns {
		next := &chunk{Range: rest}
		if i < len(c.conns)-1 {
			// A range that outgrows its chunk wastes those after it, so there is room for new rows.
			rest.After, err = c.key.Split(conn, id, rest, max(c.limit*9/10, 1))
			if err != nil {
				break
			}
		}
		isLast := i == len(c.conns)-1 || rest.After == nil
		if !isLast {
			next.Until = rest.After
		}
		c.wave = append(c.wave, next)
		group.Go(func() error { return c.readChunk(conn, next) })
		if isLast {
			break
		}
	}
	return errors.Join(group.Wait(), err)
}

func (c *chunker) readChunk(conn *server.Conn, into *chunk) (err error) {
	rows, condition := c.from()
	var last []byte
	into.rows = make([]row, 0, c.limit)
	err = conn.Rows(fmt.Sprintf("SELECT %s, %s, %s FROM %s WHERE %s AND %s %s LIMIT %d",
		c.key.SelectList(), c.watch.identity.SelectList(), c.watch.table.Plan.SelectList(),
		rows, c.key.Where(into.Range), condition, c.key.OrderBy("ASC"), c.limit), func(packet []byte) error {
		if into.size >= maxChunkSize {
			return nil
		}
		_, rest, err := keyset.SplitRow(packet, len(c.key.Columns))
		if err != nil {
			return err
		}
		var r row
		r.identity, r.cells, err = keyset.SplitRow(rest, len(c.key.Columns))
		last, into.rows, into.size = packet, append(into.rows, r), into.size+len(packet)
		return err
	})
	if err == nil && (len(into.rows) == c.limit || into.size >= maxChunkSize) {
		into.cut, err = c.key.Bound(last)
	}
	return err
}

// emitWave emits the chunks up to the first that was cut short, and moves the cursor behind them.
func (c *chunker) emitWave(ctx context.Context, turn stream.Turn, selected time.Time) error {
	switch {
	case !c.isDue():
		return errAgain
	case c.Out.IsSetAside(c.watch.table.Name):
		return errSetAside
	}
	origin := c.origin(turn, selected, c.marker())
	for _, read := range c.wave {
		if err := c.emitUnchanged(ctx, c.watch, origin, read.rows); err != nil {
			return err
		}
		c.progress.Add(len(read.rows))
		c.cursor.After, c.cursor.Rows = read.Until, c.cursor.Rows+int64(len(read.rows))
		if read.cut != nil {
			c.cursor.After = read.cut
			break
		}
	}
	if c.cursor.After != nil {
		c.notifier(c.request).InProgress(c.target.id(),
			"last_processed_key", strings.Join(c.cursor.After, ","), "maximum_key", strings.Join(c.cursor.Until, ","))
	}
	c.ended = slices.Equal(c.cursor.After, c.cursor.Until)
	if c.ended {
		return c.finish(ctx, turn)
	}
	c.request.Cursor = c.cursor
	c.save()
	return asFatal(turn.Flush(ctx))
}
