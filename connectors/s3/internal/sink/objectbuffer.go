package sink

import (
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/internal/spool"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/format"
)

const (
	// maxPacking bounds the blocks that a task encodes at once, since their working memory is outside the budget.
	maxPacking = 2
	// objectOverhead stands for the memory of an object's own fields, key and map entry.
	objectOverhead = 896
)

// objectBuffer turns an object's rows into its content, and holds both in the task's spool until they are uploaded.
type objectBuffer struct {
	pool    *spool.Pool
	packing chan struct{}
	// packer is nil if the rows are the content. Otherwise they wait in rows until they make a block.
	packer   format.Packer
	rows     spool.Buffer
	rowCount int64
	content  spool.Buffer
	taken    int64 // bytes of content that have left as parts
	overhead int64 // memory that cannot be spilled
}

// init works in place, since the packer keeps a pointer to the content.
func (b *objectBuffer) init(shared *resources, f format.Format, schema *connect.Schema) (err error) {
	*b = objectBuffer{pool: shared.pool, packing: shared.packing, rows: shared.pool.NewBuffer(), content: shared.pool.NewBuffer()}
	b.packer, err = f.NewPacker(&b.content, schema)
	return err
}

func (b *objectBuffer) append(row []byte) error {
	if b.overhead == 0 {
		b.setOverhead(objectOverhead)
	}
	if b.packer == nil {
		_, _ = b.content.Write(row) // a buffer never fails
		return nil
	}
	_, _ = b.rows.Write(row)
	b.rowCount++
	if b.rows.Len() < b.packer.BlockSize() {
		return nil
	}
	return b.pack(format.Block{Rows: b.rows.Reader(), Count: b.rowCount})
}

// finish completes the content.
func (b *objectBuffer) finish() error {
	if b.packer == nil {
		return nil
	}
	return b.pack(format.Block{Rows: b.rows.Reader(), Count: b.rowCount, Last: true})
}

func (b *objectBuffer) pack(block format.Block) error {
	b.packing <- struct{}{}
	defer func() { <-b.packing }()
	if err := b.packer.Pack(block); err != nil {
		return err
	}
	b.rows.Free()
	b.rowCount = 0
	b.setOverhead(objectOverhead + b.packer.MemoryHeld())
	return nil
}

// takePart returns the content so far, for the caller to free.
func (b *objectBuffer) takePart() spool.Body {
	b.taken += b.content.Len()
	return b.content.Take()
}

// size is that of the whole object. It counts rows that are not packed yet at their plain size.
func (b *objectBuffer) size() int64 { return b.taken + b.content.Len() + b.rows.Len() }

func (b *objectBuffer) memory() int64 { return b.overhead + b.spillable() }

// spillable returns the memory that spill would free.
func (b *objectBuffer) spillable() int64 { return b.rows.Usage().Memory + b.content.Usage().Memory }

func (b *objectBuffer) spill() error {
	if err := b.rows.Spill(); err != nil {
		return err
	}
	return b.content.Spill()
}

func (b *objectBuffer) free() {
	b.rows.Free()
	b.content.Free()
	b.setOverhead(0)
}

func (b *objectBuffer) setOverhead(n int64) {
	b.pool.Hold(n - b.overhead)
	b.overhead = n
}
