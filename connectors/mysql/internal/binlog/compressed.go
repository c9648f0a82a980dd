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

// decompressor inflates a compressed transaction one event at a time, since the whole
// may not fit in memory.
type decompressor struct {
	zstd   *zstd.Decoder
	input  bytes.Reader
	source io.Reader
	// header holds the next event's header while more is true.
	header [headerSize]byte
	more   bool
	// free is the unused rest of the buffer that small events share.
	free []byte
}

func (d *decompressor) open(body []byte) error {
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
	d.input.Reset(c.rest)
	d.source = &d.input
	switch algorithm {
	case algorithmNone:
	case algorithmZstd:
		if err := d.startZstd(); err != nil {
			return err
		}
	default:
		return fmt.Errorf("unknown compression algorithm %d; turn binlog_transaction_compression off", algorithm)
	}
	return d.readHeader()
}

func (d *decompressor) startZstd() (err error) {
	if d.zstd == nil {
		// With a concurrency of 1 the decoder starts no goroutine and needs no Close.
		d.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return err
		}
	}
	d.source = d.zstd
	return d.zstd.Reset(&d.input)
}

func (d *decompressor) readHeader() error {
	_, err := io.ReadFull(d.source, d.header[:])
	d.more = err == nil
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// next replaces e's content with the next event's, and leaves its position alone.
func (d *decompressor) next(e *Event, o *omitter) error {
	size := int(binary.LittleEndian.Uint32(d.header[sizeOffset:]))
	if size < headerSize || size > maxEventSize {
		return ErrMalformed
	}
	raw, err := d.read(size, o)
	if err != nil {
		return fmt.Errorf("%w: %v", ErrMalformed, err) //nolint:errorlint // An EOF here is not the binlog's end.
	}
	if _, err := e.parseHeader(raw); err != nil {
		return err
	}
	e.Packed = true
	return d.readHeader()
}

// read returns the event whose header has been read.
func (d *decompressor) read(size int, o *omitter) ([]byte, error) {
	if size > inflateChunk {
		return d.readLarge(size, o)
	}
	if size > len(d.free) {
		d.free = make([]byte, inflateChunk)
	}
	raw := d.free[:size:size]
	d.free = d.free[size:]
	_, err := io.ReadFull(d.source, raw[copy(raw, d.header[:]):])
	return raw, err
}

func (d *decompressor) readLarge(size int, o *omitter) ([]byte, error) {
	start := make([]byte, omittedEventSize)
	if _, err := io.ReadFull(d.source, start[copy(start, d.header[:]):]); err != nil {
		return nil, err
	}
	if o.omits(Type(start[typeOffset]), start[headerSize:]) {
		binary.LittleEndian.PutUint32(start[sizeOffset:], omittedEventSize)
		_, err := io.CopyN(io.Discard, d.source, int64(size-omittedEventSize))
		return start, err
	}
	raw := make([]byte, size)
	_, err := io.ReadFull(d.source, raw[copy(raw, start):])
	return raw, err
}

// inflateMariaDB turns an event written under log_bin_compress into a plain one.
func (e *Event) inflateMariaDB(o *omitter) error {
	var compressed []byte
	var err error
	switch {
	case e.Type == typeCompressedQuery:
		var q Query
		e.Type = TypeQuery
		q, err = e.Query()
		compressed = q.SQL
	case e.Type < typeCompressedWriteRows:
		e.Type = e.Type - typeCompressedWriteRowsV1 + TypeWriteRowsV1
		compressed, err = e.rowImages()
	default:
		e.Type = e.Type - typeCompressedWriteRows + TypeWriteRows
		compressed, err = e.rowImages()
	}
	c := cursor{rest: compressed}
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
	plain := e.Body[:len(e.Body)-len(compressed)]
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
