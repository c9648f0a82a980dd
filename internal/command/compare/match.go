package compare

import (
	"slices"

	"github.com/millrace-cdc/millrace/connect"
)

const (
	// maxWaiting is how many records of one side may wait for the other's. Each takes about 300 bytes.
	maxWaiting = 250_000
	// maxBodyBytes bounds the messages that are kept to show how they differ. Matching needs only their digests.
	maxBodyBytes = 32 << 20
)

// entry is a record of either side.
type entry struct {
	summary   summary
	partition connect.TopicPartition
	// offset is the Kafka offset of a record of Java's. Ours are numbered from 1, across all topics.
	offset int64
	// optional means that the other side may have passed this record before the comparison began.
	optional bool
	// keyed is false for a record whose key is null.
	keyed bool
	// body is nil if there was no room for it.
	body *message

	// Only our records have the rest. origin is the change's position in the binlog.
	table, origin string
	// prediction is nil unless Java is known to write this record differently.
	prediction *prediction
}

// prediction is what Java makes of one of our records.
type prediction struct {
	summary summary
	body    *message
	reasons []reason
}

// reason is a deliberate difference that shows in a record. Its fields are left out once the report has an example.
type reason struct {
	id     string
	fields []fieldDiff
}

// digests returns those of the records that match e.
func (e *entry) digests() []uint64 {
	if e.prediction == nil {
		return []uint64{e.summary.digest}
	}
	return []uint64{e.summary.digest, e.prediction.summary.digest}
}

func (e *entry) bodySize() int {
	switch {
	case e.body == nil:
		return 0
	case e.prediction == nil:
		return e.body.size()
	}
	return e.body.size() + e.prediction.body.size()
}

// waitingList holds the records of one side that nothing has matched yet.
type waitingList struct {
	byDigest         map[uint64][]*entry
	count, bodyBytes int
}

func (l *waitingList) add(e *entry) {
	if l.bodyBytes+e.bodySize() > maxBodyBytes/2 {
		e.body = nil
		if e.prediction != nil {
			e.prediction.body = nil
		}
	}
	for _, digest := range e.digests() {
		l.byDigest[digest] = append(l.byDigest[digest], e)
	}
	l.count++
	l.bodyBytes += e.bodySize()
}

// take removes and returns the oldest record that matches other, or nil.
func (l *waitingList) take(other *entry) *entry {
	for _, digest := range other.digests() {
		if equal := l.byDigest[digest]; len(equal) > 0 {
			oldest := equal[0]
			l.remove(oldest)
			return oldest
		}
	}
	return nil
}

func (l *waitingList) remove(e *entry) {
	for _, digest := range e.digests() {
		switch equal := l.byDigest[digest]; {
		case len(equal) == 1:
			delete(l.byDigest, digest)
		case equal[0] == e:
			equal[0], l.byDigest[digest] = nil, equal[1:]
		default:
			l.byDigest[digest] = slices.DeleteFunc(equal, func(other *entry) bool { return other == e })
		}
	}
	l.count--
	l.bodyBytes -= e.bodySize()
}

// all returns the records in no particular order.
func (l *waitingList) all() []*entry {
	all := make([]*entry, 0, l.count)
	for digest, equal := range l.byDigest {
		for _, e := range equal {
			if e.summary.digest == digest {
				all = append(all, e)
			}
		}
	}
	return all
}

// recent is a map that keeps at least its last maxWaiting keys, and at most twice as many.
type recent[V any] struct{ newer, older map[uint64]V }

func (r *recent[V]) get(key uint64) (V, bool) {
	v, found := r.newer[key]
	if !found {
		v, found = r.older[key]
	}
	return v, found
}

func (r *recent[V]) put(key uint64, v V) {
	if r.newer == nil || len(r.newer) >= maxWaiting {
		r.newer, r.older = map[uint64]V{}, r.newer
	}
	r.newer[key] = v
}

// pastMatch is what is remembered of a matched digest.
type pastMatch struct {
	// run is that of the first such record of Java's.
	run uint64
	// early counts the matches with optional records. Each may have been an equal change from before the start.
	early int
}

// keyOrder holds the offsets of a key's latest match.
type keyOrder struct{ ours, java int64 }

// matcher pairs equal records, whichever side has them first. It does no I/O.
type matcher struct {
	ours, java waitingList
	tally      *tally
	// oursAdded counts our records, and oursMatched is the highest number among those that Java has surely written too.
	oursAdded, oursMatched int64
	// javaMatched has the offset of each partition's last match.
	javaMatched map[connect.TopicPartition]int64
	past        recent[pastMatch]
	order       recent[keyOrder]
}

func newMatcher() *matcher {
	return &matcher{
		ours: waitingList{byDigest: map[uint64][]*entry{}}, java: waitingList{byDigest: map[uint64][]*entry{}},
		tally: newTally(), javaMatched: map[connect.TopicPartition]int64{},
	}
}

func (m *matcher) addOurs(e *entry) {
	m.oursAdded++
	e.offset = m.oursAdded
	m.tally.noteTable(e.partition.Topic, e.table)
	java := m.java.take(e)
	if java == nil {
		m.ours.add(e)
		return
	}
	m.match(e, java)
}

func (m *matcher) addJava(e *entry) {
	ours := m.ours.take(e)
	if ours == nil {
		m.java.add(e)
		return
	}
	m.match(ours, e)
}

func (m *matcher) match(ours, java *entry) {
	past, isRepeated := m.past.get(java.summary.digest)
	if !isRepeated {
		past.run = java.summary.run
	}
	isInOrder := true
	if java.optional {
		past.early++
	} else {
		m.oursMatched = max(m.oursMatched, ours.offset)
		m.javaMatched[java.partition] = max(m.javaMatched[java.partition], java.offset)
		// Among equal records, it is not certain which belong together.
		isInOrder = isRepeated || !java.keyed || m.keepsOrder(ours, java)
	}
	m.past.put(java.summary.digest, past)
	switch {
	case !isInOrder:
		m.tally.addUnexplained(finding{kind: reordered, ours: ours, java: java})
	case ours.partition.Partition != connect.NoPartition && ours.partition != java.partition:
		m.tally.addUnexplained(finding{kind: misplaced, ours: ours, java: java})
	case ours.summary.digest == java.summary.digest:
		m.tally.table(ours.table).same++
	default:
		m.tally.addDeliberate(ours, java)
	}
}

func (m *matcher) keepsOrder(ours, java *entry) bool {
	key := java.summary.key + uint64(java.partition.Partition)
	last, known := m.order.get(key)
	m.order.put(key, keyOrder{ours.offset, java.offset})
	return !known || (ours.offset > last.ours) == (java.offset > last.java)
}
