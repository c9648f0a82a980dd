package catalog

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/millrace-cdc/millrace/internal/iceberg"
)

// Registry knows only which metadata file is the current one of each Iceberg table. It is safe for concurrent use.
type Registry interface {
	// CreateNamespace also succeeds if the namespace exists. The location may be empty.
	CreateNamespace(ctx context.Context, namespace, location string) error
	// NamespaceLocation may return "", or fail with [iceberg.ErrNoSuchNamespace].
	NamespaceLocation(ctx context.Context, namespace string) (string, error)
	// MetadataFile may fail with [iceberg.ErrNoSuchTable].
	MetadataFile(ctx context.Context, name iceberg.Name) (string, error)
	// Add may fail with [iceberg.ErrTableExists].
	Add(ctx context.Context, name iceberg.Name, m *iceberg.Metadata) error
	// Replace makes next the table's metadata if its file is still baseFile, and otherwise fails with [iceberg.ErrConflict].
	// Any error but [iceberg.ErrUnknownOutcome] means that the table has not changed.
	Replace(ctx context.Context, name iceberg.Name, baseFile string, next *iceberg.Metadata) error
}

// RegistryCatalog is an [iceberg.Catalog] that writes the metadata files itself, and keeps their locations in a [Registry].
type RegistryCatalog struct {
	registry  Registry
	store     iceberg.FileIO
	warehouse string
	// latest has the metadata of each table that was last seen, which saves reading its file again.
	latest sync.Map
}

// NewRegistryCatalog puts new namespaces below warehouse, which may be empty.
func NewRegistryCatalog(registry Registry, store iceberg.FileIO, warehouse string) *RegistryCatalog {
	return &RegistryCatalog{registry: registry, store: store, warehouse: strings.TrimRight(warehouse, "/")}
}

var (
	inBucket = regexp.MustCompile(`^(s3[an]?|oss)://`)
	// unsafeInKey is replaced in a directory's name. Two tables may then share a directory, which does no harm.
	unsafeInKey = regexp.MustCompile(`[^\w-]`)
)

// defaultLocation is where Iceberg's own catalogs put a namespace, or "" without a warehouse.
func (c *RegistryCatalog) defaultLocation(namespace string) string {
	if c.warehouse == "" {
		return ""
	}
	return c.warehouse + "/" + unsafeInKey.ReplaceAllString(namespace, "_") + ".db"
}

// CreateNamespace implements [iceberg.Catalog].
func (c *RegistryCatalog) CreateNamespace(ctx context.Context, namespace string) error {
	return c.registry.CreateNamespace(ctx, namespace, c.defaultLocation(namespace))
}

// CreateTable implements [iceberg.Catalog].
func (c *RegistryCatalog) CreateTable(ctx context.Context, name iceberg.Name, definition iceberg.Definition) (*iceberg.Metadata, iceberg.FileIO, error) {
	directory, err := c.registry.NamespaceLocation(ctx, name.Namespace)
	if err != nil {
		return nil, nil, err
	}
	if !inBucket.MatchString(directory) {
		directory = c.defaultLocation(name.Namespace)
	}
	if definition.Location == "" {
		if directory == "" {
			return nil, nil, fmt.Errorf("the namespace %s has no location in a bucket; set %swarehouse to one such as s3://bucket/lake", name.Namespace, propertyPrefix)
		}
		definition.Location = strings.TrimRight(directory, "/") + "/" + unsafeInKey.ReplaceAllString(name.Table, "_")
	}
	m, err := iceberg.NewMetadata(definition, time.Now())
	if err != nil {
		return nil, nil, err
	}
	err = iceberg.WriteMetadata(ctx, c.store, m)
	if err != nil {
		return nil, nil, err
	}
	err = c.registry.Add(ctx, name, m)
	if errors.Is(err, iceberg.ErrTableExists) {
		// If the request was repeated, the table that exists is this one.
		current, lookErr := c.registry.MetadataFile(ctx, name)
		if lookErr == nil && current != m.File {
			_ = c.store.Delete(ctx, m.File) // It only takes space.
		}
	}
	if err != nil {
		return nil, nil, err
	}
	c.latest.Store(name, m)
	return m, c.store, nil
}

// LoadTable implements [iceberg.Catalog].
func (c *RegistryCatalog) LoadTable(ctx context.Context, name iceberg.Name) (*iceberg.Metadata, iceberg.FileIO, error) {
	file, err := c.registry.MetadataFile(ctx, name)
	if err != nil {
		return nil, nil, err
	}
	seen, _ := c.latest.Load(name)
	m, _ := seen.(*iceberg.Metadata)
	if m == nil || m.File != file {
		m, err = iceberg.ReadMetadata(ctx, c.store, file)
		if err != nil {
			return nil, nil, err
		}
		c.latest.Store(name, m)
	}
	return m, c.store, nil
}

// CommitTable implements [iceberg.Catalog].
func (c *RegistryCatalog) CommitTable(ctx context.Context, name iceberg.Name, requirements []iceberg.Requirement, updates []iceberg.Update) (*iceberg.Metadata, error) {
	base, _, err := c.LoadTable(ctx, name)
	if err != nil {
		return nil, err
	}
	next, err := iceberg.Apply(base, requirements, updates, time.Now())
	if err != nil {
		return nil, err
	}
	err = iceberg.WriteMetadata(ctx, c.store, next)
	if err != nil {
		return nil, err
	}
	err = c.registry.Replace(ctx, name, base.File, next)
	if err != nil {
		if !errors.Is(err, iceberg.ErrUnknownOutcome) {
			_ = c.store.Delete(ctx, next.File) // If this fails, the removal of orphans finds it.
		}
		return nil, err
	}
	c.latest.Store(name, next)
	iceberg.DeleteOldMetadata(ctx, c.store, base, next)
	return next, nil
}
