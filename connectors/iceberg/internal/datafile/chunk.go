package datafile

import (
	"encoding/binary"
	"hash/crc32"
	"math"
	"math/bits"
	"slices"

	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// maxFooterBound is the length from which a chunk's bounds stay out of the footer.
const maxFooterBound = 2048

const dictionaryEncoding = format.PlainDictionary //nolint:staticcheck // Java writes this name with pages of version 1

// chunk is a column's part of the open row group.
type chunk struct {
	pages                  []stagedPage
	size, uncompressedSize int
	totals                 columnTotals
	dictionary             dictionary
	// hasPlainPages means that the dictionary has given up.
	hasPlainPages bool
}

// stagedPage is a range of the [Stage].
type stagedPage struct{ start, size int }

func (c *chunk) held() int {
	return c.size + len(c.dictionary.values) + 8*len(c.dictionary.ends) + 4*len(c.dictionary.slots)
}

// pageEncoder has the buffers that a writer's columns share. Pages are of version 1, which all readers know.
type pageEncoder struct {
	codec                     compress.Codec
	body, encoded, compressed []byte
	indexes                   []int32
	page                      []byte
	stage                     Stage
	// staged counts the bytes in stage.
	staged int
}

func (e *pageEncoder) appendLevels(levels []byte, maxLevel byte) (err error) {
	if maxLevel == 0 {
		return nil
	}
	encoding := rle.Encoding{BitWidth: bits.Len8(maxLevel)}
	e.encoded, err = encoding.EncodeLevels(e.encoded, levels)
	e.body = append(binary.LittleEndian.AppendUint32(e.body, uint32(len(e.encoded))), e.encoded...)
	return err
}

// appendRun is appendLevels for equal levels.
func (e *pageEncoder) appendRun(count int, level byte) {
	e.encoded = append(binary.AppendUvarint(e.encoded[:0], uint64(count)<<1), level)
	e.body = append(binary.LittleEndian.AppendUint32(e.body, uint32(len(e.encoded))), e.encoded...)
}

// compress returns a whole page, which is valid until the next call, and its size with the body uncompressed.
func (e *pageEncoder) compress(header format.PageHeader, body []byte) (page []byte, uncompressedSize int, err error) {
	e.compressed, err = e.codec.Encode(e.compressed, body)
	if err != nil {
		return nil, 0, err
	}
	header.UncompressedPageSize, header.CompressedPageSize = int32(len(body)), int32(len(e.compressed))
	header.CRC = int32(crc32.ChecksumIEEE(e.compressed))
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), &header)
	e.page = append(append(e.page[:0], encoded...), e.compressed...)
	return e.page, len(encoded) + len(body), err
}

func (c *column) endPage(e *pageEncoder, dictionarySize int) error {
	p := &c.page
	e.body = e.body[:0]
	if err := e.appendLevels(p.repetitions, c.maxRepetition); err != nil {
		return err
	}
	if p.nulls == 0 && c.maxDefinition > 0 {
		e.appendRun(p.count, c.maxDefinition)
	} else if err := e.appendLevels(p.definitions, c.maxDefinition); err != nil {
		return err
	}
	encoding, unseen, err := c.appendValues(e, dictionarySize)
	if err != nil {
		return err
	}
	totals := columnTotals{entries: int64(p.count + p.nulls), nulls: int64(p.nulls)}
	totals.bounds, totals.nans = c.boundsOf(unseen)
	c.chunk.totals.add(c.field, totals)
	encoded, uncompressedSize, err := e.compress(format.PageHeader{Type: format.DataPage, DataPageHeader: thrift.New(format.DataPageHeader{
		NumValues: int32(totals.entries), Encoding: encoding, DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE,
		Statistics: format.Statistics{NullCount: totals.nulls},
	})}, e.body)
	if err == nil {
		_, err = e.stage.Write(encoded)
	}
	c.chunk.pages = append(c.chunk.pages, stagedPage{e.staged, len(encoded)})
	e.staged += len(encoded)
	c.chunk.size += len(encoded)
	c.chunk.uncompressedSize += uncompressedSize
	*p = page{definitions: p.definitions[:0], repetitions: p.repetitions[:0], values: p.values[:0]}
	return err
}

// appendValues encodes the open page's values. It also returns those that may move the chunk's bounds or its count of NaNs.
func (c *column) appendValues(e *pageEncoder, dictionarySize int) (_ format.Encoding, unseen []byte, err error) {
	values, d := c.page.values, &c.chunk.dictionary
	if c.physical == format.Boolean {
		for i, v := range values {
			if i%8 == 0 {
				e.body = append(e.body, 0)
			}
			e.body[len(e.body)-1] |= v << (i % 8)
		}
		return format.Plain, values, nil
	}
	if !c.chunk.hasPlainPages && len(values) > 0 {
		known := len(d.values)
		var indexed bool
		e.indexes, indexed = d.addPage(e.indexes[:0], c, dictionarySize)
		if indexed {
			e.encoded, err = new(rle.DictionaryEncoding).EncodeInt32(e.encoded, e.indexes)
			e.body = append(e.body, e.encoded...)
			if !c.field.Kind.isFloat() {
				values = d.values[known:]
			}
			return dictionaryEncoding, values, err
		}
	}
	// A page of nulls is plain too, and readers expect no dictionary page after a plain one.
	c.chunk.hasPlainPages = true
	e.body = append(e.body, values...)
	return format.Plain, values, nil
}

// endChunk writes the column's part of the row group.
func (c *column) endChunk(out *countingWriter, e *pageEncoder) format.ColumnMetaData {
	start, d := out.size, &c.chunk.dictionary
	metadata := format.ColumnMetaData{
		Type: c.physical, PathInSchema: c.path, Codec: e.codec.CompressionCodec(), Encoding: []format.Encoding{format.RLE},
		NumValues: c.chunk.totals.entries, TotalUncompressedSize: int64(c.chunk.uncompressedSize), Statistics: c.footerStatistics(),
	}
	if c.chunk.hasPlainPages || c.physical == format.Boolean {
		metadata.Encoding = append(metadata.Encoding, format.Plain)
	}
	if len(d.ends) > 0 {
		header := format.DictionaryPageHeader{NumValues: int32(len(d.ends)), Encoding: dictionaryEncoding}
		page, uncompressedSize, err := e.compress(format.PageHeader{Type: format.DictionaryPage, DictionaryPageHeader: thrift.New(header)}, d.values)
		if err != nil {
			out.err = err
		}
		out.write(page)
		metadata.Encoding = append(metadata.Encoding, dictionaryEncoding)
		metadata.DictionaryPageOffset = start
		metadata.TotalUncompressedSize += int64(uncompressedSize)
	}
	metadata.DataPageOffset = out.size
	for _, page := range c.chunk.pages {
		e.page = slices.Grow(e.page[:0], page.size)[:page.size]
		if out.err == nil {
			_, out.err = e.stage.ReadAt(e.page, int64(page.start))
		}
		out.write(e.page)
	}
	metadata.TotalCompressedSize = out.size - start
	c.chunk.totals.size = metadata.TotalCompressedSize
	c.total.add(c.field, c.chunk.totals)
	c.chunk = chunk{}
	return metadata
}

func (c *column) footerStatistics() format.Statistics {
	totals := c.chunk.totals
	statistics, b := format.Statistics{NullCount: totals.nulls}, totals.bounds
	// Readers differ on where NaN sorts, so a chunk with one has no bounds.
	if b.lower == nil || totals.nans > 0 || max(len(b.lower), len(b.upper)) >= maxFooterBound {
		return statistics
	}
	if c.field.Kind.isFloat() { // Parquet asks for -0 as a least value and +0 as a greatest
		b = boundsIn(Row(nil).AppendFloat(zeroWithSign(b.lower.Float(), -1)).AppendFloat(zeroWithSign(b.upper.Float(), 1)))
	}
	statistics.MinValue, statistics.MaxValue = c.plain(b.lower), c.plain(b.upper)
	return statistics
}

func zeroWithSign(v, sign float64) float64 {
	if v == 0 {
		return math.Copysign(0, sign)
	}
	return v
}

// plain encodes a bound.
func (c *column) plain(cell Cell) []byte {
	if c.physical == format.ByteArray {
		return cell
	}
	single := column{field: c.field, physical: c.physical, width: c.width}
	single.add(cell, 0)
	return single.page.values
}
