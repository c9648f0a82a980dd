package keyindex

import (
	"math/bits"

	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/scratch"
	"github.com/millrace-cdc/millrace/connectors/internal/spool"
)

const (
	entriesPerBucket = 32
	entriesPerBlock  = 64 << 10 / EntrySize
	// Copying this many entries costs about as much as one more read from the spill file.
	entriesPerRead = 256
)

// run holds entries in the order of their hashes. It is written once.
type run struct {
	entries spool.Buffer
	// A bucket has the entries whose hashes start with the same bits. Those of bucket b are from starts[b] up to starts[b+1].
	starts []uint32
	shift  int
}

func (r *run) len() int { return int(r.starts[len(r.starts)-1]) }

func (r *run) free(space scratch.Space) {
	r.entries.Free()
	space.Pool.Hold(-4 * int64(len(r.starts)))
}

// writeRun makes a run of about size entries, which fill passes to add in order.
func writeRun(space scratch.Space, size int, fill func(add func(Entry) error) error) (*run, error) {
	width := bits.Len(uint(size / entriesPerBucket))
	r := &run{entries: space.Pool.NewBuffer(), starts: make([]uint32, 1<<width+1), shift: 64 - width}
	space.Pool.Hold(4 * int64(len(r.starts)))
	block := make([]byte, 0, min(size, entriesPerBlock)*EntrySize)
	err := fill(func(e Entry) (err error) {
		if len(block) == cap(block) {
			err = space.Write(&r.entries, block)
			block = block[:0]
		}
		block = e.append(block)
		r.starts[e.Hash.High>>r.shift+1]++
		return err
	})
	if err == nil {
		err = space.Write(&r.entries, block)
	}
	if err != nil {
		r.free(space)
		return nil, err
	}
	for b := 1; b < len(r.starts); b++ {
		r.starts[b] += r.starts[b-1]
	}
	return r, nil
}

func (r *run) bucket(h Hash) (start, end int) {
	b := h.High >> r.shift
	return int(r.starts[b]), int(r.starts[b+1])
}

// read returns the entries from start up to end, in buffer if that is large enough.
func (r *run) read(buffer []byte, start, end int) ([]byte, error) {
	size := (end - start) * EntrySize
	if cap(buffer) < size {
		buffer = make([]byte, size)
	}
	_, err := r.entries.ReadAt(buffer[:size], int64(start)*EntrySize)
	return buffer[:size], err
}

// find reads only the buckets of the hashes, and those that lie close together in one go.
func (r *run) find(hashes []Hash, found func(int, Entry)) (err error) {
	var window []byte
	var from, to int
	for i, h := range hashes {
		start, end := r.bucket(h)
		if end > to {
			from, to = start, end
			for _, later := range hashes[i+1:] {
				laterStart, laterEnd := r.bucket(later)
				if laterStart-to > entriesPerRead || laterEnd-from > entriesPerBlock {
					break
				}
				to = laterEnd
			}
			window, err = r.read(window, from, to)
			if err != nil {
				return err
			}
		}
		for at := start - from; at < end-from; at++ {
			candidate := ReadHash(window[at*EntrySize:])
			if candidate.High > h.High {
				break
			}
			if candidate == h {
				found(i, readEntry(window[at*EntrySize:]))
			}
		}
	}
	return nil
}

// cursor reads the entries of a run's live files in order.
type cursor struct {
	run     *run
	live    map[FileID]int
	buffer  []byte
	unread  []byte
	next    int
	current Entry
	ended   bool
}

func (c *cursor) advance() (err error) {
	for {
		if len(c.unread) == 0 {
			if c.next == c.run.len() {
				c.ended = true
				return nil
			}
			end := min(c.next+entriesPerBlock, c.run.len())
			c.buffer, err = c.run.read(c.buffer, c.next, end)
			if err != nil {
				return err
			}
			c.unread, c.next = c.buffer, end
		}
		c.current, c.unread = readEntry(c.unread), c.unread[EntrySize:]
		if c.live[c.current.File] > 0 {
			return nil
		}
	}
}

// mergeRuns makes one run of the entries of the live files.
func mergeRuns(space scratch.Space, runs []*run, live map[FileID]int) (*run, error) {
	size := 0
	cursors := make([]cursor, len(runs))
	for i, r := range runs {
		size += r.len()
		cursors[i] = cursor{run: r, live: live}
		err := cursors[i].advance()
		if err != nil {
			return nil, err
		}
	}
	return writeRun(space, size, func(add func(Entry) error) error {
		for {
			var least *cursor
			for i := range cursors {
				c := &cursors[i]
				if !c.ended && (least == nil || c.current.Hash.High < least.current.Hash.High) {
					least = c
				}
			}
			if least == nil {
				return nil
			}
			err := add(least.current)
			if err == nil {
				err = least.advance()
			}
			if err != nil {
				return err
			}
		}
	})
}
