package column

import (
	"bytes"
	"compress/flate"
	"encoding/hex"
	"io"
	"net/netip"
	"strconv"
	"sync"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/packed"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
	"github.com/millrace-cdc/millrace/internal/debezium"
)

// fixedBinaryCodec serves the types that MariaDB logs as BINARY(size) and shows as text.
func fixedBinaryCodec(schema *connect.Schema, size int, appendText func(dst, stored []byte) []byte) codec {
	read := padding(size, func(d *Decoder, cell []byte) (connect.Value, error) {
		if len(cell) != size {
			return connect.Value{}, errUnreadable
		}
		return d.text(appendText(d.scratch[:0], cell)), nil
	})
	return codec{
		schema: schema, text: read, selectAs: "CAST(%s AS BINARY(" + strconv.Itoa(size) + "))",
		bind: func(w wire) reader { return readerIf(w.typ == wireChar && w.length == size, read) },
	}
}

func uuidCodec() codec {
	return fixedBinaryCodec(logical(connect.TypeString, debezium.UUID), 16, func(dst, stored []byte) []byte {
		for _, size := range [...]int{4, 2, 2, 2} {
			dst = append(hex.AppendEncode(dst, stored[:size]), '-')
			stored = stored[size:]
		}
		return hex.AppendEncode(dst, stored)
	})
}

func inetCodec(c *tabledef.Column) codec {
	size := 16
	if c.Type == tabledef.Inet4 {
		size = 4
	}
	return fixedBinaryCodec(plain(connect.TypeString), size, func(dst, stored []byte) []byte {
		address, _ := netip.AddrFromSlice(stored)
		return address.AppendTo(dst)
	})
}

// inflating reads a COMPRESSED column: a header byte, and then the value as it
// is, or its length and a deflate stream.
func inflating(read reader) reader {
	const (
		lengthBytes, noZlibHeader = 0x07, 0x08
		maxDeflateRatio           = 1032
	)
	inflaters := &sync.Pool{New: func() any { return flate.NewReader(nil) }}
	return func(d *Decoder, cell []byte) (connect.Value, error) {
		if len(cell) == 0 || cell[0] == 0 {
			return read(d, cell[min(1, len(cell)):])
		}
		lengthEnd := 1 + int(cell[0]&lengthBytes)
		start := lengthEnd
		if cell[0]&noZlibHeader == 0 {
			start += 2
		}
		if start > len(cell) || packed.BigEndian(cell[1:lengthEnd]) > min(uint64(len(cell))*maxDeflateRatio, 1<<30) {
			return connect.Value{}, errUnreadable
		}
		inflater := inflaters.Get().(interface {
			io.Reader
			flate.Resetter
		})
		defer inflaters.Put(inflater)
		inflated := d.Arena.Buffer(int(packed.BigEndian(cell[1:lengthEnd])))
		err := inflater.Reset(bytes.NewReader(cell[start:]), nil)
		if err == nil {
			_, err = io.ReadFull(inflater, inflated)
		}
		if err != nil {
			return connect.Value{}, errUnreadable
		}
		return read(d, inflated)
	}
}
