package spool

import (
	"fmt"
	"io"
)

const (
	firstChunkSize = 512
	fullChunkSize  = 64 << 10
)

// LargeBuffer is the size from which a buffer takes only chunks that are used again, so that to spill it makes no garbage.
const LargeBuffer = 1 << 20

// Buffer collects a [Body]. It grows by small chunks, so it holds little more
// than its content and never copies that. It is for one goroutine at a time.
type Buffer struct{ Body }

// NewBuffer returns an empty buffer.
func (p *Pool) NewBuffer() Buffer { return Buffer{Body{pool: p}} }

// Write never fails.
func (b *Buffer) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		if b.size-b.spilled == b.held { // all chunks are full
			b.grow()
		}
		last := &b.chunks[len(b.chunks)-1]
		n := min(len(rest), cap(*last)-len(*last))
		*last = append(*last, rest[:n]...)
		rest = rest[n:]
		b.size += int64(n)
	}
	return len(p), nil
}

func (b *Buffer) grow() {
	var chunk []byte
	if b.held < fullChunkSize && b.size < LargeBuffer {
		chunk = make([]byte, 0, max(b.held, firstChunkSize))
	} else {
		chunk = b.pool.fullChunk()
	}
	b.chunks = append(b.chunks, chunk)
	b.held += int64(cap(chunk))
	b.pool.Hold(int64(cap(chunk)))
}

// Spill moves the content to disk. After an error the content is as it was.
func (b *Buffer) Spill() error {
	if b.held == 0 {
		return nil
	}
	staged := b.pool.fullChunk()
	defer b.pool.recycle(staged)
	for at := b.spilled; at < b.size; {
		if at/slotSize == int64(len(b.slots)) {
			slot, err := b.pool.disk.take()
			if err != nil {
				return err
			}
			b.slots = append(b.slots, slot)
		}
		piece := staged[:min(slotSize-at%slotSize, b.size-at)]
		b.readMemory(piece, at-b.spilled)
		if _, err := b.pool.disk.file.WriteAt(piece, b.position(at)); err != nil {
			return err
		}
		at += int64(len(piece))
	}
	b.spilled = b.size
	b.freeMemory()
	return nil
}

// Take empties the buffer and returns its content, for the caller to free.
func (b *Buffer) Take() Body {
	body := b.Body
	b.Body = Body{pool: b.pool}
	return body
}

// Body is a run of bytes. The first of them may be on disk.
type Body struct {
	pool    *Pool
	size    int64
	spilled int64    // how many of the bytes are on disk
	slots   []int64  // their positions in the pool's file
	chunks  [][]byte // the other bytes
	held    int64    // the capacity of chunks
}

// Len returns the size of the content.
func (b *Body) Len() int64 { return b.size }

// Usage returns the space that the content takes.
func (b *Body) Usage() Usage { return Usage{b.held, int64(len(b.slots)) * slotSize} }

// Free empties a body that nothing reads any more.
func (b *Body) Free() {
	b.freeMemory()
	b.pool.disk.release(b.slots)
	*b = Body{pool: b.pool}
}

func (b *Body) freeMemory() {
	for _, chunk := range b.chunks {
		b.pool.recycle(chunk)
	}
	b.pool.Hold(-b.held)
	b.chunks, b.held = nil, 0
}

// Reader reads the content. It can seek, so an upload can read it again.
func (b *Body) Reader() *io.SectionReader { return io.NewSectionReader(b, 0, b.size) }

// ReadAt implements [io.ReaderAt].
func (b *Body) ReadAt(p []byte, at int64) (n int, err error) {
	for n < len(p) && at < b.spilled {
		piece := p[n:][:min(int64(len(p)-n), slotSize-at%slotSize, b.spilled-at)]
		if _, err := b.pool.disk.file.ReadAt(piece, b.position(at)); err != nil {
			// Never a bare io.EOF, which would pass for the end of the content.
			return n, fmt.Errorf("cannot read back the spill file: %w", err)
		}
		n += len(piece)
		at += int64(len(piece))
	}
	if n < len(p) {
		n += b.readMemory(p[n:], at-b.spilled)
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (b *Body) position(at int64) int64 { return b.slots[at/slotSize] + at%slotSize }

func (b *Body) readMemory(p []byte, skip int64) (n int) {
	for _, chunk := range b.chunks {
		if skip >= int64(len(chunk)) {
			skip -= int64(len(chunk))
			continue
		}
		n += copy(p[n:], chunk[skip:])
		if n == len(p) {
			break
		}
		skip = 0
	}
	return n
}
