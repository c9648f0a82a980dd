package compare

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/backoff"
)

// board is what the goroutine of our source shares with the one that reads Java's topics.
type board struct {
	mu      sync.Mutex
	matcher *matcher
	fields  *fieldReader
	// volatile has, for each topic that our source has made a record for, the fields that differ between any two runs.
	volatile map[string]paths
	// offset is how far our source has come.
	offset connect.SourceOffset
}

func newBoard(live release, start connect.SourceOffset) *board {
	return &board{matcher: newMatcher(), fields: newFieldReader(live.before(currentRelease)), volatile: map[string]paths{}, offset: start}
}

// variant is our message after one more of Java's deliberate differences.
type variant struct {
	id      string
	message *message
}

// addOurs takes an entry that has a body and no summary yet.
func (b *board) addOurs(e *entry, variants []variant, learned paths) {
	b.mu.Lock()
	defer b.mu.Unlock()
	topic := e.body.topic
	if b.volatile[topic] == nil {
		b.volatile[topic] = paths{}
	}
	volatile := b.volatile[topic]
	maps.Copy(volatile, learned)
	e.summary = b.fields.summarize(e.body, volatile)
	p := prediction{summary: e.summary, body: e.body}
	for _, v := range variants {
		next := b.fields.summarize(v.message, volatile)
		if next.digest == p.summary.digest { // A transform has dropped the column.
			continue
		}
		r := reason{id: v.id}
		if b.matcher.tally.wantsExample(v.id, e.table) && b.matcher.ours.bodyBytes < maxBodyBytes/4 {
			r.fields = b.fields.diff(v.message, p.body, volatile)
		}
		p = prediction{next, v.message, append(p.reasons, r)}
	}
	if p.summary.digest != e.summary.digest {
		e.prediction = &p
	}
	b.matcher.addOurs(e)
}

// addJava takes an entry that has a body and no summary yet. server is the connector's name for its server.
// A record that is unlikely to be needed waits only while there is much room.
func (b *board) addJava(e *entry, server string, isUnlikely bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	m := b.matcher
	e.summary = b.fields.summarize(e.body, b.volatile[e.body.topic])
	isForeign := e.summary.server != "" && e.summary.server != server
	switch {
	case e.optional && (isForeign || e.summary.fromSnapshot), isUnlikely && m.java.count > maxWaiting/4:
	case isForeign:
		m.tally.ofOtherServer++
	case e.summary.fromSnapshot:
		m.tally.fromSnapshot++
	default:
		if isUnlikely {
			e.body = nil
		}
		m.addJava(e)
	}
}

func (b *board) advance(offset connect.SourceOffset) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.offset = offset
}

// standing is the board at one moment.
type standing struct {
	offset                 connect.SourceOffset
	oursAdded, oursMatched int64
	oursFull, javaFull     bool
}

func (b *board) standing() standing {
	b.mu.Lock()
	defer b.mu.Unlock()
	m := b.matcher
	return standing{b.offset, m.oursAdded, m.oursMatched, m.ours.count >= maxWaiting, m.java.count >= maxWaiting}
}

// awaitRoom holds our source back while it is far ahead of Java.
func (b *board) awaitRoom(ctx context.Context) error {
	for b.standing().oursFull {
		if err := backoff.Sleep(ctx, 50*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

func (b *board) ourTopics() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Collect(maps.Keys(b.volatile))
}

// tidy frees what the horizon explains, and reports whether a record of ours that is due still waits.
func (b *board) tidy(h horizon) (isWaiting bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.matcher.dropRepeats(h)
	return slices.ContainsFunc(b.matcher.ours.all(), func(e *entry) bool { return !e.optional && e.offset <= h.due })
}

// settle ends the comparison.
func (b *board) settle(h horizon) *tally {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.matcher.settle(h, func(java, ours *message) []fieldDiff { return b.fields.diff(java, ours, b.volatile[ours.topic]) })
	return b.matcher.tally
}
