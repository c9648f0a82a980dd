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
	// file and end are the position after the latest event.
	file string
	end  int64
	// skipTo is the requested start if that is beyond the protocol's 32 bits. The dump then
	// starts at the beginning of the file, and the reader skips the events before skipTo.
	skipTo int64
	// omitted is how much shorter the latest packet is than the server sent it.
	omitted      int64
	event        Event
	decompressor decompressor
	omitter      omitter
}

// Close ends the dump.
func (r *Reader) Close() { r.close() }

// Ready reports whether Next can go on without waiting for the server.
func (r *Reader) Ready() bool { return r.decompressor.more || r.packets.Ready() }

// Next returns the next event, which is valid until the next call; its Body
// stays valid. A dump that does not follow the binlog ends with [ErrEnded].
func (r *Reader) Next() (*Event, error) {
	for !r.decompressor.more {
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
			r.omitter.observe(&r.event)
			return &r.event, nil
		}
	}
	if err := r.decompressor.next(&r.event, &r.omitter); err != nil {
		return nil, r.unreadable(err)
	}
	r.omitter.observe(&r.event)
	return &r.event, nil
}

func (r *Reader) unreadable(err error) error {
	return fmt.Errorf("cannot read the binlog near %s:%d: %w; check the file with mysqlbinlog, and restart the task "+
		"if it is sound", r.file, r.end, err)
}

// accept parses and checks one event as it was sent, and reports whether Next should return it.
func (r *Reader) accept(raw []byte) (bool, error) {
	e := &r.event
	end, err := e.parseHeader(raw)
	if err == nil {
		err = r.verify(raw)
	}
	if err == nil {
		err = r.setPosition(int64(len(raw))+r.omitted, end)
	}
	r.omitted = 0
	switch {
	case err != nil, e.Start < r.skipTo && e.Type != TypeRotate:
		return false, err
	case e.Type == TypePayload:
		return false, r.decompressor.open(e.Body)
	case typeCompressedQuery <= e.Type && e.Type <= typeCompressedDeleteRows:
		return true, e.inflateMariaDB(&r.omitter)
	}
	return true, nil
}

// verify checks the checksum and cuts it off the body.
func (r *Reader) verify(raw []byte) error {
	e := &r.event
	if e.Type == TypeFormatDescription && len(e.Body) > checksumSize {
		// This event says whether its file has checksums. Its own checksum is wrong while the server is writing the file.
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

// setPosition works out the event's position. Headers keep only the low 32 bits of a
// position, and MariaDB 11.4 leaves it out inside transactions.
func (r *Reader) setPosition(size int64, end uint32) error {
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
		r.file = string(c.rest)
		size = 0
	case e.Type == TypeFormatDescription && end == 0, e.flags&flagArtificial != 0 && end == 0:
		size = 0
	case e.Type == TypeHeartbeat, e.flags&flagArtificial != 0:
		r.end += max(int64(int32(end-uint32(r.end))), 0) // Such an event may move the position on, but never back.
		size = 0
	case end == 0:
		r.end += size
	default:
		r.end += int64(end - uint32(r.end))
	}
	e.File, e.Start, e.End = r.file, r.end-size, r.end
	e.Packed = false
	if e.Type == TypeRotate && r.skipTo > 0 {
		e.Start, e.End = r.skipTo, r.skipTo
	}
	return nil
}
