package snapshot

import (
	"context"
	"sync"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/keyset"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// chunksPerRange makes a range long enough that the cost of finding its end does not matter.
const chunksPerRange = 5

// readRanges runs a query of a whole table, split by key over the readers if there are any.
// It visits the rows one at a time, in any order.
func (v *view) readRanges(ctx context.Context, id tabledef.TableID, query string, visit func(packet []byte) error) (err error) {
	ranges := rangeSplitter{id: id, rows: v.source.Config.Snapshot.ChunkRows * chunksPerRange}
	if len(v.readers) > 0 {
		ranges.key, err = keyset.Find(v.conn, id)
		if err != nil {
			return err
		}
	}
	if ranges.key == nil {
		return v.conn.Rows(query, visit)
	}
	for _, reader := range v.readers {
		// All take the metadata lock now. A late one could queue behind DDL that is waiting for the others.
		if err := reader.Pin(id); err != nil {
			return err
		}
	}
	var visiting sync.Mutex
	group, ctx := connect.NewGroup(ctx)
	deliver := func(packets [][]byte) error {
		visiting.Lock()
		defer visiting.Unlock()
		for _, packet := range packets {
			if err := visit(packet); err != nil {
				return err
			}
		}
		return ctx.Err()
	}
	for _, reader := range v.readers {
		group.Go(func() error { return ranges.read(reader, query, deliver) })
	}
	return group.Wait()
}

// rangeSplitter gives each reader the next key range of a table.
type rangeSplitter struct {
	id   tabledef.TableID
	key  *keyset.Key
	rows int

	mu    sync.Mutex
	after keyset.Bound
	ended bool
}

func (s *rangeSplitter) next(conn *server.Conn) (r keyset.Range, found bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended {
		return r, false, nil
	}
	r.After = s.after
	r.Until, err = s.key.Split(conn, s.id, r, s.rows)
	s.after = r.Until
	s.ended = r.Until == nil
	return r, err == nil, err
}

func (s *rangeSplitter) read(conn *server.Conn, query string, deliver func([][]byte) error) error {
	var packets [][]byte
	size := 0
	gather := func(packet []byte) (err error) {
		packets = append(packets, packet)
		size += len(packet) + capture.RowOverhead
		if size >= capture.BatchSize {
			err = deliver(packets)
			packets, size = nil, 0
		}
		return err
	}
	for {
		r, found, err := s.next(conn)
		if err != nil {
			return err
		}
		if !found {
			return deliver(packets)
		}
		if err := conn.Rows(query+" WHERE "+s.key.Where(r), gather); err != nil {
			return err
		}
	}
}
