package kafka

import (
	"errors"
	"strings"
	"sync/atomic"
	"unsafe"

	"github.com/twmb/franz-go/pkg/kgo"
)

// fetchSize keeps a broker's replies near fetch.max.bytes once they are unpacked.
// The broker counts compressed bytes, and records with schemas unpack to thirty times theirs.
type fetchSize struct {
	config *ConsumerConfig
	// bytes is what to ask for. The broker sends one batch even if it is larger.
	bytes int
}

func newFetchSize(config *ConsumerConfig) *fetchSize {
	s := &fetchSize{config: config}
	s.set(config.FetchMaxBytes / 16)
	return s
}

func (s *fetchSize) set(bytes int) {
	s.bytes = min(max(bytes, s.config.FetchMinBytes, 1), s.config.FetchMaxBytes)
}

// learn grows the size only if it has held records back, so that a burst after a quiet time does not overshoot.
func (s *fetchSize) learn(reply []Fetched) {
	unpacked, behind := 0, false
	for _, fetched := range reply {
		behind = behind || fetched.Next < fetched.End
		for _, r := range fetched.Records {
			unpacked += footprint(r)
		}
	}
	// One batch that is too large by itself must not shrink the size to nothing.
	const maxShrink = 4096
	switch goal := s.config.FetchMaxBytes; {
	case unpacked > goal:
		s.set(max(s.bytes*goal/unpacked, goal/maxShrink))
	case unpacked < goal/2 && behind:
		s.set(s.bytes + s.bytes/2 + 1) // The reply that is under way has the old size, so this may count twice.
	}
}

// footprint is about the memory that a record takes.
func footprint(r *Record) int {
	size := int(unsafe.Sizeof(*r)) + len(r.Key) + len(r.Value)
	for i := range r.Headers {
		size += int(unsafe.Sizeof(r.Headers[i])) + len(r.Headers[i].Key) + len(r.Headers[i].Value)
	}
	return size
}

var errUnpackedEnough = errors.New("enough is unpacked for one poll")

// unpacker bounds what franz-go unpacks between two polls, since no size of request does: zstd packs
// repetitive rows thousands to one. franz-go keeps the batches before a refused one, and fetches that one again.
type unpacker struct {
	codecs    kgo.Decompressor
	perReply  int64
	noHeaders bool
	left      atomic.Int64
}

func newUnpacker(config *ConsumerConfig, noHeaders bool) (*unpacker, error) {
	// Only a client makes a decompressor with a limit for one batch. This one never connects.
	lender, err := kgo.NewClient(kgo.MaxDecompressBatchBytes(config.replyLimit()), kgo.DisableClientMetrics())
	if err != nil {
		return nil, err
	}
	defer lender.Close()
	u := &unpacker{codecs: lender.OptValue(kgo.WithDecompressor).(kgo.Decompressor), perReply: 2 * int64(config.FetchMaxBytes), noHeaders: noHeaders}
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
	if err == nil && u.noHeaders {
		return dropHeaders(unpacked)
	}
	return unpacked, err
}

// isPastReplyLimit goes by the text for a reply, since franz-go does not export that error.
func isPastReplyLimit(err error) bool {
	return errors.Is(err, kgo.ErrMaxDecompress) || strings.Contains(err.Error(), "BrokerMaxReadBytes")
}
