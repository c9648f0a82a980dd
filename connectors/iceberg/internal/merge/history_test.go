package merge

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
)

type recordKind int

const (
	upsertRecord recordKind = iota
	deleteRecord
	floorRecord
	// addColumnRecord adds a column in which every row has the text backfill.
	addColumnRecord
)

const backfill = "filled"

// record is one of a source's changes, or what the caller learns beside them.
type record struct {
	kind   recordKind
	source string
	id     int64
	value  string
	order  int
}

// offsets say how much of each of two partitions has been read.
type offsets [2]int

// history is what two sources have sent, with rewinds. Any record may be in either partition.
type history struct {
	keyless    bool
	partitions [2][]record
	// final is what the sources' tables hold in the end.
	final []string
}

func newHistory(random *rand.Rand, changes int, keyless bool) *history {
	h := &history{keyless: keyless}
	var sent, rows []record
	send := func(records ...record) {
		for _, r := range records {
			partition := random.IntN(2)
			h.partitions[partition] = append(h.partitions[partition], r)
		}
	}
	// The sources' orders are far apart, so one's deletes must not count for the other.
	orders := map[string]int{"east": 1, "west": 1 << 20}
	addColumnAt := random.IntN(2 * changes)
	for step := range changes {
		source := []string{"east", "west"}[random.IntN(2)]
		orders[source]++
		r := record{source: source, id: random.Int64N(5), value: string(rune('a' + random.IntN(3))), order: orders[source]}
		if keyless {
			r.id %= 2
		}
		existing := slices.IndexFunc(rows, func(row record) bool { return row.source == source && row.id == r.id })
		first := len(sent)
		switch choice := random.IntN(20); {
		case step == addColumnAt && !keyless:
			send(record{kind: addColumnRecord})
		case choice == 0:
			send(record{kind: floorRecord, source: source, order: r.order})
			rows = slices.DeleteFunc(rows, func(row record) bool { return row.source == source })
		case choice <= 2:
			send(sent[random.IntN(len(sent)+1):]...)
		case existing < 0 || keyless && choice < 10:
			sent, rows = append(sent, r), append(rows, r)
		default:
			isUpdate := choice%2 == 0
			if keyless || !isUpdate {
				sent = append(sent, record{deleteRecord, source, r.id, rows[existing].value, r.order})
			}
			rows = slices.Delete(rows, existing, existing+1)
			if isUpdate {
				sent, rows = append(sent, r), append(rows, r)
			}
		}
		send(sent[first:]...)
	}
	send(sent[random.IntN(len(sent)/2+1):][:min(len(sent)/2, 12)]...)
	for _, row := range rows {
		h.final = append(h.final, h.text(row.source, row.id, row.value, orderText(row.order)))
	}
	slices.Sort(h.final)
	return h
}

// text describes a row. Which of some equal rows remain is not for a reader to see.
func (h *history) text(source string, id int64, value, order string) string {
	if h.keyless {
		order = ""
	}
	return fmt.Sprint(source, " ", id, " ", value, " ", order)
}

func (h *history) end() offsets { return offsets{len(h.partitions[0]), len(h.partitions[1])} }

func (h *history) read(until offsets) []record {
	return slices.Concat(h.partitions[0][:until[0]], h.partitions[1][:until[1]])
}

// isComplete reports whether no change is missing before one that has been read.
func (h *history) isComplete(until offsets) bool {
	read := h.read(until)
	return !slices.ContainsFunc(h.read(h.end()), func(r record) bool {
		return r.kind <= deleteRecord && !slices.Contains(read, r) &&
			slices.ContainsFunc(read, func(later record) bool { return later.source == r.source && later.order >= r.order })
	})
}

// rowsAfter is the model: it runs the changes that have been read in the sources' own order, each once.
func (h *history) rowsAfter(until offsets) (texts []string, hasColumn bool) {
	records := h.read(until)
	slices.SortFunc(records, func(a, b record) int { return cmp.Or(cmp.Compare(a.order, b.order), cmp.Compare(b.kind, a.kind)) })
	var rows []record
	for _, r := range slices.Compact(records) {
		existing := slices.IndexFunc(rows, func(row record) bool {
			return row.source == r.source && row.id == r.id && (!h.keyless || row.value == r.value)
		})
		if existing >= 0 && (r.kind == deleteRecord || r.kind == upsertRecord && !h.keyless) {
			rows = slices.Delete(rows, existing, existing+1)
		}
		switch r.kind {
		case upsertRecord:
			rows = append(rows, r)
		case floorRecord:
			rows = slices.DeleteFunc(rows, func(row record) bool { return row.source == r.source })
		case addColumnRecord:
			hasColumn = true
		case deleteRecord:
		}
	}
	for _, row := range rows {
		texts = append(texts, h.text(row.source, row.id, row.value, orderText(row.order)))
	}
	slices.Sort(texts)
	return texts, hasColumn
}
