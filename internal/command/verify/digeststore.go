package verify

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"maps"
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
	// passBytes is how much of a file is held in memory at once. A larger file is read in several passes.
	passBytes = 32 << 20
)

// digestStore keeps entries in temporary files, spread by the hash of their keys, so that it can compare one part of the keys at a time.
type digestStore struct {
	seed      maphash.Seed
	passBytes int64

	mu      sync.Mutex
	files   []*storeFile
	scratch []byte
}

type storeFile struct {
	file   *os.File
	writer *bufio.Writer
	size   int64
}

func newDigestStore() (*digestStore, error) {
	d := &digestStore{seed: maphash.MakeSeed(), passBytes: passBytes}
	for range storeFiles {
		file, err := os.CreateTemp("", "millrace-verify-")
		if err == nil {
			d.files = append(d.files, &storeFile{file: file, writer: bufio.NewWriterSize(file, 32<<10)})
			err = os.Remove(file.Name()) // so that a kill leaves nothing behind
		}
		if err != nil {
			d.close()
			return nil, diskError(err)
		}
	}
	return d, nil
}

func diskError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot keep the rows' digests on disk; point TMPDIR at a folder with room: %w", err)
}

func (d *digestStore) close() {
	for _, f := range d.files {
		_ = f.file.Close()
	}
}

// add is safe for concurrent use.
func (d *digestStore) add(e *entry) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	record := d.scratch[:0]
	record = append(record, 0, 0, 0, 0, byte(e.origin), 0) // The length and the deleted flag are filled in below.
	if e.deleted {
		record[5] = 1
	}
	record = append(appendWithLength(appendWithLength(record, e.key), e.rank), e.digest...)
	binary.BigEndian.PutUint32(record, uint32(len(record)-4))
	f := d.files[maphash.Bytes(d.seed, e.key)%storeFiles]
	d.scratch = record
	f.size += int64(len(record))
	_, err := f.writer.Write(record)
	return diskError(err)
}

func (f *storeFile) each(visit func(*entry)) error {
	reader := bufio.NewReaderSize(io.NewSectionReader(f.file, 0, f.size), 256<<10)
	for {
		var size [4]byte
		if _, err := io.ReadFull(reader, size[:]); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return diskError(err)
		}
		record := make([]byte, binary.BigEndian.Uint32(size[:]))
		if _, err := io.ReadFull(reader, record); err != nil {
			return diskError(err)
		}
		e := &entry{origin: origin(record[0]), deleted: record[1] == 1}
		e.key, record = cutWithLength(record[2:])
		e.rank, e.digest = cutWithLength(record)
		visit(e)
	}
}

// differences visits each key whose landed rows do not match MySQL. Either entry may be nil. It calls advance after each file.
func (d *digestStore) differences(ctx context.Context, advance func(), visit func(key []byte, mysql, landed *entry) error) error {
	for _, f := range d.files {
		if err := f.writer.Flush(); err != nil {
			return diskError(err)
		}
		passes := uint64(f.size/d.passBytes + 1)
		for pass := range passes {
			states := map[string]*keyState{}
			err := f.each(func(e *entry) {
				if maphash.Bytes(d.seed, e.key)/storeFiles%passes != pass {
					return
				}
				if states[string(e.key)] == nil {
					states[string(e.key)] = &keyState{}
				}
				states[string(e.key)].add(e)
			})
			if err := errors.Join(err, ctx.Err()); err != nil {
				return err
			}
			maps.DeleteFunc(states, func(_ string, s *keyState) bool { return s.matches() })
			for _, key := range slices.Sorted(maps.Keys(states)) {
				if err := visit([]byte(key), states[key].mysql, states[key].latest); err != nil {
					return err
				}
			}
		}
		advance()
	}
	return nil
}
