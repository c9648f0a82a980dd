package datafile

import (
	"bytes"
	"io"
)

// Stage keeps the pages of a [Writer]'s open row group. They are made a few rows at a time, and go into the file a column at a time.
type Stage interface {
	io.Writer
	io.ReaderAt
	// Free empties the stage.
	Free()
}

// memoryStage is the stage of a writer whose options have none.
type memoryStage struct{ data []byte }

func (s *memoryStage) Write(p []byte) (int, error) {
	s.data = append(s.data, p...)
	return len(p), nil
}

func (s *memoryStage) ReadAt(p []byte, at int64) (int, error) {
	return bytes.NewReader(s.data).ReadAt(p, at)
}

func (s *memoryStage) Free() { s.data = s.data[:0] }
