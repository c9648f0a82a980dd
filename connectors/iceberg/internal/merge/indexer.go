package merge

import (
	"math"

	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/datafile"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/fileset"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/keyindex"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/scratch"
)

// indexer indexes files while they are written. Until End it may be used beside its locator. It is a [compact.Watcher].
type indexer struct {
	locator *locator
	space   scratch.Space
	parser  *parser
	index   *keyindex.Index
	files   []*knownFile
}

// rowsPerRoomCheck is how many rows an indexer takes before it looks at the space again.
const rowsPerRoomCheck = 4096

func (l *locator) newIndexer(layout *Layout) *indexer {
	return &indexer{locator: l, space: l.store.Space, parser: newParser(layout), index: keyindex.New(l.store.Space)}
}

func (x *indexer) AppendKey(dst []byte, row datafile.Row) []byte {
	x.parser.parse(row)
	return x.parser.appendKey(dst)
}

func (x *indexer) Wrote(file *fileset.File, position int64, key []byte, row datafile.Row) error {
	x.parser.parse(row)
	return x.add(file, position, keyindex.HashOf(key), x.parser.shard.Source, x.parser.order())
}

// add takes the rows of one file after another.
func (x *indexer) add(file *fileset.File, position int64, hash keyindex.Hash, source string, order []byte) error {
	if position == 0 {
		x.files = append(x.files, x.locator.newKnownFile(file))
		x.files[len(x.files)-1].indexed = true
	}
	known := x.files[len(x.files)-1]
	if known.indexed && position%rowsPerRoomCheck == 0 && (!x.space.HasRoom(0) || position > math.MaxInt32) {
		known.indexed = false
		x.index.Remove(known.id)
	}
	if !known.indexed {
		return nil
	}
	known.greatest.raise(source, order)
	return x.index.Add(keyindex.Entry{Hash: hash, File: known.id, Row: uint32(position)})
}

func (x *indexer) End() {
	x.locator.index.Absorb(x.index)
	for _, known := range x.files {
		if known.indexed {
			x.locator.add(known)
		}
	}
}
