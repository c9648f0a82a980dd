package binlog

import (
	"encoding/binary"
	"hash/crc32"
	"io"
)

// omittedEventSize is what stays of an omitted event: its header, and enough of its body for its table's id.
const omittedEventSize = headerSize + 16

// Omissions says which large events the caller does not need. The reader discards them as they
// arrive, and returns each with only the start of its Body.
type Omissions struct {
	// RowsOf, unless nil, reports whether the rows events of a table are omitted.
	RowsOf func(TableMap) bool
	// Queries omits the events that hold the SQL text of a row change.
	Queries bool
}

// omitter applies Omissions to a dump.
type omitter struct {
	Omissions
	// maps are the bodies of the latest statement's table maps, which the server sends one after another.
	maps [][]byte
	// inMaps means that the latest event was a table map.
	inMaps bool
}

// observe must be called with each event, to collect the table maps.
func (o *omitter) observe(e *Event) {
	if e.Type != TypeTableMap {
		o.inMaps = false
		return
	}
	if !o.inMaps {
		clear(o.maps)
		o.maps = o.maps[:0]
		o.inMaps = true
	}
	o.maps = append(o.maps, e.Body)
}

// omits reports whether an event is omitted. It needs only the start of the event's body.
func (o *omitter) omits(kind Type, body []byte) bool {
	e := Event{Type: kind, Body: body}
	if kind == TypeRowsQuery || kind == TypeAnnotateRows {
		return o.Queries
	}
	if o.RowsOf == nil || !e.IsRows() && (kind < typeCompressedWriteRowsV1 || kind > typeCompressedDeleteRows) {
		return false
	}
	for _, body := range o.maps {
		if m := (Event{Body: body}); m.TableID() == e.TableID() {
			table, err := m.TableMap()
			return err == nil && o.RowsOf(table)
		}
	}
	return false
}

// readLarge returns a long packet in one allocation. If its event is omitted, it returns
// a short event in its place, and the rest passes through a small buffer.
func (r *Reader) readLarge(payload io.Reader) ([]byte, error) {
	start := make([]byte, 1+omittedEventSize, 1+omittedEventSize+checksumSize)
	if _, err := io.ReadFull(payload, start); err != nil {
		return nil, err
	}
	raw := start[1:]
	size := int64(binary.LittleEndian.Uint32(raw[sizeOffset:]))
	if size <= omittedEventSize+checksumSize || size > maxEventSize {
		return start[:1], nil // accept refuses it
	}
	var packet []byte
	var err error
	if r.omitter.omits(Type(raw[typeOffset]), raw[headerSize:]) {
		packet, err = r.omitRest(payload, start, size)
	} else {
		packet = make([]byte, 1+size)
		_, err = io.ReadFull(payload, packet[copy(packet, start):])
	}
	if err != nil {
		return nil, err
	}
	if extra, err := io.Copy(io.Discard, payload); extra > 0 || err != nil {
		return start[:1], err // accept refuses it
	}
	return packet, nil
}

func (r *Reader) omitRest(payload io.Reader, start []byte, size int64) ([]byte, error) {
	raw, sum := start[1:], crc32.NewIEEE()
	_, _ = sum.Write(raw) // A hash takes anything.
	var stored [checksumSize]byte
	r.omitted = size - omittedEventSize - checksumSize
	_, err := io.CopyN(sum, payload, r.omitted)
	if err == nil {
		_, err = io.ReadFull(payload, stored[:])
	}
	// If the long event's checksum is wrong, the short event gets a wrong one too, which verify then reports.
	mismatch := sum.Sum32() ^ binary.LittleEndian.Uint32(stored[:])
	binary.LittleEndian.PutUint32(raw[sizeOffset:], omittedEventSize+checksumSize)
	return binary.LittleEndian.AppendUint32(start, crc32.ChecksumIEEE(raw)^mismatch), err
}
