package tabledef

import (
	"hash/maphash"
	"reflect"
	"runtime"
	"sync"
	"unsafe"
	"weak"
)

// sharedColumns refers to a list of columns without keeping it in memory.
type sharedColumns struct {
	first weak.Pointer[Column]
	count int
}

var (
	columnLists sync.Map // from a hash of the names and types to sharedColumns
	columnSeed  = maphash.MakeSeed()
)

// ShareColumns makes t use another table's columns if they are equal, so that thousands
// of shards hold one list. Call it after the last change to t, before [Catalog.Put].
func (t *Table) ShareColumns() {
	if len(t.Columns) == 0 {
		return
	}
	var hash maphash.Hash
	hash.SetSeed(columnSeed)
	for i := range t.Columns {
		hash.WriteString(t.Columns[i].Name)
		hash.WriteString(t.Columns[i].TypeName)
	}
	key := hash.Sum64()
	if entry, found := columnLists.Load(key); found {
		known := entry.(sharedColumns)
		if first := known.first.Value(); first != nil && reflect.DeepEqual(unsafe.Slice(first, known.count), t.Columns) {
			t.Columns = unsafe.Slice(first, known.count)
			return
		}
	}
	entry := sharedColumns{weak.Make(&t.Columns[0]), len(t.Columns)}
	columnLists.Store(key, entry)
	runtime.AddCleanup(&t.Columns[0], func(entry sharedColumns) { columnLists.CompareAndDelete(key, entry) }, entry)
}
