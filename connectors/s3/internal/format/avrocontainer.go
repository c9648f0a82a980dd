package format

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"

	"github.com/linkedin/goavro/v2"
)

// avroPacker writes an object container file, whose blocks goavro compresses and frames.
//
// The same records must give the same bytes, since that is how the sink recognizes an object that it
// has written before. So the sync marker is a hash, and goavro is never given a map, which it would
// write in random order.
type avroPacker struct {
	avroPlan
	out         io.Writer
	codec       avroCodec
	compressors *compressors

	// These are set at the first block. blocks stays nil for a codec that goavro lacks.
	syncMarker *[16]byte
	blocks     *goavro.OCFWriter
}

func (*avroPacker) BlockSize() int64 { return avroBlockSize }

func (*avroPacker) MemoryHeld() int64 { return 0 }

func (p *avroPacker) Pack(block Block) error {
	switch {
	case block.Count == 0:
		return nil
	case p.compressors != nil:
		return p.packWithOwnCodec(block)
	}
	data, err := io.ReadAll(block.Rows)
	if err != nil {
		return err
	}
	if p.blocks == nil {
		if err := p.openBlocks(data); err != nil {
			return err
		}
	}
	rows := make([]any, block.Count) // goavro takes no encoded rows
	for i := range rows {
		rows[i], data, err = p.layout.NativeFromBinary(data)
		if err != nil {
			return err
		}
	}
	return p.blocks.Append(rows)
}

// openBlocks starts goavro's writer, with the header from [avroHeader] in place of its own.
func (p *avroPacker) openBlocks(firstBlock []byte) (err error) {
	if err := p.writeHeader(firstBlock); err != nil {
		return err
	}
	out := &struct{ io.Writer }{io.Discard}
	p.blocks, err = goavro.NewOCFWriter(goavro.OCFConfig{W: out, Codec: p.layout, CompressionName: string(p.codec), SyncMarker: *p.syncMarker})
	out.Writer = p.out
	return err
}

// packWithOwnCodec is for bzip2 and zstandard. goavro has neither, and no way to add a codec.
func (p *avroPacker) packWithOwnCodec(block Block) error {
	var data bytes.Buffer
	if err := p.compressors.compress(&data, block.Rows, compressor.Close); err != nil {
		return err
	}
	if p.syncMarker == nil {
		if err := p.writeHeader(data.Bytes()); err != nil {
			return err
		}
	}
	countAndSize := binary.AppendVarint(binary.AppendVarint(nil, block.Count), int64(data.Len()))
	return p.write(countAndSize, data.Bytes(), p.syncMarker[:])
}

func (p *avroPacker) writeHeader(firstBlock []byte) error {
	hash := sha256.Sum256(firstBlock)
	p.syncMarker = new([16]byte(hash[:]))
	return p.write(p.header, p.syncMarker[:])
}

func (p *avroPacker) write(pieces ...[]byte) error {
	for _, piece := range pieces {
		if _, err := p.out.Write(piece); err != nil {
			return err
		}
	}
	return nil
}

// avroHeader returns a file's header up to the sync marker. goavro's own header has its entries
// in random order, and would hold the schema of [newLayoutCodec].
func avroHeader(schema string, codec avroCodec) []byte {
	// Without writer.proleptic, Hive takes dates before 1582 for Julian ones and shifts them.
	metadata := []string{"avro.schema", schema, "avro.codec", string(codec), "writer.proleptic", "true"}
	header := binary.AppendVarint([]byte("Obj\x01"), int64(len(metadata)/2))
	for _, text := range metadata {
		header = append(binary.AppendVarint(header, int64(len(text))), text...)
	}
	return append(header, 0)
}

// newLayoutCodec returns a codec that decodes a row of the schema and encodes it again to the same bytes.
// Its own schema has the same binary layout, but no maps, and no logical types or defaults for goavro to interpret.
func newLayoutCodec(schema string) (*goavro.Codec, error) {
	var tree any
	if err := json.Unmarshal([]byte(schema), &tree); err != nil {
		return nil, err
	}
	text, err := json.Marshal(layoutOf(tree, new(int)))
	if err != nil {
		return nil, err
	}
	return goavro.NewCodec(string(text))
}

// layoutOf rewrites a type, a field, or a list of either. records counts the record types that it has added.
func layoutOf(node any, records *int) any {
	type object = map[string]any
	record := func(fields ...object) object {
		*records++
		return object{"type": "record", "name": fmt.Sprint("MillraceLayout", *records), "fields": fields}
	}
	switch node := node.(type) {
	case []any:
		for i := range node {
			node[i] = layoutOf(node[i], records)
		}
	case object:
		delete(node, "logicalType")
		delete(node, "default")
		for _, key := range []string{"type", "fields", "items", "values"} {
			if child, ok := node[key]; ok {
				node[key] = layoutOf(child, records)
			}
		}
		if node["type"] == "map" {
			// A map is encoded like an array of pairs. The outer record adds no bytes, and lets a union hold a real array too.
			pair := record(object{"name": "key", "type": "string"}, object{"name": "value", "type": node["values"]})
			return record(object{"name": "pairs", "type": object{"type": "array", "items": pair}})
		}
	}
	return node
}
