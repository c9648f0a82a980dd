// Package iceberg reads and commits to tables in Apache Iceberg's format, versions 2 and 3.
// It knows a table's metadata and manifests, but not what its data files hold.
//
// A Table is the way in. Metadata, Requirement, Update and Apply are also what a Catalog is built from.
// Schemas, partition specs and the descriptions of files are those of iceberg-go's root package.
package iceberg

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"

	iceberggo "github.com/apache/iceberg-go"
)

// Errors of this package, and of a Catalog or FileIO, wrap these where they apply.
var (
	ErrNoSuchTable     = errors.New("the table does not exist")
	ErrNoSuchNamespace = errors.New("the namespace does not exist")
	ErrNoSuchFile      = errors.New("the file does not exist")
	ErrTableExists     = errors.New("the table already exists")
	// ErrConflict means that a commit has not taken effect, because of another commit.
	ErrConflict = errors.New("another commit has changed the table")
	// ErrUnknownOutcome means that a commit may have taken effect, or may yet do so.
	ErrUnknownOutcome = errors.New("it is not known whether the commit took effect")
)

// Name is a table's name in a catalog.
type Name struct {
	Namespace string // Dots separate its levels.
	Table     string
}

// ParseName splits a name at its last dot.
func ParseName(text string) (_ Name, ok bool) {
	dot := strings.LastIndexByte(text, '.')
	if dot <= 0 || dot == len(text)-1 {
		return Name{}, false
	}
	return Name{Namespace: text[:dot], Table: text[dot+1:]}, true
}

func (n Name) String() string { return n.Namespace + "." + n.Table }

// Definition describes a table to create. The catalog numbers the fields anew.
type Definition struct {
	Schema     *iceberggo.Schema
	Spec       iceberggo.PartitionSpec
	Location   string            // If it is empty, the catalog chooses.
	Properties map[string]string // "format-version" chooses the version, which is 2 otherwise.
}

// Catalog holds the current metadata of tables. It is safe for concurrent use, and its transient errors are connect.Retriable.
type Catalog interface {
	// CreateNamespace also succeeds if the namespace exists.
	CreateNamespace(ctx context.Context, namespace string) error
	// CreateTable may fail with ErrTableExists or ErrNoSuchNamespace.
	CreateTable(ctx context.Context, name Name, definition Definition) (*Metadata, FileIO, error)
	// LoadTable fails with ErrNoSuchTable if the table or its namespace is missing.
	// Each table has its own FileIO, since a catalog may hand out credentials for one table.
	LoadTable(ctx context.Context, name Name) (*Metadata, FileIO, error)
	// CommitTable applies all the updates if all the requirements hold, and fails with ErrConflict if one does not.
	// It fails with ErrUnknownOutcome if the request got no clear answer, and does not send it again.
	CommitTable(ctx context.Context, name Name, requirements []Requirement, updates []Update) (*Metadata, error)
}

// FileIO reaches a table's files by their locations, such as s3://bucket/key.
// It is safe for concurrent use, and its transient errors are connect.Retriable.
type FileIO interface {
	// Write makes the whole file appear at once.
	Write(ctx context.Context, location string, content *io.SectionReader) error
	// Read returns length bytes from offset, or all from offset if length is negative. It may fail with ErrNoSuchFile.
	Read(ctx context.Context, location string, offset, length int64) ([]byte, error)
	// List visits the location of each file that starts with prefix.
	List(ctx context.Context, prefix string, visit func(location string)) error
	// Delete also succeeds if the file does not exist.
	Delete(ctx context.Context, location string) error
}

// WriteBytes writes a file whose content is in memory.
func WriteBytes(ctx context.Context, store FileIO, location string, content []byte) error {
	return store.Write(ctx, location, io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content))))
}
