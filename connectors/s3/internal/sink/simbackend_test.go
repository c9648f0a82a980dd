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

// defect is a fault planted in the backend, to show that the checks can fail.
type defect string

const (
	noDefect            defect = ""
	forgetsSegments     defect = "segments are not recorded"
	recordsSegmentsLate defect = "a segment is published before it is recorded"
	acceptsZombies      defect = "commits are not fenced"
	commitsTooFar       defect = "a segment is committed at its end"
	forgetsTheClock     defect = "a replay reads another clock"
	forgetsStale        defect = "a successor does not go on replacing"
	deletesNeighbours   defect = "a delete hits a new object"
	acksWithoutWrite    defect = "the store loses an object"
)

// backend is Kafka's group and the bucket. A request does nothing until the
// simulation applies it, which may be long after its sender has given up.
type backend struct {
	defect defect

	mu            sync.Mutex
	inFlight      []*request
	generation    int
	commits       map[connect.TopicPartition]connect.Commit
	objects       map[string]string
	metadataByKey map[string]string
	keyOfLine     map[string]string // the key of the object that holds each line
	uploads       []*simParts
	old           map[string]oldObject // from before an offset reset
	violation     error
}

type oldObject struct {
	metadata string
	lines    []string
}

type request struct {
	name  string
	apply func() error
	lost  error // what the sender sees if no reply comes
	reply chan error
}

func (r *request) answer(err error) {
	select {
	case r.reply <- err:
	default:
	}
}

func (w *backend) violate(format string, args ...any) {
	if w.violation == nil {
		w.violation = fmt.Errorf(format, args...)
	}
}

func (w *backend) publish(key, metadata, content string) error {
	if w.defect == acksWithoutWrite && strings.HasSuffix(key, "7.json") {
		return nil
	}
	if old, ok := w.objects[key]; ok && old != content {
		w.violate("%s was rewritten with other content", key)
	}
	w.objects[key], w.metadataByKey[key] = content, metadata
	delete(w.old, key)
	seen := map[string]bool{}
	for line := range strings.Lines(content) {
		if other := w.keyOfLine[line]; other != "" && other != key || seen[line] {
			w.violate("%s is in both %s and %s", strings.TrimSpace(line), other, key)
		}
		w.keyOfLine[line], seen[line] = key, true
	}
	return nil
}

func (w *backend) commit(generation int, tp connect.TopicPartition, commit connect.Commit) error {
	if generation != w.generation && w.defect != acceptsZombies {
		return connect.ErrPartitionsLost
	}
	switch w.defect {
	case forgetsSegments:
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

// connection is one process's connection to the backend: its Committer and its Store.
type connection struct {
	*backend
	id         int
	generation int
	killed     bool
}

var errNoReply = errors.New("no reply")

func (l *connection) send(name string, lost error, apply func() error) *request {
	r := &request{name: fmt.Sprintf("%03d %s", l.id, name), apply: apply, lost: lost, reply: make(chan error, 1)}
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

func (l *connection) Commit(ctx context.Context, commits map[connect.TopicPartition]connect.Commit) error {
	l.mu.Lock()
	generation := l.generation
	l.mu.Unlock()
	for tp, commit := range commits {
		r := l.send("commit "+tp.String(), connect.ErrPartitionsLost, func() error { return l.commit(generation, tp, commit) })
		if l.defect == recordsSegmentsLate {
			continue
		}
		if err := r.wait(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (l *connection) call(ctx context.Context, name string, apply func() error) error {
	return l.send(name, connect.Retriable(errNoReply), apply).wait(ctx)
}

func (*connection) Name() string { return "warehouse" }

func (*connection) Close() {}

func (l *connection) Put(ctx context.Context, key, metadata string, body objectstore.Body) error {
	content := contentOf(body)
	return l.call(ctx, "put "+key, func() error { return l.publish(key, metadata, content) })
}

func (l *connection) Begin(ctx context.Context, key, metadata string) (objectstore.Upload, error) {
	upload := &simUpload{connection: l, simParts: &simParts{key: key, metadata: metadata}}
	if err := l.call(ctx, "begin "+key, func() error { l.uploads = append(l.uploads, upload.simParts); return nil }); err != nil {
		return nil, err
	}
	return upload, nil
}

func (*connection) Tag(context.Context, string, store.Contents) error { return nil }

func (l *connection) List(ctx context.Context, _ string, visit func(string)) error {
	var keys []string
	if err := l.call(ctx, "list", func() error {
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

func (l *connection) Metadata(ctx context.Context, key string) (string, error) {
	var metadata string
	if err := l.call(ctx, "metadata "+key, func() error { metadata = l.old[key].metadata; return nil }); err != nil {
		return "", err
	}
	return metadata, nil
}

func (l *connection) Stat(ctx context.Context, key string) (store.Info, error) {
	var info store.Info
	if err := l.call(ctx, "stat "+key, func() error {
		if content, exists := l.objects[key]; exists {
			info = store.Info{Exists: true, Size: int64(len(content)), Metadata: l.metadataByKey[key]}
		} else if old, exists := l.old[key]; exists {
			info = store.Info{Exists: true, Metadata: old.metadata}
		}
		return nil
	}); err != nil {
		return store.Info{}, err
	}
	return info, nil
}

func (l *connection) Get(ctx context.Context, key string) (io.ReadCloser, error) {
	var content string
	if err := l.call(ctx, "get "+key, func() error { content = l.objects[key]; return nil }); err != nil {
		return nil, err
	}
	return io.NopCloser(strings.NewReader(content)), nil
}

func (l *connection) Delete(ctx context.Context, key string) error {
	return l.call(ctx, "delete "+key, func() error {
		if l.defect == deletesNeighbours && len(l.objects) > 0 {
			key = slices.Min(slices.Collect(maps.Keys(l.objects)))
		}
		for line := range strings.Lines(l.objects[key]) {
			delete(l.keyOfLine, line)
		}
		delete(l.objects, key)
		delete(l.old, key)
		return nil
	})
}

func (l *connection) Unfinished(ctx context.Context, visit func(string, objectstore.Upload)) error {
	var found []*simParts
	if err := l.call(ctx, "uploads", func() error { found = slices.Clone(l.uploads); return nil }); err != nil {
		return err
	}
	for _, parts := range found {
		visit(parts.key, &simUpload{l, parts})
	}
	return nil
}

type simUpload struct {
	*connection
	*simParts
}

type simParts struct{ key, metadata, content string }

// end reports whether the upload was still open.
func (u *simUpload) end() bool {
	open := slices.Contains(u.uploads, u.simParts)
	u.uploads = slices.DeleteFunc(u.uploads, func(p *simParts) bool { return p == u.simParts })
	return open
}

func (u *simUpload) Append(ctx context.Context, body objectstore.Body) error {
	part := contentOf(body)
	return u.call(ctx, "part "+u.key, func() error { u.content += part; return nil })
}

func (u *simUpload) Complete(ctx context.Context) error {
	return u.call(ctx, "complete "+u.key, func() error {
		if !u.end() {
			return connect.Retriable(errors.New("no such upload"))
		}
		return u.publish(u.key, u.metadata, u.content)
	})
}

func (u *simUpload) Abort(ctx context.Context) error {
	return u.call(ctx, "abort "+u.key, func() error { u.end(); return nil })
}

func contentOf(body objectstore.Body) string {
	content, _ := io.ReadAll(body.Reader())
	return string(content)
}
