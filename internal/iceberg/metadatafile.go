package iceberg

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The functions in this file are for catalogs that store only the location of a table's metadata file.

const deleteOldMetadata = "write.metadata.delete-after-commit.enabled"

// ReadMetadata reads a metadata file, which may be compressed.
func ReadMetadata(ctx context.Context, store FileIO, location string) (*Metadata, error) {
	text, err := store.Read(ctx, location, 0, -1)
	if err != nil {
		return nil, err
	}
	var content io.Reader = bytes.NewReader(text)
	if bytes.HasPrefix(text, []byte{0x1f, 0x8b}) {
		content, err = gzip.NewReader(content)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", location, err)
		}
	}
	var m Metadata
	err = json.NewDecoder(content).Decode(&m)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", location, err)
	}
	m.File = location
	return &m, nil
}

// WriteMetadata writes a result of NewMetadata or Apply to a new file, and sets its File.
func WriteMetadata(ctx context.Context, store FileIO, m *Metadata) error {
	text, err := m.MarshalJSON()
	if err != nil {
		return err
	}
	version := 0
	if len(m.MetadataLog) > 0 {
		number, _, _ := strings.Cut(path.Base(m.MetadataLog[len(m.MetadataLog)-1].File), "-")
		previous, _ := strconv.Atoi(number)
		version = previous + 1
	}
	m.File = fmt.Sprintf("%s/%05d-%s.metadata.json", m.metadataDirectory(), version, newFileName(m, time.UnixMilli(m.LastUpdatedMillis)))
	return WriteBytes(ctx, store, m.File, text)
}

// DeleteOldMetadata deletes the files that left the metadata log when next replaced base, if the table asks for that.
// The commit stands either way, so a file that cannot be deleted is left to the removal of orphans.
func DeleteOldMetadata(ctx context.Context, store FileIO, base, next *Metadata) {
	if !next.Properties.GetBool(deleteOldMetadata, false) {
		return
	}
	for _, entry := range base.MetadataLog {
		if !slices.Contains(next.MetadataLog, entry) {
			_ = store.Delete(ctx, entry.File)
		}
	}
}
