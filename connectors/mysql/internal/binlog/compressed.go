package binlog

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
)

const (
	// maxEventSize is the greatest max_allowed_packet, and some room for headers.
	maxEventSize = 1<<30 + 1<<20
	inflateChunk = 64 << 10
	// maxDeflateRatio is the most that zlib's format can compress.
	maxDeflateRatio = 1032
)

// unpacker inflates a compressed transaction one event at a time, since the whole
// may not fit in memory.
type unpacker struct {
	zstd   *zstd.Decoder
	input  bytes.Reader
	source io.Reader
	// header holds the next event's header while more is true.
	header [headerSize]byte
	more   bool
	free   []byte
}

func (u *unpacker) open(body []byte) error {
	const endOfFields, fieldAlgorithm, algorithmZstd, algorithmNone = 0, 2, 0, 255
	c := cursor{rest: body}
	algorithm := uint64(algorithmNone)
	for field := c.packed(); field != endOfFields; field = c.packed() {
		if value := (cursor{rest: c.bytes(int(c.packed()))}); field == fieldAlgorithm {
			algorithm = value.packed()
		}
	}
	if c.short {
		return ErrMalformed
	}
	u.input.Reset(c.rest)
	u.source = &u.input
	switch algorithm {
	case algorithmNone:
	case algorithmZstd:
		if err := u.startZstd(); err != nil {
			return err
		}
	default:
		return fmt.Errorf("unknown compression algorithm %d; turn binlog_transaction_compression off", algorithm)
	}
	return u.readHeader()
}

func (u *unpacker) startZstd() (err error) {
	if u.zstd == nil {
		// With a concurrency of 1 the decoder starts no goroutine and needs no Close.
		u.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return err
		}
	}
	u.source = u.zstd
	return u.zstd.Reset(&u.input)
}

func (u *unpacker) readHeader() error {
	_, err := io.ReadFull(u.source, u.header[:])
	u.more = err == nil
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// next replaces e's content with the next event's, and leaves its place alone.
func (u *unpacker) next(e *Event, o *omitter) error {
	size := int(binary.LittleEndian.Uint32(u.header[sizeOffset:]))
	if size < headerSize || size > maxEventSize {
		return ErrMalformed
	}
	raw, err := u.read(size, o)
	if err != nil {
		return fmt.Errorf("%w: %v", ErrMalformed, err) //nolint:errorlint // An EOF here is not the binlog's end.
	}
	if _, err := e.parseHeader(raw); err != nil {
		return err
	}
	e.Packed = true
	return u.readHeader()
}

// read returns the event whose header has been read.
func (u *unpacker) read(size int, o *omitter) ([]byte, error) {
	if size > inflateChunk {
		return u.readLarge(size, o)
	}
	if size > len(u.free) {
		u.free = make([]byte, inflateChunk)
	}
	raw := u.free[:size:size]
	u.free = u.free[size:]
	_, err := io.ReadFull(u.source, raw[copy(raw, u.header[:]):])
	return raw, err
}

func (u *unpacker) readLarge(size int, o *omitter) ([]byte, error) {
	start := make([]byte, keptSize)
	if _, err := io.ReadFull(u.source, start[copy(start, u.header[:]):]); err != nil {
		return nil, err
	}
	if o.omits(Type(start[typeOffset]), start[headerSize:]) {
		binary.LittleEndian.PutUint32(start[sizeOffset:], keptSize)
		_, err := io.CopyN(io.Discard, u.source, int64(size-keptSize))
		return start, err
	}
	raw := make([]byte, size)
	_, err := io.ReadFull(u.source, raw[copy(raw, start):])
	return raw, err
}

// inflateMariaDB turns an event written under log_bin_compress into a plain one.
func (e *Event) inflateMariaDB(o *omitter) error {
	var packed []byte
	var err error
	switch {
	case e.Type == typeCompressedQuery:
		var q Query
		e.Type = TypeQuery
		q, err = e.Query()
		packed = q.SQL
	case e.Type < typeCompressedWriteRows:
		e.Type = e.Type - typeCompressedWriteRowsV1 + TypeWriteRowsV1
		packed, err = e.rowImages()
	default:
		e.Type = e.Type - typeCompressedWriteRows + TypeWriteRows
		packed, err = e.rowImages()
	}
	c := cursor{rest: packed}
	size := 0
	for _, b := range c.bytes(int(c.uint(1) & 7)) {
		size = size<<8 | int(b)
	}
	switch {
	case err != nil, c.short, size > maxEventSize, size > maxDeflateRatio*len(c.rest):
		return ErrMalformed
	case size > inflateChunk && o.omits(e.Type, e.Body):
		return nil
	}
	inflater, err := zlib.NewReader(bytes.NewReader(c.rest))
	if err != nil {
		return err
	}
	plain := e.Body[:len(e.Body)-len(packed)]
	e.Body = make([]byte, len(plain)+size)
	if _, err := io.ReadFull(inflater, e.Body[copy(e.Body, plain):]); err != nil {
		return fmt.Errorf("%w: %v", ErrMalformed, err) //nolint:errorlint // An EOF here is not the binlog's end.
	}
	if extra, err := io.Copy(io.Discard, inflater); extra > 0 || err != nil { // which checks zlib's sum
		return ErrMalformed
	}
	return nil
}

// rowImages returns what follows a rows event's column bitmaps.
func (e *Event) rowImages() ([]byte, error) {
	rows, err := e.Rows()
	c := cursor{rest: rows}
	bitmapSize := int(c.packed()+7) / 8
	c.bytes(bitmapSize)
	if e.Type == TypeUpdateRowsV1 || e.Type == TypeUpdateRows {
		c.bytes(bitmapSize)
	}
	return c.rest, errors.Join(err, c.err())
}
