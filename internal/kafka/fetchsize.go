package kafka

import "unsafe"

// fetchSize keeps a broker's replies near fetch.max.bytes after decompression.
// The broker counts compressed bytes, and records with schemas compress thirty to one.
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

// adjust sets the size after a reply. It grows the size only while records are waiting, so
// that the first reply of a burst after a quiet time is not too large.
func (s *fetchSize) adjust(reply []Fetched) {
	decompressed, behind := 0, false
	for _, fetched := range reply {
		behind = behind || fetched.Next < fetched.End
		for _, r := range fetched.Records {
			decompressed += memorySize(r)
		}
	}
	// One batch that is too large by itself must not shrink the size to nothing.
	const maxShrink = 4096
	switch goal := s.config.FetchMaxBytes; {
	case decompressed > goal:
		s.set(max(s.bytes*goal/decompressed, goal/maxShrink))
	case decompressed < goal/2 && behind:
		s.set(s.bytes + s.bytes/2 + 1) // The reply that is under way has the old size, so this may count twice.
	}
}

// memorySize is about the memory that a record takes.
func memorySize(r *Record) int {
	size := int(unsafe.Sizeof(*r)) + len(r.Key) + len(r.Value)
	for i := range r.Headers {
		size += int(unsafe.Sizeof(r.Headers[i])) + len(r.Headers[i].Key) + len(r.Headers[i].Value)
	}
	return size
}
