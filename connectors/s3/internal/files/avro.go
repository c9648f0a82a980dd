package files

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/avrodata"
)

const (
	avroMagic     = "Obj\x01"
	avroSyncBytes = 16
)

// readAvro reads an object container file, one block at a time. goavro's reader cannot be used for all that the sink
// writes: it lacks the codecs bzip2 and zstandard, and refuses a schema with a name such as a Chinese column's.
func readAvro(body io.Reader, visit rowVisitor) error {
	in := &avroStream{reader: bufio.NewReader(body)}
	metadata, sync := in.header()
	if in.err != nil {
		return fmt.Errorf("it is no whole Avro file: %w", in.err)
	}
	decoder, err := avrodata.NewDecoder(avrodata.Definition{Text: metadata["avro.schema"]}, avrodata.Options{Enhanced: true, ConnectMetaData: true})
	if err != nil {
		return err
	}
	for !in.atEnd() {
		count, block := in.long(), in.take(in.long())
		if !bytes.Equal(in.take(avroSyncBytes), sync) {
			return cmp.Or(in.err, errors.New("a block does not end in the file's marker"))
		}
		block, err = decompressBlock(metadata["avro.codec"], block)
		if err != nil {
			return err
		}
		if err := visitBlock(decoder, block, count, visit); err != nil {
			return err
		}
	}
	return nil
}

func visitBlock(decoder *avrodata.Decoder, block []byte, count int64, visit rowVisitor) error {
	var arena connect.Arena
	for range count {
		arena.Reset()
		row, rest, err := decoder.DecodeFirst(&arena, block)
		if err != nil {
			return err
		}
		if err := visit(decoder.Schema(), row); err != nil {
			return err
		}
		block = rest
	}
	if len(block) > 0 {
		return errors.New("a block is longer than its rows")
	}
	return nil
}

func decompressBlock(codec string, block []byte) ([]byte, error) {
	switch codec {
	case "", "null":
		return block, nil
	case "deflate":
		return io.ReadAll(flate.NewReader(bytes.NewReader(block)))
	case "bzip2":
		return io.ReadAll(bzip2.NewReader(bytes.NewReader(block)))
	case "zstandard":
		return zstd.DecodeTo(nil, block)
	case "snappy":
		end := max(len(block)-crc32.Size, 0)
		plain, err := snappy.Decode(nil, block[:end])
		if err == nil && crc32.ChecksumIEEE(plain) != binary.BigEndian.Uint32(block[end:]) {
			err = errors.New("a block has the wrong checksum")
		}
		return plain, err
	}
	return nil, fmt.Errorf("it has the codec %q, which the sink does not write", codec)
}

// avroStream reads the frames of a container. It keeps the first error, and returns zero values from then on.
type avroStream struct {
	reader *bufio.Reader
	err    error
}

func (s *avroStream) header() (metadata map[string]string, sync []byte) {
	if string(s.take(int64(len(avroMagic)))) != avroMagic {
		s.err = cmp.Or(s.err, errors.New("it begins with other bytes"))
	}
	metadata = map[string]string{}
	for count := s.long(); count != 0; count = s.long() {
		if count < 0 { // The size of these entries follows.
			count = -count
			s.long()
		}
		for ; count > 0 && s.err == nil; count-- {
			key := string(s.take(s.long()))
			metadata[key] = string(s.take(s.long()))
		}
	}
	return metadata, s.take(avroSyncBytes)
}

func (s *avroStream) atEnd() bool {
	_, s.err = s.reader.Peek(1)
	return errors.Is(s.err, io.EOF)
}

func (s *avroStream) long() (n int64) {
	if s.err == nil {
		n, s.err = binary.ReadVarint(s.reader)
	}
	return n
}

func (s *avroStream) take(n int64) []byte {
	if s.err == nil && (n < 0 || n > maxLineBytes) {
		s.err = fmt.Errorf("it announces a part of %d bytes", n)
	}
	if s.err != nil {
		return nil
	}
	data := make([]byte, n)
	_, s.err = io.ReadFull(s.reader, data)
	if s.err != nil {
		return nil
	}
	return data
}
