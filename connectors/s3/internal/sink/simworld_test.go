package sink

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/internal/objectstore"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/store"
)

// defect is a fault planted in the world, to show that the checks can fail.
type defect string

const (
	sound             defect = ""
	forgetsCuts       defect = "cuts are not recorded"
	recordsCutsLate   defect = "a cut is published before it is recorded"
	acceptsZombies    defect = "commits are not fenced"
	commitsTooFar     defect = "a cut is committed at its end"
	forgetsTheClock   defect = "a replay reads another clock"
	forgetsStale      defect = "a successor does not go on replacing"
	deletesNeighbours defect = "a delete hits a new object"
	acksWithoutWrite  defect = "the store loses an object"
)

// world is Kafka's group and the bucket. A request does nothing until the
// simulation lets it land, which may be long after its sender has given up.
type world struct {
	defect defect

	mu         sync.Mutex
	inFlight   []*request
	generation int
	commits    map[connect.TopicPartition]connect.Commit
	objects    map[string]string
	notes      map[string]string
	holder     map[string]string // the key of the object that holds each line
	uploads    []*simParts
	old        map[string]oldObject // from before an offset reset
	violation  error
}

type oldObject struct {
	note  string
	lines []string
}

type request struct {
	name  string
	land  func() error
	lost  error // what the sender sees if no reply comes
	reply chan error
}

func (r *request) answer(err error) {
	select {
	case r.reply <- err:
	default:
	}
}

func (w *world) violate(format string, args ...any) {
	if w.violation == nil {
		w.violation = fmt.Errorf(format, args...)
	}
}

func (w *world) publish(key, note, content string) error {
	if w.defect == acksWithoutWrite && strings.HasSuffix(key, "7.json") {
		return nil
	}
	if old, ok := w.objects[key]; ok && old != content {
		w.violate("%s was rewritten with other content", key)
	}
	w.objects[key], w.notes[key] = content, note
	delete(w.old, key)
	seen := map[string]bool{}
	for line := range strings.Lines(content) {
		if other := w.holder[line]; other != "" && other != key || seen[line] {
			w.violate("%s is in both %s and %s", strings.TrimSpace(line), other, key)
		}
		w.holder[line], seen[line] = key, true
	}
	return nil
}

func (w *world) commit(generation int, tp connect.TopicPartition, commit connect.Commit) error {
	if generation != w.generation && w.defect != acceptsZombies {
		return connect.ErrPartitionsLost
	}
	switch w.defect {
	case forgetsCuts:
		commit.Metadata = ""
	case forgetsStale:
		commit.Metadata = strings.Replace(commit.Metadata, `"stale"`, `"other"`, 1)
	case forgetsTheClock:
		commit.Metadata = strings.Replace(commit.Metadata, `"clock":`, `"clock":1`, 1)
	case commitsTooFar:
		if _, end, ok := strings.Cut(commit.Metadata, `"end":`); ok {
			_, _ = fmt.Sscanf(end, "%d", &commit.Offset)
		}
	}
	w.commits[tp] = commit
	return nil
}

// link is one process's connection to the world: its Committer and its Store.
type link struct {
	*world
	id         int
	generation int
	killed     bool
}

var errNoReply = errors.New("no reply")

func (l *link) send(name string, lost error, land func() error) *request {
	r := &request{name: fmt.Sprintf("%03d %s", l.id, name), land: land, lost: lost, reply: make(chan error, 1)}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.killed {
		r.answer(lost)
	} else {
		l.inFlight = append(l.inFlight, r)
		slices.SortStableFunc(l.inFlight, func(a, b *request) int { return strings.Compare(a.name, b.name) })
	}
	return r
}

func (r *request) wait(ctx context.Context) error {
	select {
	case err := <-r.reply:
		return err
	case <-ctx.Done():
		return r.lost
	}
}

func (l *link) Commit(ctx context.Context, commits map[connect.TopicPartition]connect.Commit) error {
	l.mu.Lock()
	generation := l.generation
	l.mu.Unlock()
	for tp, commit := range commits {
		r := l.send("commit "+tp.String(), connect.ErrPartitionsLost, func() error { return l.commit(generation, tp, commit) })
		if l.defect == recordsCutsLate {
			continue
		}
		if err := r.wait(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (l *link) ask(ctx context.Context, name string, land func() error) error {
	return l.send(name, connect.Retriable(errNoReply), land).wait(ctx)
}

func (*link) Name() string { return "warehouse" }

func (*link) Close() {}

func (l *link) Put(ctx context.Context, key, note string, body objectstore.Body) error {
	content := contentOf(body)
	return l.ask(ctx, "put "+key, func() error { return l.publish(key, note, content) })
}

func (l *link) Begin(ctx context.Context, key, note string) (objectstore.Upload, error) {
	upload := &simUpload{link: l, simParts: &simParts{key: key, note: note}}
	if err := l.ask(ctx, "begin "+key, func() error { l.uploads = append(l.uploads, upload.simParts); return nil }); err != nil {
		return nil, err
	}
	return upload, nil
}

func (*link) Tag(context.Context, string, store.Contents) error { return nil }

func (l *link) List(ctx context.Context, _ string, visit func(string)) error {
	var keys []string
	if err := l.ask(ctx, "list", func() error {
		keys = slices.AppendSeq(slices.Collect(maps.Keys(l.objects)), maps.Keys(l.old))
		return nil
	}); err != nil {
		return err
	}
	for _, key := range keys {
		visit(key)
	}
	return nil
}

func (l *link) Metadata(ctx context.Context, key string) (string, error) {
	var note string
	if err := l.ask(ctx, "note "+key, func() error { note = l.old[key].note; return nil }); err != nil {
		return "", err
	}
	return note, nil
}

func (l *link) Stat(ctx context.Context, key string) (store.Info, error) {
	var info store.Info
	if err := l.ask(ctx, "stat "+key, func() error {
		if content, exists := l.objects[key]; exists {
			info = store.Info{Exists: true, Size: int64(len(content)), Metadata: l.notes[key]}
		} else if old, exists := l.old[key]; exists {
			info = store.Info{Exists: true, Metadata: old.note}
		}
		return nil
	}); err != nil {
		return store.Info{}, err
	}
	return info, nil
}

func (l *link) Get(ctx context.Context, key string) (io.ReadCloser, error) {
	var content string
	if err := l.ask(ctx, "get "+key, func() error { content = l.objects[key]; return nil }); err != nil {
		return nil, err
	}
	return io.NopCloser(strings.NewReader(content)), nil
}

func (l *link) Delete(ctx context.Context, key string) error {
	return l.ask(ctx, "delete "+key, func() error {
		if l.defect == deletesNeighbours && len(l.objects) > 0 {
			key = slices.Min(slices.Collect(maps.Keys(l.objects)))
		}
		for line := range strings.Lines(l.objects[key]) {
			delete(l.holder, line)
		}
		delete(l.objects, key)
		delete(l.old, key)
		return nil
	})
}

func (l *link) Unfinished(ctx context.Context, visit func(string, objectstore.Upload)) error {
	var found []*simParts
	if err := l.ask(ctx, "uploads", func() error { found = slices.Clone(l.uploads); return nil }); err != nil {
		return err
	}
	for _, parts := range found {
		visit(parts.key, &simUpload{l, parts})
	}
	return nil
}

type simUpload struct {
	*link
	*simParts
}

type simParts struct{ key, note, content string }

// end reports whether the upload was still open.
func (u *simUpload) end() bool {
	open := slices.Contains(u.uploads, u.simParts)
	u.uploads = slices.DeleteFunc(u.uploads, func(p *simParts) bool { return p == u.simParts })
	return open
}

func (u *simUpload) Append(ctx context.Context, body objectstore.Body) error {
	part := contentOf(body)
	return u.ask(ctx, "part "+u.key, func() error { u.content += part; return nil })
}

func (u *simUpload) Complete(ctx context.Context) error {
	return u.ask(ctx, "complete "+u.key, func() error {
		if !u.end() {
			return connect.Retriable(errors.New("no such upload"))
		}
		return u.publish(u.key, u.note, u.content)
	})
}

func (u *simUpload) Abort(ctx context.Context) error {
	return u.ask(ctx, "abort "+u.key, func() error { u.end(); return nil })
}

func contentOf(body objectstore.Body) string {
	content, _ := io.ReadAll(body.Reader())
	return string(content)
}
