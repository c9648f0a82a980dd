package merge

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/datafile"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/fileset"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/keyindex"
)

// locator finds the rows that have a key, dead or live. It reads a file's keys when it first needs
// them, unless it has seen the file being written. It is for one goroutine at a time.
type locator struct {
	store  fileset.Store
	index  *keyindex.Index
	files  map[*fileset.File]*knownFile
	byID   map[keyindex.FileID]*knownFile
	lastID atomic.Uint32
}

// knownFile is what the locator has of a data file.
type knownFile struct {
	file *fileset.File
	id   keyindex.FileID
	// indexed means that the index has every row. Without room for that, the file's keys are read for each search.
	indexed  bool
	greatest greatestOrders
	// orders is read only for a change that is not above greatest, as in a replay or from a lagging partition.
	orders *keyindex.Texts
}

// storedRow is a row of a data file.
type storedRow struct {
	known    *knownFile
	position uint32
}

func newLocator(store fileset.Store) *locator {
	return &locator{
		store: store, index: keyindex.New(store.Space),
		files: map[*fileset.File]*knownFile{}, byID: map[keyindex.FileID]*knownFile{},
	}
}

// find calls found with each row of the files that has one of the hashes, and with that hash's place. The hashes are sorted.
func (l *locator) find(ctx context.Context, layout *Layout, files []*fileset.File, hashes []keyindex.Hash, found func(int, storedRow)) error {
	l.retain(files)
	for _, file := range files {
		if known := l.files[file]; known == nil || !known.indexed {
			err := l.readKeys(ctx, layout, file, hashes, found)
			if err != nil {
				return err
			}
		}
	}
	return l.index.Find(hashes, func(i int, e keyindex.Entry) { found(i, storedRow{l.byID[e.File], e.Row}) })
}

// readKeys adds a file to the index. If there is no room, it searches the file instead.
func (l *locator) readKeys(ctx context.Context, layout *Layout, file *fileset.File, hashes []keyindex.Hash, found func(int, storedRow)) error {
	if file.Entry.Count() > math.MaxUint32 {
		return fmt.Errorf("%s has more than %d rows; rewrite the table into smaller files", file.Entry.FilePath(), uint32(math.MaxUint32))
	}
	known := l.files[file]
	if known == nil {
		known = l.newKnownFile(file)
		l.add(known)
	}
	known.indexed = l.store.Space.HasRoom(file.Entry.Count() * keyindex.EntrySize)
	p := newParser(layout.projection(layout.identifying()...))
	var key []byte
	return l.store.Scan(ctx, file, nil, p.layout.Schema, func(row datafile.Row, position int64) error {
		p.parse(row)
		key = p.appendKey(key[:0])
		hash := keyindex.HashOf(key)
		known.greatest.raise(p.shard.Source, p.order())
		if known.indexed {
			return l.index.Add(keyindex.Entry{Hash: hash, File: known.id, Row: uint32(position)})
		}
		if i, sought := slices.BinarySearchFunc(hashes, hash, keyindex.Hash.Compare); sought {
			found(i, storedRow{known, uint32(position)})
		}
		return nil
	})
}

func (l *locator) newKnownFile(file *fileset.File) *knownFile {
	return &knownFile{file: file, id: keyindex.FileID(l.lastID.Add(1))}
}

func (l *locator) add(known *knownFile) { l.files[known.file], l.byID[known.id] = known, known }

// orderOf returns the order of a row.
func (l *locator) orderOf(ctx context.Context, layout *Layout, row storedRow) ([]byte, error) {
	known := row.known
	if known.orders == nil {
		known.orders = keyindex.NewTexts(l.store.Space)
		err := l.store.Scan(ctx, known.file, nil, layout.Schema.Select(layout.Order), func(row datafile.Row, _ int64) error {
			return known.orders.Append(row.Cell(0))
		})
		if err != nil {
			return nil, err
		}
	}
	return known.orders.Get(nil, row.position)
}

// retain forgets all other files, and returns their ids.
func (l *locator) retain(files []*fileset.File) map[keyindex.FileID]bool {
	gone := map[keyindex.FileID]bool{}
	kept := make(map[*fileset.File]*knownFile, len(files))
	for _, file := range files {
		if known := l.files[file]; known != nil {
			kept[file] = known
		}
	}
	for file, known := range l.files {
		if kept[file] == nil {
			known.freeOrders()
			l.index.Remove(known.id)
			delete(l.byID, known.id)
			gone[known.id] = true
		}
	}
	l.files = kept
	return gone
}

func (k *knownFile) freeOrders() {
	if k.orders != nil {
		k.orders.Free()
		k.orders = nil
	}
}

// trim gives memory and disk back if they are short.
func (l *locator) trim() error {
	err := cmp.Or(l.index.Settle(), l.index.Trim())
	hasRoom := l.store.Space.HasRoom(0)
	for _, known := range l.files {
		if !hasRoom {
			known.freeOrders()
		} else if known.orders != nil {
			err = cmp.Or(err, known.orders.Trim())
		}
	}
	return err
}

func (l *locator) clear() {
	l.retain(nil)
	l.index.Clear()
}
