package parquet

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	parquetformat "github.com/parquet-go/parquet-go/format"

	"github.com/millrace-cdc/millrace/connect"
)

// magic begins and ends a file.
const magic = "PAR1"

func usesHadoopLZ4(metadata *parquetformat.FileMetaData) bool {
	return slices.ContainsFunc(metadata.RowGroups, func(group parquetformat.RowGroup) bool {
		return slices.ContainsFunc(group.Columns, func(c parquetformat.ColumnChunk) bool { return c.MetaData.Codec == parquetformat.Lz4 })
	})
}

// readHadoopLZ4 reads an uncompressed copy of the file, since parquet-go's reader takes no codec from outside. It changes metadata.
func readHadoopLZ4(in io.ReaderAt, metadata *parquetformat.FileMetaData, visit func(*connect.Schema, connect.Value) error) error {
	file, err := os.CreateTemp("", "millrace-parquet-")
	if err != nil {
		return err
	}
	defer file.Close()
	_ = os.Remove(file.Name()) // so that a kill leaves nothing behind
	plain := plainCopy{out: bufio.NewWriter(file)}
	if err := plain.writeFile(in, metadata); err != nil {
		return fmt.Errorf("cannot undo its LZ4: %w", err)
	}
	return Read(file, plain.size, visit)
}

// plainCopy writes a file again without its compression.
type plainCopy struct {
	out  *bufio.Writer
	size int64
}

// write leaves its error to the flush at the end.
func (p *plainCopy) write(data []byte) {
	_, _ = p.out.Write(data)
	p.size += int64(len(data))
}

func (p *plainCopy) writeFile(in io.ReaderAt, metadata *parquetformat.FileMetaData) error {
	p.write([]byte(magic))
	for _, group := range metadata.RowGroups {
		for i := range group.Columns {
			if err := p.writeChunk(in, &group.Columns[i].MetaData); err != nil {
				return err
			}
		}
	}
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), metadata)
	p.write(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...))
	return errors.Join(err, p.out.Flush())
}

func (p *plainCopy) writeChunk(in io.ReaderAt, chunk *parquetformat.ColumnMetaData) error {
	from, start := chunk.DataPageOffset, p.size
	if chunk.DictionaryPageOffset > 0 {
		from = chunk.DictionaryPageOffset
	}
	pages := bufio.NewReader(io.NewSectionReader(in, from, chunk.TotalCompressedSize))
	chunk.DataPageOffset, chunk.DictionaryPageOffset = start, 0
	for _, err := pages.Peek(1); !errors.Is(err, io.EOF); _, err = pages.Peek(1) {
		pageType, err := p.writePage(pages)
		if err != nil {
			return err
		}
		if pageType == parquetformat.DictionaryPage {
			chunk.DataPageOffset, chunk.DictionaryPageOffset = p.size, start
		}
	}
	chunk.Codec, chunk.TotalCompressedSize = parquetformat.Uncompressed, p.size-start
	return nil
}

func (p *plainCopy) writePage(pages *bufio.Reader) (parquetformat.PageType, error) {
	var (
		protocol thrift.CompactProtocol
		header   parquetformat.PageHeader
	)
	if err := thrift.NewDecoder(protocol.NewReader(pages)).Decode(&header); err != nil {
		return 0, err
	}
	compressed, err := io.ReadAll(io.LimitReader(pages, int64(header.CompressedPageSize)))
	if err != nil {
		return 0, err
	}
	page, err := hadoopLZ4{}.Decode(nil, compressed)
	if err != nil {
		return 0, err
	}
	header.CompressedPageSize, header.CRC = int32(len(page)), 0
	encoded, err := thrift.Marshal(&protocol, &header)
	p.write(encoded)
	p.write(page)
	return header.Type, err
}
