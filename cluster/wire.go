package cluster

import (
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

// version is a subprotocol's number in the bytes that members exchange.
type version int16

const (
	eager version = iota
	compatible
	sessioned
)

var subprotocols = []string{eager: "default", compatible: "compatible", sessioned: "sessioned"}

// metadata is what a member tells the leader as it joins.
type metadata struct {
	url          string
	configOffset int64
	// held is the member's last assignment with all that it owns, or nil.
	held *assignment
}

// assignment is what the leader tells a member. Unless it is eager, it holds only changes.
type assignment struct {
	version version
	// stale means that the leader lagged behind the config topic and assigned nothing.
	stale               bool
	leaderID, leaderURL string
	configOffset        int64
	assigned, revoked   []state.WorkID
	// delay, unless zero, is when to join again.
	delay time.Duration
}

func (m metadata) encode(v version) []byte {
	var w wireWriter
	w.int16(int(v))
	w.text(m.url)
	w.int64(m.configOffset)
	switch {
	case v == eager:
	case m.held == nil:
		w.int32(-1)
	default:
		held := *m.held
		held.version = max(held.version, compatible)
		encoded := held.encode()
		w.int32(len(encoded))
		w = append(w, encoded...)
	}
	return w
}

func decodeMetadata(data []byte) (metadata, error) {
	r := wireReader{rest: data}
	v := version(r.int16())
	m := metadata{url: r.text(), configOffset: r.int64()}
	if v == eager {
		return m, r.err
	}
	if size := r.int32(); size > 0 {
		held, err := decodeAssignment(r.take(size))
		m.held = &held
		return m, err
	}
	return m, r.err
}

func (a assignment) encode() []byte {
	var w wireWriter
	w.int16(int(a.version))
	if a.stale {
		w.int16(1)
	} else {
		w.int16(0)
	}
	w.text(a.leaderID)
	w.text(a.leaderURL)
	w.int64(a.configOffset)
	w.work(a.assigned)
	if a.version != eager {
		w.work(a.revoked)
		w.int32(int(a.delay.Milliseconds()))
	}
	return w
}

func decodeAssignment(data []byte) (assignment, error) {
	r := wireReader{rest: data}
	a := assignment{
		version: version(r.int16()), stale: r.int16() != 0, leaderID: r.text(), leaderURL: r.text(),
		configOffset: r.int64(), assigned: r.work(),
	}
	if a.version != eager {
		a.revoked, a.delay = r.work(), time.Duration(r.int32())*time.Millisecond
	}
	return a, r.err
}

type wireWriter []byte

func (w *wireWriter) int16(n int)   { *w = binary.BigEndian.AppendUint16(*w, uint16(n)) }
func (w *wireWriter) int32(n int)   { *w = binary.BigEndian.AppendUint32(*w, uint32(n)) }
func (w *wireWriter) int64(n int64) { *w = binary.BigEndian.AppendUint64(*w, uint64(n)) }
func (w *wireWriter) text(s string) { w.int16(len(s)); *w = append(*w, s...) }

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

// wireReader gives zeros once it has failed.
type wireReader struct {
	rest []byte
	err  error
}

func (r *wireReader) take(n int) []byte {
	if n < 0 || n > len(r.rest) {
		r.rest, r.err = nil, errors.New("a message of Connect's group protocol is cut short")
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
