// Package spool buffers the bytes that a sink has not uploaded yet: in memory, which it
// charges to the worker's budget, and in a temporary file when memory is short.
package spool

import (
	"sync"
	"sync/atomic"

	"github.com/millrace-cdc/millrace/connect"
)

// Pool supplies and counts the memory and disk space of one task's buffers. It
// is safe for concurrent use.
type Pool struct {
	budget   *connect.Budget
	inMemory atomic.Int64
	chunks   sync.Pool
	disk     disk
}

// Usage is an amount of memory and of disk space, in bytes.
type Usage struct{ Memory, Disk int64 }

// NewPool returns a pool that charges its memory to budget.
func NewPool(budget *connect.Budget) *Pool { return &Pool{budget: budget} }

// Hold charges n more bytes of memory to the pool and the budget, or releases some if n is negative.
func (p *Pool) Hold(n int64) {
	p.inMemory.Add(n)
	p.budget.Take(n)
}

// Usage returns the space that the pool's bodies take now.
func (p *Pool) Usage() Usage { return Usage{p.inMemory.Load(), p.disk.used()} }

// Close removes the pool's file. Every body must have been freed.
func (p *Pool) Close() error { return p.disk.close() }

func (p *Pool) fullChunk() []byte {
	if recycled, ok := p.chunks.Get().(*[fullChunkSize]byte); ok {
		return recycled[:0]
	}
	return make([]byte, 0, fullChunkSize)
}

func (p *Pool) recycle(chunk []byte) {
	if cap(chunk) == fullChunkSize {
		p.chunks.Put((*[fullChunkSize]byte)(chunk[:fullChunkSize]))
	}
}
