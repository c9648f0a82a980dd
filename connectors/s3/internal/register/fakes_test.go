package register

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/internal/objectstore"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/store"
	"github.com/millrace-cdc/millrace/internal/catalog"
)

var errDown = connect.Retriable(errors.New("no metastore answers"))

// memoryCatalog is a [catalog.Catalog]. Tests take its lock if a registrar runs meanwhile.
type memoryCatalog struct {
	mu          sync.Mutex
	hasDatabase bool
	tables      map[string]*catalog.Table
	// partitions holds each table's locations, by their joined values.
	partitions map[string]map[string]string
	// changes lists each change, such as "create orders_files".
	changes []string
	calls   int
	// fail, unless it is nil, may fail a call such as "add orders_files".
	fail func(call string) error
}

func (c *memoryCatalog) do(call string, work func() error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.calls++
	if c.fail != nil {
		if err := c.fail(call); err != nil {
			return err
		}
	}
	return work()
}

func (c *memoryCatalog) change(call string, possible func() bool, work func()) error {
	return c.do(call, func() error {
		if !c.hasDatabase || !possible() {
			return errors.New("cannot " + call)
		}
		c.changes = append(c.changes, call)
		work()
		return nil
	})
}

func (c *memoryCatalog) CreateDatabase(context.Context) error {
	return c.do("database", func() error {
		c.hasDatabase = true
		return nil
	})
}

func (c *memoryCatalog) Table(_ context.Context, name string) (t *catalog.Table, err error) {
	err = c.do("read "+name, func() error {
		t = c.tables[name]
		return nil
	})
	return t, err
}

func (c *memoryCatalog) CreateTable(_ context.Context, t *catalog.Table) error {
	return c.change("create "+t.Name, func() bool { return c.tables[t.Name] == nil }, func() {
		c.tables[t.Name], c.partitions[t.Name] = t, map[string]string{}
	})
}

func (c *memoryCatalog) AlterTable(_ context.Context, t *catalog.Table) error {
	return c.change("alter "+t.Name, func() bool { return c.tables[t.Name] != nil }, func() { c.tables[t.Name] = t })
}

func (c *memoryCatalog) DropTable(_ context.Context, name string) error {
	return c.change("drop "+name, func() bool { return c.tables[name] != nil }, func() { delete(c.tables, name) })
}

func (c *memoryCatalog) Partitions(_ context.Context, name string) (values [][]string, err error) {
	err = c.do("list "+name, func() error {
		for joined := range c.partitions[name] {
			values = append(values, strings.Split(joined, "/"))
		}
		return nil
	})
	return values, err
}

func (c *memoryCatalog) AddPartitions(_ context.Context, t *catalog.Table, partitions []catalog.Partition) error {
	if len(partitions) == 0 {
		return nil
	}
	return c.change("add "+t.Name, func() bool { return c.tables[t.Name] != nil }, func() {
		for _, p := range partitions {
			c.partitions[t.Name][strings.Join(p.Values, "/")] = p.Location
		}
	})
}

func (*memoryCatalog) Close() {}

// memoryBucket has the methods of [store.Store] that this package calls.
type memoryBucket struct {
	store.Store
	objects  map[string]object
	requests int
	// listings counts those of tables' directories.
	listings int
}

type object struct {
	metadata string
	content  []byte
}

func (b *memoryBucket) Put(_ context.Context, key, metadata string, body objectstore.Body) error {
	content, err := io.ReadAll(body.Reader())
	b.requests++
	b.objects[key] = object{metadata, content}
	return err
}

func (b *memoryBucket) List(_ context.Context, prefix string, visit func(string)) error {
	b.requests++
	if !strings.Contains(prefix, "_millrace") {
		b.listings++
	}
	for _, key := range slices.Sorted(maps.Keys(b.objects)) {
		if strings.HasPrefix(key, prefix) {
			visit(key)
		}
	}
	return nil
}

func (b *memoryBucket) Get(_ context.Context, key string) (io.ReadCloser, error) {
	b.requests++
	return io.NopCloser(bytes.NewReader(b.objects[key].content)), nil
}

func (b *memoryBucket) Metadata(_ context.Context, key string) (string, error) {
	b.requests++
	return b.objects[key].metadata, nil
}

// trace is a [connect.Supervisor] that shows each wait at once.
type trace struct{ waits sync.Map }

func (*trace) Fail(err error) { panic(err) }

func (t *trace) Waiting(what string) func() {
	t.waits.Store(&what, what)
	return func() { t.waits.Delete(&what) }
}

func (t *trace) String() string {
	var text strings.Builder
	for _, what := range t.waits.Range {
		text.WriteString(what.(string) + "\n")
	}
	return text.String()
}
