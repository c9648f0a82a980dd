package warehouse

import (
	"bufio"
	"bytes"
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

// origin says where a row was found. A key's entries must be added in this order.
type origin byte

const (
	fromMySQL origin = iota
	// fromSettled objects were there before MySQL was read, and fromFresh ones came since.
	fromSettled
	fromFresh
)

// entry is what the comparison needs of a row.
type entry struct {
	origin            origin
	deleted           bool
	key, rank, digest []byte
}

func appendCounted(dst, content []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(content))), content...)
}

func cutCounted(data []byte) (content, rest []byte) {
	n, size := binary.Uvarint(data)
	return data[size : size+int(n)], data[size+int(n):]
}

const (
	ledgerFiles = 64
	// passBytes is how much of a file is compared at once.
	passBytes = 32 << 20
)

// ledger keeps entries on disk, spread by key, and compares them a part at a time.
type ledger struct {
	seed      maphash.Seed
	passBytes int64

	mu      sync.Mutex
	files   []*ledgerFile
	scratch []byte
}

type ledgerFile struct {
	file   *os.File
	writer *bufio.Writer
	size   int64
}

func newLedger() (*ledger, error) {
	l := &ledger{seed: maphash.MakeSeed(), passBytes: passBytes}
	for range ledgerFiles {
		file, err := os.CreateTemp("", "millrace-verify-")
		if err == nil {
			l.files = append(l.files, &ledgerFile{file: file, writer: bufio.NewWriterSize(file, 32<<10)})
			err = os.Remove(file.Name()) // so that a kill leaves nothing behind
		}
		if err != nil {
			l.close()
			return nil, diskError(err)
		}
	}
	return l, nil
}

func diskError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot keep the rows' digests on disk; point TMPDIR at a folder with room: %w", err)
}

func (l *ledger) close() {
	for _, f := range l.files {
		_ = f.file.Close()
	}
}

// add is safe for concurrent use.
func (l *ledger) add(e *entry) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	record := l.scratch[:0]
	record = append(record, 0, 0, 0, 0, byte(e.origin), 0) // The length and the flag follow.
	if e.deleted {
		record[5] = 1
	}
	record = append(appendCounted(appendCounted(record, e.key), e.rank), e.digest...)
	binary.BigEndian.PutUint32(record, uint32(len(record)-4))
	f := l.files[maphash.Bytes(l.seed, e.key)%ledgerFiles]
	l.scratch, f.size = record, f.size+int64(len(record))
	_, err := f.writer.Write(record)
	return diskError(err)
}

func (f *ledgerFile) each(visit func(*entry)) error {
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
		e.key, record = cutCounted(record[2:])
		e.rank, e.digest = cutCounted(record)
		visit(e)
	}
}

// keyState is all that is kept of a key, however long its history.
//
// MySQL was read after the settled objects were listed, and the fresh ones hold every change
// up to the end of that reading. So MySQL's row is the latest settled one, or a fresh one.
type keyState struct {
	// Any of these may be nil.
	mysql, settled, latest *entry
	// seenFresh means that a fresh row is MySQL's.
	seenFresh bool
}

func (s *keyState) add(e *entry) {
	if e.origin == fromMySQL {
		s.mysql = e
		return
	}
	if outranks(e, s.latest) {
		s.latest = e
	}
	if e.origin == fromSettled {
		s.settled = s.latest
	} else if outranks(e, s.settled) && s.agreesWith(e) {
		s.seenFresh = true
	}
}

func outranks(e, other *entry) bool { return other == nil || bytes.Compare(e.rank, other.rank) >= 0 }

func isAbsent(e *entry) bool { return e == nil || e.deleted }

func (s *keyState) agreesWith(landed *entry) bool {
	if s.mysql == nil || isAbsent(landed) {
		return s.mysql == nil && isAbsent(landed)
	}
	return bytes.Equal(s.mysql.digest, landed.digest)
}

// differences visits each key whose landed rows cannot be MySQL's. Either entry may be absent.
func (l *ledger) differences(ctx context.Context, advance func(), visit func(key []byte, mysql, landed *entry) error) error {
	for _, f := range l.files {
		if err := f.writer.Flush(); err != nil {
			return diskError(err)
		}
		passes := uint64(f.size/l.passBytes + 1)
		for pass := range passes {
			states := map[string]*keyState{}
			err := f.each(func(e *entry) {
				if maphash.Bytes(l.seed, e.key)/ledgerFiles%passes != pass {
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
			maps.DeleteFunc(states, func(_ string, s *keyState) bool { return s.seenFresh || s.agreesWith(s.settled) })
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
