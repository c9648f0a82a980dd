package sink

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/millrace-cdc/millrace/connectors/internal/objectstore"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/store"
)

// memoryStore answers at once, unless before says otherwise.
type memoryStore struct {
	mu            sync.Mutex
	objects       map[string]string
	metadataByKey map[string]string
	uploads       map[*memoryUpload]bool
	// before sees only the requests that change something.
	before    func(ctx context.Context, action string) error
	listings  int
	writeOnly bool
}

func newMemoryStore() *memoryStore {
	return &memoryStore{objects: map[string]string{}, metadataByKey: map[string]string{}, uploads: map[*memoryUpload]bool{}}
}

func (m *memoryStore) act(ctx context.Context, action string, effect func()) error {
	if m.before != nil {
		if err := m.before(ctx, action); err != nil {
			return err
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	effect()
	return nil
}

func (*memoryStore) Name() string { return "warehouse" }

func (*memoryStore) Close() {}

func (m *memoryStore) Put(ctx context.Context, key, metadata string, body objectstore.Body) error {
	return m.act(ctx, "put", func() { m.objects[key], m.metadataByKey[key] = contentOf(body), metadata })
}

func (m *memoryStore) Begin(ctx context.Context, key, metadata string) (objectstore.Upload, error) {
	upload := &memoryUpload{memoryStore: m, key: key, metadata: metadata}
	return upload, m.act(ctx, "begin", func() { m.uploads[upload] = true })
}

func (*memoryStore) Tag(context.Context, string, store.Contents) error { return nil }

func (m *memoryStore) List(_ context.Context, prefix string, visit func(string)) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.listings++
	for key := range m.objects {
		if strings.HasPrefix(key, prefix) {
			visit(key)
		}
	}
	return nil
}

func (m *memoryStore) Metadata(_ context.Context, key string) (string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.metadataByKey[key], nil
}

func (m *memoryStore) Stat(_ context.Context, key string) (store.Info, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.writeOnly {
		return store.Info{}, errors.New("access denied")
	}
	content, exists := m.objects[key]
	return store.Info{Exists: exists, Size: int64(len(content)), Metadata: m.metadataByKey[key]}, nil
}

func (m *memoryStore) Get(_ context.Context, key string) (io.ReadCloser, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return io.NopCloser(strings.NewReader(m.objects[key])), nil
}

func (m *memoryStore) Delete(ctx context.Context, key string) error {
	return m.act(ctx, "delete", func() { delete(m.objects, key) })
}

func (m *memoryStore) Unfinished(_ context.Context, visit func(string, objectstore.Upload)) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, upload := range slices.Collect(maps.Keys(m.uploads)) {
		visit(upload.key, upload)
	}
	return nil
}

type memoryUpload struct {
	*memoryStore
	key, metadata, content string
}

func (u *memoryUpload) Append(ctx context.Context, body objectstore.Body) error {
	return u.act(ctx, "part", func() { u.content += contentOf(body) })
}

func (u *memoryUpload) Complete(ctx context.Context) error {
	return u.act(ctx, "complete", func() { u.objects[u.key], u.metadataByKey[u.key] = u.content, u.metadata; delete(u.uploads, u) })
}

func (u *memoryUpload) Abort(ctx context.Context) error {
	return u.act(ctx, "abort", func() { delete(u.uploads, u) })
}
