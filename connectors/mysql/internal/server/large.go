package server

import (
	"errors"
	"io"
	"slices"
)

// nextLarge reads a payload that is longer than a chunk.
func (p *Packets) nextLarge() ([]byte, error) {
	if p.ReadLarge != nil {
		return p.ReadLarge(&payloadReader{packets: p, continues: true})
	}
	var parts [][]byte
	for {
		part, err := p.nextPacket()
		parts = append(parts, part)
		switch {
		case err != nil:
			return nil, err
		case len(part) == fullPayload:
		case len(parts) == 1:
			return part, nil
		default:
			return slices.Concat(parts...), nil
		}
	}
}

// payloadReader reads one payload, across its packets.
type payloadReader struct {
	packets *Packets
	// left is the rest of the present packet, and continues means that another follows.
	left      int
	continues bool
}

func (r *payloadReader) Read(into []byte) (n int, err error) {
	p := r.packets
	for r.left == 0 {
		if !r.continues {
			return 0, io.EOF
		}
		if err := p.need(headerSize); err != nil {
			return 0, notEOF(err)
		}
		r.left = p.size()
		r.continues = r.left == fullPayload
		p.unread = p.unread[headerSize:]
	}
	into = into[:min(len(into), r.left)]
	if len(p.unread) > 0 {
		n = copy(into, p.unread)
		p.unread = p.unread[n:]
	} else {
		n, err = p.source.Read(into)
	}
	r.left -= n
	return n, notEOF(err)
}

// notEOF keeps a closed connection from being mistaken for the end of the payload.
func notEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
