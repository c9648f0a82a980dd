package icebergtest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/millrace-cdc/millrace/internal/iceberg"
)

// CreateNamespace implements iceberg.Catalog.
func (w *Warehouse) CreateNamespace(ctx context.Context, namespace string) error {
	return w.do(ctx, "create-namespace", namespace, func() error {
		w.state.namespaces[namespace] = true
		return nil
	})
}

// CreateTable implements iceberg.Catalog. The catalog writes no metadata files.
func (w *Warehouse) CreateTable(ctx context.Context, name iceberg.Name, definition iceberg.Definition) (*iceberg.Metadata, iceberg.FileIO, error) {
	definition.Location = cmp.Or(definition.Location, "s3://warehouse/"+name.Namespace+"/"+name.Table)
	made, err := iceberg.NewMetadata(definition, w.now())
	if err != nil {
		return nil, nil, err
	}
	m, err := throughJSON(made)
	if err != nil {
		return nil, nil, err
	}
	err = w.do(ctx, "create", name.String(), func() error {
		switch {
		case !w.state.namespaces[name.Namespace]:
			return fmt.Errorf("%w: %s", iceberg.ErrNoSuchNamespace, name.Namespace)
		case w.state.tables[name] != nil:
			return fmt.Errorf("%w: %s", iceberg.ErrTableExists, name)
		}
		w.state.tables[name] = m
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	return m, w, nil
}

// LoadTable implements iceberg.Catalog.
func (w *Warehouse) LoadTable(ctx context.Context, name iceberg.Name) (*iceberg.Metadata, iceberg.FileIO, error) {
	var m *iceberg.Metadata
	err := w.do(ctx, "load", name.String(), func() error {
		m = w.state.tables[name]
		if m == nil {
			return fmt.Errorf("%w: %s", iceberg.ErrNoSuchTable, name)
		}
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	return m, w, nil
}

// CommitTable implements iceberg.Catalog.
func (w *Warehouse) CommitTable(ctx context.Context, name iceberg.Name, requirements []iceberg.Requirement, updates []iceberg.Update) (*iceberg.Metadata, error) {
	requirements, requirementsErr := throughJSON(requirements)
	updates, updatesErr := throughJSON(updates)
	err := cmp.Or(requirementsErr, updatesErr)
	if err != nil {
		return nil, err
	}
	var next *iceberg.Metadata
	err = w.do(ctx, "commit", name.String(), func() (err error) {
		base := w.state.tables[name]
		if base == nil {
			return fmt.Errorf("%w: %s", iceberg.ErrNoSuchTable, name)
		}
		next, err = iceberg.Apply(base, requirements, updates, w.now())
		if err == nil {
			w.state.tables[name] = next
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return next, nil
}

// Drop takes a table out of the catalog, and leaves its files.
func (w *Warehouse) Drop(name iceberg.Name) {
	w.state.mu.Lock()
	defer w.state.mu.Unlock()
	delete(w.state.tables, name)
}

// Tables returns the names of all tables, in no order.
func (w *Warehouse) Tables() []iceberg.Name {
	w.state.mu.Lock()
	defer w.state.mu.Unlock()
	return slices.Collect(maps.Keys(w.state.tables))
}

// throughJSON returns a value as a real catalog would receive it.
func throughJSON[T any](value T) (received T, _ error) {
	text, err := json.Marshal(value)
	if err != nil {
		return received, err
	}
	err = json.Unmarshal(text, &received)
	return received, err
}
