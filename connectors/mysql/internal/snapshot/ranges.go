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

// chunksPerRange makes a range long enough for its query's cost not to matter.
const chunksPerRange = 5

// dialReaders connects before the lock is taken, under which each then opens its view.
func (s *Snapshot) dialReaders(ctx context.Context) error {
	for threads := s.task.Config.Snapshot.Threads; threads > 1 && len(s.readers) < threads && s.readsRows(); {
		reader, err := s.dial(ctx, keyset.Session)
		if err != nil {
			return err
		}
		s.readers = append(s.readers, reader)
	}
	return nil
}

func (s *Snapshot) onAll(statement string) error {
	for _, conn := range append([]*server.Conn{s.conn}, s.readers...) {
		if err := conn.Exec(statement); err != nil {
			return err
		}
	}
	return nil
}

// readRanges visits the rows of a query of a whole table, in any order and one at a time.
func (s *Snapshot) readRanges(ctx context.Context, id tabledef.TableID, query string, visit func(packet []byte) error) (err error) {
	d := dealer{id: id, rows: s.task.Config.Snapshot.ChunkRows * chunksPerRange}
	if len(s.readers) > 0 {
		d.key, err = keyset.Find(s.conn, id)
		if err != nil {
			return err
		}
	}
	if d.key == nil {
		return s.conn.Rows(query, visit)
	}
	for _, reader := range s.readers {
		// A reader that came later might queue behind DDL that waits for the others.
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
	for _, reader := range s.readers {
		group.Go(func() error { return d.read(reader, query, deliver) })
	}
	return group.Wait()
}

// dealer hands out a table's ranges.
type dealer struct {
	id   tabledef.TableID
	key  *keyset.Key
	rows int

	mu    sync.Mutex
	after keyset.Bound
	ended bool
}

func (d *dealer) next(conn *server.Conn) (r keyset.Range, found bool, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.ended {
		return r, false, nil
	}
	r.After = d.after
	r.Until, err = d.key.Split(conn, d.id, r, d.rows)
	d.after, d.ended = r.Until, r.Until == nil
	return r, err == nil, err
}

func (d *dealer) read(conn *server.Conn, query string, deliver func([][]byte) error) error {
	var packets [][]byte
	size := 0
	gather := func(packet []byte) (err error) {
		packets, size = append(packets, packet), size+len(packet)+capture.RowOverhead
		if size >= capture.BatchSize {
			packets, size, err = nil, 0, deliver(packets)
		}
		return err
	}
	for {
		r, found, err := d.next(conn)
		if err != nil {
			return err
		}
		if !found {
			return deliver(packets)
		}
		if err := conn.Rows(query+" WHERE "+d.key.Where(r), gather); err != nil {
			return err
		}
	}
}
