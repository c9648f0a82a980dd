package format

import (
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zstd"
)

type compressor interface {
	io.WriteCloser
	Reset(out io.Writer)
}

// compressors is a pool of compressors, which take a megabyte or more each.
type compressors struct{ pool sync.Pool }

func newCompressors(create func() compressor) *compressors {
	return &compressors{sync.Pool{New: func() any { return create() }}}
}

func newDeflaters(level int) *compressors {
	return newCompressors(func() compressor {
		deflater, _ := flate.NewWriter(nil, level) // the config has checked the level
		return deflater
	})
}

func newZstandards(level int) *compressors {
	speed := zstd.SpeedDefault
	if level > 0 {
		speed = zstd.EncoderLevelFromZstd(level)
	}
	return newCompressors(func() compressor {
		encoder, _ := zstd.NewWriter(nil, // these options are valid
			zstd.WithEncoderLevel(speed), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(streamBlockSize))
		return encoder
	})
}

func (p *compressors) compress(out io.Writer, plain io.Reader, finish func(compressor) error) error {
	c := p.pool.Get().(compressor)
	c.Reset(out)
	if _, err := io.Copy(c, plain); err != nil {
		return err
	}
	if err := finish(c); err != nil {
		return err
	}
	p.pool.Put(c)
	return nil
}
