package verify

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"hash/maphash"
	"io"
	"maps"
	"math"
	"os"
	"slices"
	"sync"
)

func appendWithLength(dst, content []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(content))), content...)
}

func cutWithLength(data []byte) (content, rest []byte) {
	n, size := binary.Uvarint(data)
	return data[size : size+int(n)], data[size+int(n):]
}

const (
	storeFiles = 64
	// partBytes is how much of a file is held in memory at once. A larger file is spread over smaller ones first.
	partBytes = 16 << 20
	// writeBytes is how much is written to a file at once. A small table needs no file at all.
	writeBytes = 32 << 10
)

// digestStore keeps entries in temporary files, spread by the hash of their keys, so that it can compare one part of the keys at a time.
type digestStore struct {
	seed      maphash.Seed
	partBytes int64
	files     [storeFiles]storeFile
}

// newDigestStore returns a store that the caller closes.
func newDigestStore() *digestStore {
	return &digestStore{seed: maphash.MakeSeed(), partBytes: partBytes}
}

func (d *digestStore) close() {
	for i := range d.files {
		if file := d.files[i].file; file != nil {
			_ = file.Close()
		}
	}
}

// add is safe for concurrent use.
func (d *digestStore) add(e *entry) error {
	if err := d.files[maphash.Bytes(d.seed, e.key)%storeFiles].add(e); err != nil {
		return fmt.Errorf("cannot keep the rows' digests on disk; point TMPDIR at a folder with room: %w", err)
	}
	return nil
}

// storeFile has its older entries in file, which may be nil, and the newer ones in unwritten.
type storeFile struct {
	mu        sync.Mutex
	file      *os.File
	written   int64
	unwritten []byte
}

func (f *storeFile) size() int64 { return f.written + int64(len(f.unwritten)) }

func (f *storeFile) add(e *entry) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	data, start := f.unwritten, len(f.unwritten)
	data = append(data, 0, 0, 0, 0, byte(e.origin), 0) // The length and the deleted flag are filled in below.
	if e.deleted {
		data[start+5] = 1
	}
	data = append(appendWithLength(appendWithLength(data, e.key), e.rank), e.digest...)
	binary.BigEndian.PutUint32(data[start:], uint32(len(data)-start-4))
	f.unwritten = data
	if len(data) < writeBytes {
		return nil
	}
	return f.write()
}

func (f *storeFile) write() (err error) {
	if f.file == nil {
		f.file, err = os.CreateTemp("", "millrace-verify-")
		if err != nil {
			return err
		}
		_ = os.Remove(f.file.Name()) // so that a kill leaves nothing behind
	}
	_, err = f.file.Write(f.unwritten)
	f.written, f.unwritten = f.size(), f.unwritten[:0]
	return err
}

func (f *storeFile) each(visit func(*entry) error) error {
	reader := bufio.NewReaderSize(io.MultiReader(io.NewSectionReader(f.file, 0, f.written), bytes.NewReader(f.unwritten)), int(min(f.size(), 256<<10)))
	var size [4]byte
	for left := f.size(); left > 0; {
		_, sizeErr := io.ReadFull(reader, size[:])
		record := make([]byte, binary.BigEndian.Uint32(size[:]))
		_, err := io.ReadFull(reader, record)
		if err := cmp.Or(sizeErr, err); err != nil {
			return fmt.Errorf("cannot read the rows' digests from TMPDIR: %w", err)
		}
		left -= int64(len(size) + len(record))
		e := &entry{origin: origin(record[0]), deleted: record[1] == 1}
		e.key, record = cutWithLength(record[2:])
		e.rank, e.digest = cutWithLength(record)
		if err := visit(e); err != nil {
			return err
		}
	}
	return nil
}

// mismatches visits each key whose landed rows do not match MySQL. It calls advance after each file.
func (d *digestStore) mismatches(ctx context.Context, newTally func(key []byte) tally, advance func(), visit func(key []byte, m mismatch) error) error {
	search := &mismatchSearch{newTally: newTally, visit: visit}
	for i := range d.files {
		if err := search.inFile(ctx, &d.files[i], d.partBytes, math.MaxInt64); err != nil {
			return err
		}
		advance()
	}
	return nil
}

type mismatchSearch struct {
	newTally func(key []byte) tally
	visit    func(key []byte, m mismatch) error
}

// inFile spreads a file of more than partBytes over smaller ones, unless it is most of the file that it came from.
// Such a file is large because of one key's history, which takes no memory.
func (s *mismatchSearch) inFile(ctx context.Context, f *storeFile, partBytes, parentBytes int64) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if f.size() <= partBytes || f.size() > parentBytes/2 {
		return s.inMemory(f)
	}
	parts := newDigestStore()
	defer parts.close()
	if err := f.each(parts.add); err != nil {
		return err
	}
	for i := range parts.files {
		if err := s.inFile(ctx, &parts.files[i], partBytes, f.size()); err != nil {
			return err
		}
	}
	return nil
}

func (s *mismatchSearch) inMemory(f *storeFile) error {
	tallies := map[string]tally{}
	err := f.each(func(e *entry) error {
		t := tallies[string(e.key)]
		if t == nil {
			t = s.newTally(e.key)
			tallies[string(e.key)] = t
		}
		t.add(e)
		return nil
	})
	if err != nil {
		return err
	}
	found := map[string]mismatch{}
	for key, t := range tallies {
		if m := t.compare(); m.kind != "" {
			found[key] = m
		}
	}
	for _, key := range slices.Sorted(maps.Keys(found)) {
		if err := s.visit([]byte(key), found[key]); err != nil {
			return err
		}
	}
	return nil
}
