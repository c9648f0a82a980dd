package datafile

import (
	"errors"
	"io"

	"github.com/parquet-go/parquet-go/format"
)

const (
	// A file up to wholeFileSize is fetched in one request. Of a larger one, tailSize bytes usually hold the footer.
	wholeFileSize = 1 << 20
	tailSize      = 64 << 10
	// readAheadSize is shared by a reader's columns, but each gets minReadAhead.
	readAheadSize = 8 << 20
	minReadAhead  = 64 << 10
)

// window keeps a range of a file in memory, since each read of an object store is a request.
type window struct {
	in    io.ReaderAt
	start int64
	data  []byte
	// A read outside the window moves it, and fetches size bytes but none past end. A size of 0 keeps the window in place.
	size, end int64
}

func withTail(in io.ReaderAt, size int64) (io.ReaderAt, error) {
	w := &window{in: in}
	if size > wholeFileSize {
		return w, w.fetch(size-tailSize, tailSize)
	}
	return w, w.fetch(0, size)
}

func newReadAhead(in io.ReaderAt, chunk *format.ColumnMetaData, size int64) io.ReaderAt {
	start := chunk.DataPageOffset
	if chunk.DictionaryPageOffset != 0 {
		start = chunk.DictionaryPageOffset
	}
	return &window{in: in, size: max(size, minReadAhead), end: start + chunk.TotalCompressedSize}
}

func (w *window) fetch(start, size int64) error {
	if int64(cap(w.data)) < size {
		w.data = make([]byte, size)
	}
	n, err := w.in.ReadAt(w.data[:size], start)
	w.start, w.data = start, w.data[:n]
	switch {
	case int64(n) == size:
		return nil
	case errors.Is(err, io.EOF):
		return io.ErrUnexpectedEOF
	}
	return err
}

// ReadAt implements [io.ReaderAt].
func (w *window) ReadAt(p []byte, at int64) (n int, err error) {
	for n < len(p) {
		if at < w.start || at >= w.start+int64(len(w.data)) {
			if w.size == 0 || at >= w.end {
				m, err := w.in.ReadAt(p[n:], at)
				return n + m, err
			}
			err = w.fetch(at, min(w.size, w.end-at))
			if err != nil {
				return n, err
			}
		}
		copied := copy(p[n:], w.data[at-w.start:])
		n, at = n+copied, at+int64(copied)
	}
	return n, nil
}
