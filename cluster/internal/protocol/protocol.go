// Package protocol encodes the messages that Connect's workers exchange in a rebalance, byte for byte as Java's do.
package protocol

import (
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

// Version is the number of one of Connect's group protocols.
type Version int16

const (
	// Eager stops all work at each rebalance.
	Eager Version = iota
	// Compatible stops only the work that moves.
	Compatible
	// Sessioned is Compatible with a session key, with which the workers sign their requests.
	Sessioned
)

var names = []string{Eager: "default", Compatible: "compatible", Sessioned: "sessioned"}

// Name returns the name under which a member offers the protocol to Kafka.
func (v Version) Name() string { return names[v] }

// Named returns the version whose [Version.Name] is name, or [Eager] for any other name.
func Named(name string) Version { return Version(max(slices.Index(names, name), 0)) }

// Metadata is what a member tells the leader as it joins.
type Metadata struct {
	URL          string
	ConfigOffset int64
	// Previous is the member's last assignment, in which Assigned is all that it owns. It is nil at the first join.
	Previous *Assignment
}

// Assignment is what the leader tells a member. Unless its version is [Eager], it holds only changes.
type Assignment struct {
	Version Version
	// Stale means that the leader lagged behind the config topic and assigned nothing.
	Stale               bool
	LeaderID, LeaderURL string
	ConfigOffset        int64
	Assigned, Revoked   []state.WorkID
	// Delay, unless it is zero, is when to join again.
	Delay time.Duration
}

// Encode returns the metadata in the format of v.
func (m Metadata) Encode(v Version) []byte {
	var w wireWriter
	w.int16(int(v))
	w.text(m.URL)
	w.int64(m.ConfigOffset)
	switch {
	case v == Eager:
	case m.Previous == nil:
		w.int32(-1)
	default:
		previous := *m.Previous
		previous.Version = max(previous.Version, Compatible)
		encoded := previous.Encode()
		w.int32(len(encoded))
		w = append(w, encoded...)
	}
	return w
}

// DecodeMetadata reads the metadata of any version.
func DecodeMetadata(data []byte) (Metadata, error) {
	r := wireReader{rest: data}
	v := Version(r.int16())
	m := Metadata{URL: r.text(), ConfigOffset: r.int64()}
	if v == Eager {
		return m, r.err
	}
	if size := r.int32(); size > 0 {
		previous, err := DecodeAssignment(r.take(size))
		m.Previous = &previous
		return m, err
	}
	return m, r.err
}

// Encode returns the assignment in the format of its version.
func (a Assignment) Encode() []byte {
	var w wireWriter
	w.int16(int(a.Version))
	if a.Stale {
		w.int16(1)
	} else {
		w.int16(0)
	}
	w.text(a.LeaderID)
	w.text(a.LeaderURL)
	w.int64(a.ConfigOffset)
	w.work(a.Assigned)
	if a.Version != Eager {
		w.work(a.Revoked)
		w.int32(int(a.Delay.Milliseconds()))
	}
	return w
}

// DecodeAssignment reads an assignment of any version.
func DecodeAssignment(data []byte) (Assignment, error) {
	r := wireReader{rest: data}
	a := Assignment{
		Version: Version(r.int16()), Stale: r.int16() != 0, LeaderID: r.text(), LeaderURL: r.text(),
		ConfigOffset: r.int64(), Assigned: r.work(),
	}
	if a.Version != Eager {
		a.Revoked = r.work()
		a.Delay = time.Duration(r.int32()) * time.Millisecond
	}
	return a, r.err
}
