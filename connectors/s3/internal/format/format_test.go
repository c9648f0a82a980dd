package format

import (
	"bytes"
	"compress/gzip"
	"io"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/javaconfig"
)

type confluentConfig struct{ Config }

func (c *confluentConfig) Define(d *connect.ConfigDef) { c.Config.Define(d, javaconfig.Confluent) }

func views(t testing.TB, props connect.Props) []View {
	t.Helper()
	var config confluentConfig
	if err := connect.Parse(&config, connect.Props{"format.class": "JsonFormat"}.With(props)); err != nil {
		t.Fatal(err)
	}
	return config.NewViews()
}

// encode returns an object of the values, packed in blocks of perBlock rows.
func encode(t testing.TB, f Format, perBlock int, schema *connect.Schema, values ...connect.Value) []byte {
	t.Helper()
	var out bytes.Buffer
	packer, err := f.NewPacker(&out, schema)
	var rows []byte
	for i := 0; i < len(values) && err == nil; i++ {
		if rows, err = f.AppendRow(rows, schema, values[i]); err == nil && packer != nil && (i+1)%perBlock == 0 {
			rows, err = nil, packer.Pack(Block{Rows: bytes.NewReader(rows), Count: int64(perBlock)})
		}
	}
	if err == nil && packer != nil {
		rows, err = nil, packer.Pack(Block{Rows: bytes.NewReader(rows), Count: int64(len(values) % perBlock), Last: true})
	}
	if err != nil {
		t.Fatal(err)
	}
	return append(out.Bytes(), rows...)
}

func decimal(scale string) *connect.Schema {
	return &connect.Schema{
		Type: connect.TypeBytes, Name: connect.LogicalDecimal, Parameters: []connect.Parameter{{Name: "scale", Value: scale}},
	}
}

func TestDecimalFormats(t *testing.T) {
	for setting, want := range map[string]string{"": "\"BM4=\"\n", "numeric": "12.30\n"} {
		f := views(t, connect.Props{"json.decimal.format": setting})[0].Format
		if got := encode(t, f, 1, decimal("2"), connect.Bytes([]byte{0x04, 0xce})); string(got) != want {
			t.Errorf("%q gave %q", setting, got)
		}
	}
}

func TestCompressedBlocksMakeOneStream(t *testing.T) {
	line := `"` + strings.Repeat("order ", 100) + `"`
	readers := map[string]func(io.Reader) (io.Reader, error){
		"gzip": func(in io.Reader) (io.Reader, error) {
			r, err := gzip.NewReader(in)
			if err == nil {
				r.Multistream(false)
			}
			return r, err
		},
		"zstd": func(in io.Reader) (io.Reader, error) { return zstd.NewReader(in, zstd.WithDecoderConcurrency(1)) },
	}
	for compression, open := range readers {
		for _, level := range []string{"-1", "0", "9"} {
			f := views(t, connect.Props{"s3.compression.type": compression, "s3.compression.level": level})[0].Format
			for _, lines := range []int{1, 250, 100} {
				values, want := make([]connect.Value, lines), strings.Repeat(line+"\n", lines)
				for i := range values {
					values[i] = connect.RawJSON([]byte(line))
				}
				packed := encode(t, f, 100, nil, values...)
				r, err := open(bytes.NewReader(packed))
				if err != nil {
					t.Fatal(err)
				}
				got, err := io.ReadAll(r)
				if stored := compression == "gzip" && level == "0"; err != nil || string(got) != want || (len(packed) > len(want)) != stored {
					t.Errorf("%s %s: %d bytes gave %d of %d: %v", compression, level, len(packed), len(got), len(want), err)
				}
			}
		}
	}
}
