package file

import (
	"errors"
	"io"
	"strings"
)

const (
	readSize     = 64 << 10
	maxLineBytes = 16 << 20
)

var errLongLine = errors.New("a line is longer than 16 MiB; split it, or move the connector's offset past it")

// lineReader splits a growing file at LF, CRLF and CR.
type lineReader struct {
	from io.ReaderAt
	// offset is where the next read starts. pending is what has been read but not yet returned as lines.
	offset  int64
	pending string
	buffer  []byte
}

// next returns at most limit whole lines and the bytes they take up, or none at the end of the file.
func (r *lineReader) next(limit int) (lines []string, size int, err error) {
	for {
		lines, size = splitLines(r.pending, limit)
		if size > 0 {
			r.pending = r.pending[size:]
			return lines, size, nil
		}
		if len(r.pending) > maxLineBytes {
			return nil, 0, errLongLine
		}
		// Doubling keeps a long line from being searched over and over.
		if want := max(readSize, min(len(r.pending), maxLineBytes+1-len(r.pending))); len(r.buffer) != want {
			r.buffer = make([]byte, want)
		}
		n, err := r.from.ReadAt(r.buffer, r.offset)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, 0, err
		}
		if n == 0 {
			return nil, 0, nil
		}
		r.offset += int64(n)
		r.pending += string(r.buffer[:n])
	}
}

func splitLines(text string, limit int) (lines []string, size int) {
	for len(lines) < limit {
		rest := text[size:]
		end := strings.IndexAny(rest, "\r\n")
		if end < 0 || rest[end:] == "\r" { // an LF may yet follow
			break
		}
		lines = append(lines, rest[:end])
		size += end + 1
		if strings.HasPrefix(rest[end:], "\r\n") {
			size++
		}
	}
	return lines, size
}
