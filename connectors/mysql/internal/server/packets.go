package server

import (
	"bufio"
	"errors"
	"io"
	"net"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
)

const (
	socketBuffer = 64 << 10
	chunkSize    = 128 << 10
	headerSize   = 4
	// A payload of this size goes on in the next packet.
	fullPayload = 1<<24 - 1
)

// socket buffers the TCP connection below TLS, so that it can tell whether more bytes have arrived.
type socket struct {
	net.Conn
	buffer *bufio.Reader
	// silence, unless 0, is how long one read may wait.
	silence time.Duration
	// failure keeps the error of a read, since the client library passes on only its text.
	failure error
	// awaited describes the answer that is due, if its delay is to be reported to waiting.
	awaited string
	waiting func(what string) (done func())
}

func newSocket(raw net.Conn, silence time.Duration, waiting func(string) func()) *socket {
	return &socket{Conn: raw, buffer: bufio.NewReaderSize(raw, socketBuffer), silence: silence, waiting: waiting}
}

func (s *socket) Read(p []byte) (int, error) {
	if s.buffer.Buffered() == 0 {
		var deadline time.Time
		if s.silence > 0 {
			deadline = time.Now().Add(s.silence)
		}
		_ = s.SetReadDeadline(deadline) // If the socket is closed, Read says so.
		if s.awaited != "" {
			defer s.waiting(s.awaited)()
		}
	}
	n, err := s.buffer.Read(p)
	if err != nil {
		s.failure = err
	}
	return n, err
}

// Packets reads an answer's packets into memory that is never written again, so
// that decoded values can point into it from any goroutine.
type Packets struct {
	// ReadLarge, unless nil, reads each payload of over 128 KiB to its end, and returns the payload to use in its place.
	ReadLarge func(payload io.Reader) ([]byte, error)

	conn   *Conn
	source io.Reader
	// unread holds the bytes that have arrived and not been returned. Its spare capacity takes the next ones.
	unread []byte
	// open means that the answer has not ended.
	open bool
}

// Ready reports whether Next can return without waiting for the server.
func (p *Packets) Ready() bool {
	return p.conn.socket.buffer.Buffered() > 0 || len(p.unread) >= headerSize && len(p.unread) >= headerSize+p.size()
}

func (p *Packets) size() int { return int(p.unread[0]) | int(p.unread[1])<<8 | int(p.unread[2])<<16 }

// Next returns the next payload, which is never empty, or the server's error.
func (p *Packets) Next() ([]byte, error) {
	var payload []byte
	err := p.need(headerSize)
	if err == nil && p.size() > chunkSize {
		payload, err = p.nextLarge()
	} else if err == nil {
		payload, err = p.nextPacket()
	}
	switch {
	case err != nil:
		return nil, p.conn.lost(err)
	case len(payload) == 0:
		return nil, p.conn.lost(errors.New("empty packet"))
	case payload[0] == mysql.ERR_HEADER:
		p.open = false
		return nil, parseError(payload)
	}
	return payload, nil
}

// nextPacket returns the payload of one packet.
func (p *Packets) nextPacket() ([]byte, error) {
	if err := p.need(headerSize); err != nil {
		return nil, err
	}
	end := headerSize + p.size()
	if err := p.need(end); err != nil {
		return nil, err
	}
	payload := p.unread[headerSize:end:end]
	p.unread = p.unread[end:]
	return payload, nil
}

// need reads until at least n bytes are unread.
func (p *Packets) need(n int) error {
	have := len(p.unread)
	if have >= n {
		return nil
	}
	if cap(p.unread) < n {
		p.unread = append(make([]byte, 0, max(n, chunkSize)), p.unread...)
	}
	read, err := io.ReadAtLeast(p.source, p.unread[have:cap(p.unread)], n-have)
	p.unread = p.unread[:have+read]
	return err
}

// IsEOF reports whether a payload ends a list of rows or events.
func IsEOF(payload []byte) bool { return payload[0] == mysql.EOF_HEADER && len(payload) < 9 }
