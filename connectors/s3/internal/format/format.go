// Package format turns records into the bytes of an object, in two steps. A
// record becomes a row, which can be kept anywhere, even on disk. A Packer then
// compresses and frames the rows a block at a time, so an open object needs no compressor of its own.
package format

import (
	"io"

	"github.com/millrace-cdc/millrace/connect"
)

// Format writes one task's objects. One goroutine calls its methods.
type Format interface {
	// Extension ends each object's name, such as .json.gz.
	Extension() string
	// AppendRow fails for a value that the format cannot hold.
	AppendRow(dst []byte, schema *connect.Schema, v connect.Value) ([]byte, error)
	// NewPacker starts an object whose rows all have the given schema. It returns
	// nil if the rows are the object's bytes.
	NewPacker(out io.Writer, schema *connect.Schema) (Packer, error)
}

// Packer writes one object. Any goroutine may use it, one at a time.
type Packer interface {
	// BlockSize is how many bytes of rows to collect before a call of Pack.
	BlockSize() int64
	Pack(block Block) error
	// MemoryHeld is about the memory that the packer keeps between blocks.
	MemoryHeld() int64
}

// Block is a run of rows. Only an object's last block may be empty.
type Block struct {
	Rows  io.Reader
	Count int64
	Last  bool
}
