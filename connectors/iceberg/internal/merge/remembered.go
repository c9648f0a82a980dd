package merge

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"maps"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/fileset"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/keyindex"
	"github.com/millrace-cdc/millrace/internal/iceberg"
)

// A file of remembered deletes has this line, records, and the CRC-32 of those. A record has a key's hash,
// and the two texts of a [rememberedDelete], each after its length. So the file holds no value of a deleted row.
const deletesHeader = "millrace deletes 1\n"

// newDeletes collects the records of a file.
type newDeletes struct {
	records  []byte
	count    int
	greatest greatestOrders
}

func (n *newDeletes) add(hash keyindex.Hash, shard *shardLimits, d rememberedDelete) {
	n.records = appendText(appendText(hash.Append(n.records), d.order), d.removed)
	n.count++
	n.greatest.raise(shard.source, d.order)
	if string(d.order) > string(shard.deleted) {
		shard.deleted = d.order
	}
}

// deleteMemory keeps the files that a state lists. It reads one only for a change that
// is not above all its deletes, so changes that come in order cost nothing.
type deleteMemory struct {
	store  fileset.Store
	state  *state
	index  *keyindex.Index
	loaded map[string]*loadedDeletes
	lastID keyindex.FileID
	// uncommitted has the locations of the files that were written since the last commit.
	uncommitted []string
}

type loadedDeletes struct {
	id keyindex.FileID
	// records are without their hashes.
	records *keyindex.Texts
}

func newDeleteMemory(store fileset.Store, s *state) *deleteMemory {
	return &deleteMemory{store: store, state: s, index: keyindex.New(store.Space), loaded: map[string]*loadedDeletes{}}
}

// concerns reports whether a file may have a delete that is not below the least order of some source.
func (f *deletesFile) concerns(least map[string]string) bool {
	for source, order := range least {
		if greatest, found := f.Greatest[source]; found && order <= greatest {
			return true
		}
	}
	return false
}

// load reads the files that concern changes from these orders on. It marks those that are lost.
func (m *deleteMemory) load(ctx context.Context, least map[string]string) error {
	for i := range m.state.Deletes {
		f := &m.state.Deletes[i]
		if f.Lost || m.loaded[f.Location] != nil || !f.concerns(least) {
			continue
		}
		records, err := m.read(ctx, f)
		if err != nil {
			return err
		}
		m.lastID++
		loaded := &loadedDeletes{id: m.lastID, records: keyindex.NewTexts(m.store.Space)}
		m.loaded[f.Location] = loaded
		for row := uint32(0); len(records) > keyindex.HashSize && err == nil; row++ {
			hash, texts := keyindex.ReadHash(records), records[keyindex.HashSize:]
			_, records = cutRemembered(texts)
			err = cmp.Or(m.index.Add(keyindex.Entry{Hash: hash, File: loaded.id, Row: row}), loaded.records.Append(texts[:len(texts)-len(records)]))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func cutRemembered(b []byte) (d rememberedDelete, rest []byte) {
	d.order, rest = cutText(b)
	d.removed, rest = cutText(rest)
	return d, rest
}

// read returns a file's records, or marks the file as lost.
func (m *deleteMemory) read(ctx context.Context, f *deletesFile) ([]byte, error) {
	content, err := m.store.Table.IO().Read(ctx, f.Location, 0, -1)
	if err != nil && !errors.Is(err, iceberg.ErrNoSuchFile) {
		return nil, err
	}
	content, found := bytes.CutPrefix(content, []byte(deletesHeader))
	end := len(content) - crc32.Size
	if !found || end < 0 || crc32.ChecksumIEEE(content[:end]) != binary.LittleEndian.Uint32(content[end:]) {
		f.Lost = true
		return nil, nil
	}
	return content[:end], nil
}

// find returns the loaded deletes of each of the sorted hashes, by its place and oldest first.
func (m *deleteMemory) find(hashes []keyindex.Hash) (map[int][]rememberedDelete, error) {
	m.release()
	type hit struct {
		place, age int
		row        uint32
	}
	ages := map[keyindex.FileID]int{}
	for i, f := range m.state.Deletes {
		if loaded := m.loaded[f.Location]; loaded != nil {
			ages[loaded.id] = i
		}
	}
	var hits []hit
	err := m.index.Find(hashes, func(i int, e keyindex.Entry) { hits = append(hits, hit{i, ages[e.File], e.Row}) })
	if err != nil {
		return nil, err
	}
	slices.SortFunc(hits, func(a, b hit) int { return cmp.Or(cmp.Compare(a.age, b.age), cmp.Compare(a.row, b.row)) })
	found := map[int][]rememberedDelete{}
	for _, h := range hits {
		record, err := m.loaded[m.state.Deletes[h.age].Location].records.Get(nil, h.row)
		if err != nil {
			return nil, err
		}
		d, _ := cutRemembered(record)
		found[h.place] = append(found[h.place], d)
	}
	return found, nil
}

// write stores deletes in a new file, together with those of the newest small files.
func (m *deleteMemory) write(ctx context.Context, added *newDeletes, now time.Time) error {
	if added.count == 0 {
		return nil
	}
	next := deletesFile{Location: m.store.Table.NewMetadataLocation("deletes"), Count: added.count, First: now, Last: now, Greatest: map[string]string{}}
	for _, greatest := range added.greatest {
		next.Greatest[greatest.source] = string(greatest.order)
	}
	records := added.records
	for range m.state.filesToAbsorb(added.count, now) {
		last := len(m.state.Deletes) - 1
		f := &m.state.Deletes[last]
		earlier, err := m.read(ctx, f)
		if err != nil {
			return err
		} else if f.Lost {
			break
		}
		records, next.Count, next.First = append(earlier, records...), next.Count+f.Count, f.First
		for source, order := range f.Greatest {
			next.Greatest[source] = max(next.Greatest[source], order)
		}
		m.state.Deletes = m.state.Deletes[:last]
	}
	m.state.Deletes, m.uncommitted = append(m.state.Deletes, next), append(m.uncommitted, next.Location)
	content := binary.LittleEndian.AppendUint32(append([]byte(deletesHeader), records...), crc32.ChecksumIEEE(records))
	return iceberg.WriteBytes(ctx, m.store.Table.IO(), next.Location, content)
}

func (m *deleteMemory) isListed(location string) bool {
	return slices.ContainsFunc(m.state.Deletes, func(f deletesFile) bool { return f.Location == location && !f.Lost })
}

// release frees what was loaded from files that the state does not list any more.
func (m *deleteMemory) release() {
	maps.DeleteFunc(m.loaded, func(location string, loaded *loadedDeletes) bool {
		if m.isListed(location) {
			return false
		}
		loaded.records.Free()
		m.index.Remove(loaded.id)
		return true
	})
}

// trim gives memory back if it is short.
func (m *deleteMemory) trim() error {
	m.release()
	err := cmp.Or(m.index.Settle(), m.index.Trim())
	for _, loaded := range m.loaded {
		err = cmp.Or(err, loaded.records.Trim())
	}
	return err
}

func (m *deleteMemory) clear() {
	for _, loaded := range m.loaded {
		loaded.records.Free()
	}
	clear(m.loaded)
	m.index.Clear()
}
