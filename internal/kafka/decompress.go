package kafka

import (
	"bytes"
	"errors"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"
)

var errDecompressedEnough = errors.New("enough is decompressed for one poll")

// decompressor bounds the bytes that franz-go decompresses between two polls. The size of a request cannot bound them, since zstd
// compresses repetitive rows thousands to one. When a batch is refused, franz-go keeps the earlier ones and fetches that one again.
type decompressor struct {
	codecs   kgo.Decompressor
	perReply int64
	// buffers is nil if headers are kept.
	buffers *bufferPool
	left    atomic.Int64
}

func newDecompressor(config *ConsumerConfig, noHeaders bool) (*decompressor, error) {
	d := &decompressor{perReply: 2 * int64(config.FetchMaxBytes)}
	options := []kgo.Opt{kgo.MaxDecompressBatchBytes(config.replyLimit()), kgo.DisableClientMetrics()}
	if noHeaders {
		d.buffers = new(bufferPool)
		options = append(options, kgo.WithPools(d.buffers))
	}
	// The only way to get a decompressor with a limit for one batch is from a client.
	unconnected, err := kgo.NewClient(options...)
	if err != nil {
		return nil, err
	}
	defer unconnected.Close()
	d.codecs = unconnected.OptValue(kgo.WithDecompressor).(kgo.Decompressor)
	d.reset(1)
	return d, nil
}

// reset allows for as many replies as the last poll had.
func (d *decompressor) reset(replies int) { d.left.Store(d.perReply * int64(max(replies, 1))) }

// Decompress implements [kgo.Decompressor].
func (d *decompressor) Decompress(compressed []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	if d.left.Load() <= 0 {
		return nil, errDecompressedEnough
	}
	decompressed, err := d.codecs.Decompress(compressed, codec)
	d.left.Add(-int64(len(decompressed)))
	if err != nil || d.buffers == nil {
		return decompressed, err
	}
	defer d.buffers.PutDecompressBytes(decompressed)
	kept, err := dropHeaders(decompressed)
	return bytes.Clone(kept), err
}

// isPastReplyLimit matches the text of the error for an oversized reply, since franz-go does not export that error.
func isPastReplyLimit(err error) bool {
	return errors.Is(err, kgo.ErrMaxDecompress) || strings.Contains(err.Error(), "BrokerMaxReadBytes")
}

// bufferPool holds the buffers that franz-go decompresses into, before the headers are dropped.
type bufferPool struct{ pool sync.Pool }

// GetDecompressBytes implements [kgo.PoolDecompressBytes].
func (p *bufferPool) GetDecompressBytes([]byte, kgo.CompressionCodecType) []byte {
	if buffer, ok := p.pool.Get().(*[]byte); ok {
		return *buffer
	}
	return nil
}

// PutDecompressBytes implements [kgo.PoolDecompressBytes].
func (p *bufferPool) PutDecompressBytes(buffer []byte) { p.pool.Put(&buffer) }
