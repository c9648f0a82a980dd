package binlog

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
)

// ErrEnded means that the server has no more to send. Unlike io.EOF, it is never
// the cause of a lost connection.
var ErrEnded = errors.New("the server ended the binlog")

// maxPosition leaves room to count on without overflow.
const maxPosition = 1 << 62

// packetSource is the answer to a dump command.
type packetSource interface {
	Next() ([]byte, error)
	Ready() bool
}

// Reader returns a dump's events in order, with compressed ones inflated.
type Reader struct {
	packets   packetSource
	close     func()
	checksums bool
	// file and end are where the last event ended.
	file string
	end  int64
	// skipTo is a start in the first file that the protocol's 32 bits cannot hold.
	skipTo int64
	// omitted is how much shorter the latest packet is than the server sent it.
	omitted  int64
	event    Event
	unpacker unpacker
	omitter  omitter
}

// Close ends the dump.
func (r *Reader) Close() { r.close() }

// Ready reports whether Next can go on without waiting for the server.
func (r *Reader) Ready() bool { return r.unpacker.more || r.packets.Ready() }

// Next returns the next event, which is good until the next call; its Body is
// good for ever. A dump that does not follow the binlog ends with [ErrEnded].
func (r *Reader) Next() (*Event, error) {
	for !r.unpacker.more {
		packet, err := r.packets.Next()
		if err != nil {
			return nil, explainDumpError(err)
		}
		if server.IsEOF(packet) {
			return nil, ErrEnded
		}
		deliver, err := r.accept(packet[1:])
		if err != nil {
			return nil, r.unreadable(err)
		}
		if deliver {
			r.omitter.note(&r.event)
			return &r.event, nil
		}
	}
	if err := r.unpacker.next(&r.event, &r.omitter); err != nil {
		return nil, r.unreadable(err)
	}
	r.omitter.note(&r.event)
	return &r.event, nil
}

func (r *Reader) unreadable(err error) error {
	return fmt.Errorf("cannot read the binlog near %s:%d: %w; check the file with mysqlbinlog, and restart the task "+
		"if it is sound", r.file, r.end, err)
}

// accept takes in one event as it was sent, and tells whether to deliver it.
func (r *Reader) accept(raw []byte) (bool, error) {
	e := &r.event
	end, err := e.parseHeader(raw)
	if err == nil {
		err = r.verify(raw)
	}
	if err == nil {
		err = r.place(int64(len(raw))+r.omitted, end)
	}
	r.omitted = 0
	switch {
	case err != nil, e.Start < r.skipTo && e.Type != TypeRotate:
		return false, err
	case e.Type == TypePayload:
		return false, r.unpacker.open(e.Body)
	case typeCompressedQuery <= e.Type && e.Type <= typeCompressedDeleteRows:
		return true, e.inflateMariaDB(&r.omitter)
	}
	return true, nil
}

// verify checks the checksum and cuts it off the body.
func (r *Reader) verify(raw []byte) error {
	e := &r.event
	if e.Type == TypeFormatDescription && len(e.Body) > checksumSize {
		// It says whether its file has checksums. Its own is stale while the file is open.
		r.checksums = e.Body[len(e.Body)-checksumSize-1] != 0
		return nil
	}
	if !r.checksums {
		return nil
	}
	covered := len(raw) - checksumSize
	if covered < headerSize || crc32.ChecksumIEEE(raw[:covered]) != binary.LittleEndian.Uint32(raw[covered:]) {
		return errors.New("an event does not match its checksum")
	}
	e.Body = raw[headerSize:covered]
	return nil
}

// place works out where the event lies. Headers keep only the low 32 bits of a
// position, and MariaDB 11.4 leaves it out inside transactions.
func (r *Reader) place(size int64, end uint32) error {
	e := &r.event
	switch {
	case e.Type == TypeRotate:
		c := cursor{rest: e.Body}
		start := c.uint(8)
		if c.short || start > maxPosition {
			return ErrMalformed
		}
		r.end = int64(start)
		if r.file != "" && r.file != string(c.rest) {
			r.skipTo = 0
		}
		r.file, size = string(c.rest), 0
	case e.Type == TypeFormatDescription && end == 0, e.flags&flagArtificial != 0 && end == 0:
		size = 0
	case e.Type == TypeHeartbeat, e.flags&flagArtificial != 0:
		r.end, size = r.end+max(int64(int32(end-uint32(r.end))), 0), 0
	case end == 0:
		r.end += size
	default:
		r.end += int64(end - uint32(r.end))
	}
	e.File, e.Start, e.End, e.Packed = r.file, r.end-size, r.end, false
	if e.Type == TypeRotate && r.skipTo > 0 {
		e.Start, e.End = r.skipTo, r.skipTo
	}
	return nil
}
