// Package floors keeps a sink's floors in its bucket, as one file of JSON lines for each table.
package floors

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"

	"github.com/millrace-cdc/millrace/connectors/internal/objectstore"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/partition"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/store"
	"github.com/millrace-cdc/millrace/internal/table"
)

// Store implements [table.FloorStore].
type Store struct {
	bucket   store.Store
	names    *partition.Names
	fileName string
}

// NewStore returns the store of the sink with this name.
func NewStore(bucket store.Store, names *partition.Names, connector string) *Store {
	fileName := url.QueryEscape(connector) + ".json"
	if fileName[0] == '_' || fileName[0] == '.' { // Hive and Spark would pass over the file.
		fileName = fmt.Sprintf("%%%02X%s", fileName[0], fileName[1:])
	}
	return &Store{bucket: bucket, names: names, fileName: fileName}
}

func (s *Store) key(tableName string) string {
	return s.names.Directory(table.FloorsDirectory(tableName)) + s.fileName
}

// Load implements [table.FloorStore]. A file that is no JSON counts as missing, so that the sink replaces it.
func (s *Store) Load(ctx context.Context, tableName string) (floors []table.StoredFloor, exists bool, _ error) {
	info, err := s.bucket.Stat(ctx, s.key(tableName))
	if err != nil || info.Size == 0 {
		return nil, false, err
	}
	body, err := s.bucket.Get(ctx, s.key(tableName))
	if err != nil {
		return nil, false, err
	}
	defer body.Close()
	content, err := io.ReadAll(body)
	if err != nil {
		return nil, false, fmt.Errorf("reading %s: %w", s.key(tableName), err)
	}
	floors, exists = parse(content)
	return floors, exists, nil
}

func parse(content []byte) (floors []table.StoredFloor, ok bool) {
	decoder := json.NewDecoder(bytes.NewReader(content))
	for {
		var floor table.StoredFloor
		switch err := decoder.Decode(&floor); {
		case errors.Is(err, io.EOF):
			return floors, true
		case err != nil:
			return nil, false
		case floor.Order != "":
			floors = append(floors, floor)
		}
	}
}

// Store implements [table.FloorStore].
func (s *Store) Store(ctx context.Context, tableName string, floors []table.StoredFloor) error {
	if len(floors) == 0 {
		floors = []table.StoredFloor{{}}
	}
	var content bytes.Buffer
	encoder := json.NewEncoder(&content)
	for _, floor := range floors {
		if err := encoder.Encode(floor); err != nil {
			return err
		}
	}
	// A bucket that refuses to overwrite an object counts a write as done if the metadata is the same.
	digest := sha256.Sum256(content.Bytes())
	return s.bucket.Put(ctx, s.key(tableName), fmt.Sprintf("floors-%x", digest[:8]), objectstore.Bytes(content.Bytes()))
}
