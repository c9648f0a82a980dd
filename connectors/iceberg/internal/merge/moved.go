package merge

import (
	"context"
	"encoding/binary"
	"maps"
	"slices"

	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/keyindex"
)

// deletedHead is the length of what a record of [Table.deleted] has before the order: the key's hash and the file's id.
const deletedHead = keyindex.HashSize + 4

// deleteRow also notes the key of a committed row, since a compaction may move the row before the commit.
func (t *Table) deleteRow(row storedRow, hash keyindex.Hash, order []byte) error {
	t.edit.Delete(row.known.file, int64(row.position))
	if row.known.file.Sequence == 0 {
		return nil
	}
	if !t.layout.isKeyless() {
		order = nil
	}
	var head [deletedHead]byte
	return t.deleted.add(binary.LittleEndian.AppendUint32(hash.Append(head[:0]), uint32(row.known.id)), order)
}

// followRows makes the edit apply to the files that a compaction has put in the place of earlier ones.
func (t *Table) followRows(ctx context.Context) error {
	if t.pending.rewritten {
		for _, file := range t.files.Files {
			t.edit.Remove(file)
		}
	}
	gone := t.locator.retain(t.edit.Files(t.files))
	if len(gone) == 0 {
		return nil
	}
	return t.deleted.eachPart(func(data []byte, _ int) error {
		moved := map[keyindex.Hash][][]byte{}
		for len(data) > 0 {
			hash, file := keyindex.ReadHash(data), keyindex.FileID(binary.LittleEndian.Uint32(data[keyindex.HashSize:]))
			var order []byte
			order, data = cutText(data[deletedHead:])
			if gone[file] {
				moved[hash] = append(moved[hash], order)
			}
		}
		return t.deleteAgain(ctx, moved)
	})
}

// deleteAgain deletes one committed row for each order of each hash. With a key, the orders are empty.
func (t *Table) deleteAgain(ctx context.Context, moved map[keyindex.Hash][][]byte) error {
	if len(moved) == 0 {
		return nil
	}
	hashes := slices.SortedFunc(maps.Keys(moved), keyindex.Hash.Compare)
	stored, err := t.findLive(ctx, hashes)
	if err != nil {
		return err
	}
	for i, hash := range hashes {
		wanted := map[string]int{}
		for _, order := range moved[hash] {
			wanted[string(order)]++
		}
		for _, row := range stored.appendRows(nil, i) {
			var order []byte
			if t.layout.isKeyless() {
				order, err = t.locator.orderOf(ctx, t.layout, row)
			}
			if err == nil && wanted[string(order)] > 0 && row.known.file.Sequence != 0 {
				wanted[string(order)]--
				err = t.deleteRow(row, hash, order)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
