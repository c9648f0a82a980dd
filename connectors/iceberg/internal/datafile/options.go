package datafile

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	iceberggo "github.com/apache/iceberg-go"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/compress"

	"github.com/millrace-cdc/millrace/connectors/internal/parquet"
)

// maxRowGroupSize limits the space of a writer, which holds a row group until it is complete.
const maxRowGroupSize = 32 << 20

// Options say how a file is laid out. Get them from [ParseOptions].
type Options struct {
	// TargetFileSize is the [Writer.Size] at which the caller should start another file.
	TargetFileSize int64
	// RowGroupSize is in compressed bytes.
	RowGroupSize int
	// FullBounds lists the fields whose bounds are whole in [Stats], whatever the table's properties say.
	FullBounds []int
	// Stage is for one writer. If it is nil, the writer keeps its row group in memory.
	Stage Stage

	codec                              compress.Codec
	pageSize, pageRows, dictionarySize int
	defaultMetrics                     metricsMode
	// defaultMetricsColumns is how many columns get defaultMetrics.
	defaultMetricsColumns int
	metrics               map[string]metricsMode
}

// metricsMode is the length to which a column's bounds are cut, or one of these.
type metricsMode int

const (
	noMetrics  metricsMode = -1
	onlyCounts metricsMode = 0
	fullBounds metricsMode = math.MaxInt32
)

// ParseOptions reads a table's write.* properties.
func ParseOptions(properties iceberggo.Properties) (Options, error) {
	p := propertyParser{properties: properties}
	o := Options{
		TargetFileSize:        int64(p.number("write.target-file-size-bytes", 512<<20)),
		RowGroupSize:          min(p.number("write.parquet.row-group-size-bytes", maxRowGroupSize), maxRowGroupSize),
		codec:                 p.codec(),
		pageSize:              p.number("write.parquet.page-size-bytes", 1<<20),
		pageRows:              p.number("write.parquet.page-row-limit", 20000),
		dictionarySize:        p.number("write.parquet.dict-size-bytes", 2<<20),
		defaultMetrics:        16,
		defaultMetricsColumns: p.number("write.metadata.metrics.max-inferred-column-defaults", 100),
		metrics:               map[string]metricsMode{},
	}
	for name := range properties {
		if column, ok := strings.CutPrefix(name, "write.metadata.metrics.column."); ok {
			o.metrics[column] = p.metricsMode(name)
		} else if name == "write.metadata.metrics.default" {
			o.defaultMetrics, o.defaultMetricsColumns = p.metricsMode(name), math.MaxInt
		}
	}
	if properties["encryption.key-id"] != "" {
		p.refuse("encryption.key-id", "none, since Millrace cannot encrypt a table's files")
	}
	return o, p.err
}

type propertyParser struct {
	properties iceberggo.Properties
	err        error
}

func (p *propertyParser) text(name, otherwise string) string {
	return strings.ToLower(strings.TrimSpace(p.properties.Get(name, otherwise)))
}

func (p *propertyParser) refuse(name, expected string) {
	p.err = fmt.Errorf("the table's property %s is %q; expected %s", name, p.properties[name], expected)
}

func (p *propertyParser) number(name string, otherwise int) int {
	n, err := strconv.Atoi(p.text(name, strconv.Itoa(otherwise)))
	if err != nil || n < 0 {
		p.refuse(name, "a whole number that is not negative")
	}
	return n
}

func (p *propertyParser) codec() compress.Codec {
	const property = "write.parquet.compression-codec"
	name := p.text(property, "zstd")
	switch name {
	case "zstd":
		return &zstdCodecs[zstd.EncoderLevelFromZstd(p.number("write.parquet.compression-level", 1))]
	case "lz4": // Parquet has deprecated Hadoop's frames, which few readers know
		name = "lz4_raw"
	}
	codec, err := parquet.ParseCodec(name)
	if err != nil {
		p.refuse(property, "zstd, snappy, gzip, brotli, lz4 or uncompressed")
	}
	return codec.Pages()
}

var truncateMode = regexp.MustCompile(`^truncate\(([1-9]\d{0,8})\)$`)

func (p *propertyParser) metricsMode(name string) metricsMode {
	text := p.text(name, "")
	switch text {
	case "none":
		return noMetrics
	case "counts":
		return onlyCounts
	case "full":
		return fullBounds
	}
	match := truncateMode.FindStringSubmatch(text)
	if match == nil {
		p.refuse(name, "none, counts, truncate(N) or full")
		return noMetrics
	}
	length, _ := strconv.Atoi(match[1]) // the pattern allows only numbers
	return metricsMode(length)
}
