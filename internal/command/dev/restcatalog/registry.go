package restcatalog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/iceberg"
)

const fileVersion = 1

// content is what the registry's file holds.
type content struct {
	Version int `json:"version"`
	// Namespaces has the metadata file of each table in each namespace.
	Namespaces map[string]map[string]string `json:"namespaces"`
}

// fileRegistry is a catalog.Registry in one file, which each change replaces.
type fileRegistry struct {
	path string

	mu    sync.Mutex
	files map[string]map[string]string
}

func openRegistry(path string) (*fileRegistry, error) {
	stored := content{Version: fileVersion}
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &stored)
	}
	if err == nil && stored.Version != fileVersion {
		err = fmt.Errorf("it has version %d", stored.Version)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read the Iceberg catalog in %s; delete the file to start with no tables: %w", path, err)
	}
	return &fileRegistry{path: path, files: stored.Namespaces}, nil
}

// change gives edit a copy of the state, which it adopts once it is on disk.
func (r *fileRegistry) change(edit func(files map[string]map[string]string) error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	next := map[string]map[string]string{}
	for namespace, tables := range r.files {
		next[namespace] = map[string]string{}
		maps.Copy(next[namespace], tables)
	}
	if err := edit(next); err != nil {
		return err
	}
	if err := r.save(content{fileVersion, next}); err != nil {
		return connect.Retriable(err)
	}
	r.files = next
	return nil
}

func (r *fileRegistry) save(c content) error {
	file, err := os.Create(r.path + ".new")
	if err != nil {
		return err
	}
	err = errors.Join(json.NewEncoder(file).Encode(c), file.Sync(), file.Close())
	if err != nil {
		return err
	}
	return os.Rename(file.Name(), r.path)
}

func (r *fileRegistry) namespaces() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Sorted(maps.Keys(r.files))
}

func (r *fileRegistry) tables(namespace string) ([]string, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	tables, found := r.files[namespace]
	if !found {
		return nil, fmt.Errorf("%w: %s", iceberg.ErrNoSuchNamespace, namespace)
	}
	return slices.Sorted(maps.Keys(tables)), nil
}

// CreateNamespace creates the namespace's parents too, and keeps no location.
func (r *fileRegistry) CreateNamespace(_ context.Context, namespace, _ string) error {
	return r.change(func(files map[string]map[string]string) error {
		for namespace != "" && files[namespace] == nil {
			files[namespace] = map[string]string{}
			child, _ := iceberg.ParseName(namespace)
			namespace = child.Namespace
		}
		return nil
	})
}

func (r *fileRegistry) NamespaceLocation(_ context.Context, namespace string) (string, error) {
	_, err := r.tables(namespace)
	return "", err
}

func (r *fileRegistry) MetadataFile(_ context.Context, name iceberg.Name) (string, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return lookUp(r.files, name)
}

func lookUp(files map[string]map[string]string, name iceberg.Name) (string, error) {
	file, found := files[name.Namespace][name.Table]
	if !found {
		return "", fmt.Errorf("%w: %s", iceberg.ErrNoSuchTable, name)
	}
	return file, nil
}

// Add needs a namespace that exists. None is ever dropped.
func (r *fileRegistry) Add(_ context.Context, name iceberg.Name, m *iceberg.Metadata) error {
	return r.change(func(files map[string]map[string]string) error {
		if files[name.Namespace][name.Table] != "" {
			return fmt.Errorf("%w: %s", iceberg.ErrTableExists, name)
		}
		files[name.Namespace][name.Table] = m.File
		return nil
	})
}

func (r *fileRegistry) Replace(_ context.Context, name iceberg.Name, baseFile string, next *iceberg.Metadata) error {
	return r.change(func(files map[string]map[string]string) error {
		if files[name.Namespace][name.Table] != baseFile {
			return iceberg.ErrConflict
		}
		files[name.Namespace][name.Table] = next.File
		return nil
	})
}

func (r *fileRegistry) drop(name iceberg.Name) error {
	return r.change(func(files map[string]map[string]string) error {
		_, err := lookUp(files, name)
		delete(files[name.Namespace], name.Table)
		return err
	})
}
