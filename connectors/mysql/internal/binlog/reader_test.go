package binlog

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"slices"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/klauspost/compress/zstd"
)

var le = binary.LittleEndian

// dump is events laid end to end, as in a file.
type dump []byte

func (d *dump) Ready() bool { return len(*d) > 0 }

func (d *dump) Next() ([]byte, error) {
	if len(*d) == 0 {
		return []byte{mysql.EOF_HEADER}, nil
	}
	size := len(*d)
	if size >= headerSize {
		size = min(size, max(int(le.Uint32((*d)[9:])), 1))
	}
	packet := append([]byte{mysql.OK_HEADER}, (*d)[:size]...)
	*d = (*d)[size:]
	return packet, nil
}

// writer makes a dump.
type writer struct {
	dump
	end       int64
	checksums bool
}

func newWriter(pos int64, checksums bool) *writer {
	w := &writer{}
	w.add(TypeRotate, append(le.AppendUint64(nil, uint64(pos)), "binlog.000007"...))
	algorithm := map[bool]byte{true: 1}[checksums]
	w.end = -int64(headerSize + 1 + checksumSize) // The server gives it the position 0 when a dump starts later in the file.
	w.add(TypeFormatDescription, []byte{algorithm, 0, 0, 0, 0})
	w.end, w.checksums = pos, checksums
	return w
}

func (w *writer) add(t Type, body []byte) *writer {
	start, size := len(w.dump), headerSize+len(body)
	if w.checksums {
		size += checksumSize
	}
	w.end += int64(size)
	header := le.AppendUint32(append(le.AppendUint32(nil, 1700000000), byte(t)), 1)
	w.dump = slices.Concat(w.dump, le.AppendUint16(le.AppendUint32(le.AppendUint32(header, uint32(size)), uint32(w.end)), 0), body)
	if w.checksums {
		w.dump = le.AppendUint32(w.dump, crc32.ChecksumIEEE(w.dump[start:]))
	}
	return w
}

func queryBody(sql []byte) []byte {
	status := []byte{1, 4, 0, 0, 0, 0, 0, 0, 0, 4, 8, 0, 8, 0, 45, 0}
	return slices.Concat([]byte{9, 0, 0, 0, 0, 0, 0, 0, 4, 0, 0, byte(len(status)), 0}, status, []byte("shop\x00"), sql)
}

func (w *writer) changes() *writer {
	table := []byte{5, 0, 0, 0, 0, 0, 0, 0}
	return w.add(TypeQuery, queryBody([]byte("BEGIN"))).
		add(TypeTableMap, slices.Concat(table, []byte("\x04shop\x00\x01t\x00\x01\x03\x00\x00"))).
		add(TypeWriteRows, slices.Concat(table, []byte{2, 0, 1, 1, 0, 7, 0, 0, 0})).
		add(TypeXID, make([]byte, 8))
}

func (w *writer) gtid() *writer {
	return w.add(TypeGTID, le.AppendUint64(bytes.Repeat([]byte{0xab}, 17), 3))
}

func (w *writer) compressedChanges(t testing.TB) *writer {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	if err != nil {
		t.Fatal(err)
	}
	return w.add(TypePayload, encoder.EncodeAll(new(writer).changes().dump, []byte{2, 1, 0, 0}))
}

func readAll(d dump) (events []Event, steps []Step, err error) {
	r, frame := Reader{packets: &d}, Frame{commitTimes: true}
	for {
		e, err := r.Next()
		if errors.Is(err, ErrEnded) {
			return events, steps, nil
		}
		if err != nil {
			return events, steps, err
		}
		step, err := frame.Step(e)
		if err != nil {
			return events, steps, err
		}
		events, steps = append(events, *e), append(steps, step)
	}
}

func TestPositionsGoOnPast4GiB(t *testing.T) {
	const start = 1<<32 - 100
	w := newWriter(start, true).gtid().changes()
	events, steps, err := readAll(w.dump)
	if want := []Step{Between, Between, Opens, Begins, Within, Within, Ends}; err != nil || !slices.Equal(steps, want) {
		t.Fatalf("got the steps %v and %v, want %v", steps, err, want)
	}
	end := int64(start)
	for _, e := range events[2:] {
		if e.File != "binlog.000007" || e.Start != end {
			t.Errorf("an event starts at %s:%d, and the one before it ends at %d", e.File, e.Start, end)
		}
		end = e.End
	}
	if end != w.end || end <= 1<<32 {
		t.Errorf("the last event ends at %d, want %d", end, w.end)
	}
}

func TestAnyDamageToAnEventIsNoticed(t *testing.T) {
	w := newWriter(4, true)
	first := len(w.dump)
	w.gtid().changes().gtid().compressedChanges(t)
	for i := first; i < len(w.dump); i++ {
		damaged := slices.Clone(w.dump)
		damaged[i] ^= 0x10
		if _, _, err := readAll(damaged); err == nil || !strings.Contains(err.Error(), "binlog.000007:") {
			t.Errorf("with byte %d changed, got %v", i, err)
		}
	}
}

func FuzzReader(f *testing.F) {
	var deflated bytes.Buffer
	deflater := zlib.NewWriter(&deflated)
	if _, err := deflater.Write([]byte("DROP TABLE t")); errors.Join(err, deflater.Close()) != nil {
		f.Fatal(err)
	}
	earlier, err := mysql.ParseMysqlGTIDSet("3e11fa47-71ca-11e1-9e33-c80aa9429562:1-5:9:tag:2")
	if err != nil {
		f.Fatal(err)
	}
	for _, w := range []*writer{
		newWriter(4, true).gtid().changes(),
		newWriter(4, false).add(TypePreviousGTIDs, earlier.Encode()).gtid().changes().add(TypeHeartbeat, nil),
		newWriter(4, false).add(TypeTaggedGTID, []byte("\x02\x60\x00\x02"+strings.Repeat("\x06", 16)+"\x04\x08\x06\x02a")).compressedChanges(f),
		newWriter(4, false).add(TypePayload, append([]byte{0}, new(writer).changes().dump...)),
		newWriter(4, false).add(TypeMariaDBGTIDList, append([]byte{1}, make([]byte, 19)...)).add(TypeMariaDBGTID, make([]byte, 19)).
			add(typeCompressedQuery, queryBody(append([]byte{0x81, 12}, deflated.Bytes()...))),
	} {
		if _, _, err := readAll(w.dump); err != nil {
			f.Fatalf("a seed is unreadable: %v", err)
		}
		f.Add([]byte(w.dump))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		events, _, _ := readAll(data) // Any error will do, but no panic.
		for _, e := range events {
			if e.Start > e.End {
				t.Errorf("an event runs from %d to %d", e.Start, e.End)
			}
			q, _ := e.Query()
			_, _ = e.TableMap()
			_, _ = e.Rows()
			_, _, _ = q.Session(), e.RowsQuery(), e.OnePhase()
			if e.Type == TypePreviousGTIDs || e.Type == TypeMariaDBGTIDList {
				_, _ = e.EarlierGTIDs()
			}
		}
	})
}
