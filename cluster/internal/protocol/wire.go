package protocol

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

// wireWriter writes the types of Kafka's protocol.
type wireWriter []byte

func (w *wireWriter) int16(n int)   { *w = binary.BigEndian.AppendUint16(*w, uint16(n)) }
func (w *wireWriter) int32(n int)   { *w = binary.BigEndian.AppendUint32(*w, uint32(n)) }
func (w *wireWriter) int64(n int64) { *w = binary.BigEndian.AppendUint64(*w, uint64(n)) }

func (w *wireWriter) text(s string) {
	w.int16(len(s))
	*w = append(*w, s...)
}

func (w *wireWriter) work(ids []state.WorkID) {
	var names []string
	tasks := map[string][]int{}
	for _, id := range slices.SortedFunc(slices.Values(ids), state.WorkID.Compare) {
		if tasks[id.Connector] == nil {
			names = append(names, id.Connector)
		}
		tasks[id.Connector] = append(tasks[id.Connector], id.Task)
	}
	w.int32(len(names))
	for _, name := range names {
		w.text(name)
		w.int32(len(tasks[name]))
		for _, task := range tasks[name] {
			w.int32(task)
		}
	}
}

// wireReader reads them. After its first error it returns zeros.
type wireReader struct {
	rest []byte
	err  error
}

func (r *wireReader) take(n int) []byte {
	if n < 0 || n > len(r.rest) {
		r.rest = nil
		r.err = errors.New("a message of Connect's group protocol is cut short")
		return nil
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *wireReader) unsigned(size int) (n uint64) {
	for _, b := range r.take(size) {
		n = n<<8 | uint64(b)
	}
	return n
}

func (r *wireReader) int16() int   { return int(int16(r.unsigned(2))) }
func (r *wireReader) int32() int   { return int(int32(r.unsigned(4))) }
func (r *wireReader) int64() int64 { return int64(r.unsigned(8)) }
func (r *wireReader) text() string { return string(r.take(r.int16())) }

func (r *wireReader) work() []state.WorkID {
	var ids []state.WorkID
	for connectors := r.int32(); connectors > 0 && r.err == nil; connectors-- {
		name := r.text()
		for tasks := r.int32(); tasks > 0 && r.err == nil; tasks-- {
			ids = append(ids, state.WorkID{Connector: name, Task: r.int32()})
		}
	}
	return ids
}
