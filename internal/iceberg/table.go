package iceberg

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"
)

// Options adjust a Table. The zero value is good.
type Options struct {
	Now func() time.Time // The default is time.Now.
	// WithoutStatistics leaves the column statistics of data files out of Files, where they would take most of the memory.
	WithoutStatistics bool
}

// Table is a handle of one table. It is safe for concurrent use.
type Table struct {
	catalog Catalog
	name    Name
	now     func() time.Time
	files   fileCache
	upkeep  upkeep

	// requests is held across each load and commit, so that the metadata never goes back.
	requests sync.Mutex

	mu       sync.Mutex
	metadata *Metadata
	store    FileIO
}

// Open loads a table. It may fail with ErrNoSuchTable.
func Open(ctx context.Context, catalog Catalog, name Name, options Options) (*Table, error) {
	metadata, store, err := catalog.LoadTable(ctx, name)
	if err != nil {
		return nil, err
	}
	return newTable(catalog, name, metadata, store, options), nil
}

// Create creates a table, and its namespace if that is missing. If the table exists, it opens that one, whatever its definition.
func Create(ctx context.Context, catalog Catalog, name Name, definition Definition, options Options) (*Table, error) {
	properties := map[string]string{createdProperty: "true"}
	maps.Copy(properties, definition.Properties)
	definition.Properties = properties
	metadata, store, err := catalog.CreateTable(ctx, name, definition)
	if errors.Is(err, ErrNoSuchNamespace) {
		err = catalog.CreateNamespace(ctx, name.Namespace)
		if err != nil {
			return nil, err
		}
		metadata, store, err = catalog.CreateTable(ctx, name, definition)
	}
	if errors.Is(err, ErrTableExists) {
		return Open(ctx, catalog, name, options)
	}
	if err != nil {
		return nil, err
	}
	return newTable(catalog, name, metadata, store, options), nil
}

func newTable(catalog Catalog, name Name, metadata *Metadata, store FileIO, options Options) *Table {
	t := &Table{catalog: catalog, name: name, now: options.Now, metadata: metadata, store: store}
	t.files.withoutStatistics = options.WithoutStatistics
	if t.now == nil {
		t.now = time.Now
	}
	return t
}

// Name returns the table's name.
func (t *Table) Name() Name { return t.name }

// Metadata returns the metadata as of the latest Refresh or commit.
func (t *Table) Metadata() *Metadata {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.metadata
}

// IO returns the store that holds the table's files.
func (t *Table) IO() FileIO {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.store
}

// Refresh loads the metadata again. It fails with ErrNoSuchTable if the table was dropped, even if another has its name.
func (t *Table) Refresh(ctx context.Context) error {
	t.requests.Lock()
	defer t.requests.Unlock()
	return t.refresh(ctx)
}

func (t *Table) refresh(ctx context.Context) error {
	metadata, store, err := t.catalog.LoadTable(ctx, t.name)
	if err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if metadata.UUID != t.metadata.UUID {
		return fmt.Errorf("%w: %s was dropped, and another table has its name", ErrNoSuchTable, t.name)
	}
	t.metadata, t.store = metadata, store
	return nil
}

// send asks the catalog once for a commit to this very table. The caller holds t.requests.
func (t *Table) send(ctx context.Context, requirements []Requirement, updates []Update) error {
	requirements = append([]Requirement{{Type: AssertUUID, UUID: t.Metadata().UUID}}, requirements...)
	metadata, err := t.catalog.CommitTable(ctx, t.name, requirements, updates)
	if err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.metadata = metadata
	return nil
}

// Files returns the live files as of Metadata. It reads only the manifests that the last call did not.
func (t *Table) Files(ctx context.Context) (*Files, error) {
	m := t.Metadata()
	return t.files.load(ctx, t.IO(), m, m.Head())
}

// FilesAt returns the live files of one of the snapshots in Metadata.
func (t *Table) FilesAt(ctx context.Context, snapshot *Snapshot) (*Files, error) {
	return t.files.load(ctx, t.IO(), t.Metadata(), snapshot)
}

// NewDataLocation names a new data or delete file, in a partition's directory such as "day=2026-01-31", or in "".
// The extension is such as "parquet". The file must be committed within a day, or Upkeep will take it for an orphan.
func (t *Table) NewDataLocation(partition, extension string) string {
	m := t.Metadata()
	directory := m.dataDirectory()
	if partition != "" {
		directory += "/" + partition
	}
	return directory + "/" + newFileName(m, t.now()) + "." + extension
}

// NewMetadataLocation names a new file beside the table's manifests. It too must be committed within a day.
// Upkeep keeps it for as long as its whole location is in the value of a "millrace." property, of the table or of a snapshot's summary.
func (t *Table) NewMetadataLocation(extension string) string {
	m := t.Metadata()
	return m.metadataDirectory() + "/" + newFileName(m, t.now()) + "." + extension
}
