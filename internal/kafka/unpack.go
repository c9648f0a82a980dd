package kafka

import (
	"bytes"
	"errors"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"
)

var errUnpackedEnough = errors.New("enough is unpacked for one poll")

// unpacker bounds what franz-go unpacks between two polls, since no size of request does: zstd packs
// repetitive rows thousands to one. franz-go keeps the batches before a refused one, and fetches that one again.
type unpacker struct {
	codecs   kgo.Decompressor
	perReply int64
	// scratch is nil if headers are kept.
	scratch *scratch
	left    atomic.Int64
}

func newUnpacker(config *ConsumerConfig, noHeaders bool) (*unpacker, error) {
	u := &unpacker{perReply: 2 * int64(config.FetchMaxBytes)}
	options := []kgo.Opt{kgo.MaxDecompressBatchBytes(config.replyLimit()), kgo.DisableClientMetrics()}
	if noHeaders {
		u.scratch = new(scratch)
		options = append(options, kgo.WithPools(u.scratch))
	}
	// Only a client makes a decompressor with a limit for one batch. This one never connects.
	lender, err := kgo.NewClient(options...)
	if err != nil {
		return nil, err
	}
	defer lender.Close()
	u.codecs = lender.OptValue(kgo.WithDecompressor).(kgo.Decompressor)
	u.reset(1)
	return u, nil
}

// reset allows for as many replies as the last poll had.
func (u *unpacker) reset(replies int) { u.left.Store(u.perReply * int64(max(replies, 1))) }

// Decompress implements [kgo.Decompressor].
func (u *unpacker) Decompress(packed []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	if u.left.Load() <= 0 {
		return nil, errUnpackedEnough
	}
	unpacked, err := u.codecs.Decompress(packed, codec)
	u.left.Add(-int64(len(unpacked)))
	if err != nil || u.scratch == nil {
		return unpacked, err
	}
	defer u.scratch.PutDecompressBytes(unpacked)
	kept, err := dropHeaders(unpacked)
	return bytes.Clone(kept), err
}

// isPastReplyLimit goes by the text for a reply, since franz-go does not export that error.
func isPastReplyLimit(err error) bool {
	return errors.Is(err, kgo.ErrMaxDecompress) || strings.Contains(err.Error(), "BrokerMaxReadBytes")
}

// scratch lends franz-go the buffers that it unpacks into, before the headers are dropped.
type scratch struct{ pool sync.Pool }

// GetDecompressBytes implements [kgo.PoolDecompressBytes].
func (s *scratch) GetDecompressBytes([]byte, kgo.CompressionCodecType) []byte {
	if buffer, ok := s.pool.Get().(*[]byte); ok {
		return *buffer
	}
	return nil
}

// PutDecompressBytes implements [kgo.PoolDecompressBytes].
func (s *scratch) PutDecompressBytes(buffer []byte) { s.pool.Put(&buffer) }
