//go:build servers && long

package chaos

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"

	iceberggo "github.com/apache/iceberg-go"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/parquet-go/parquet-go"

	"github.com/millrace-cdc/millrace/internal/iceberg"
)

// storedRow has the values that are not null, by field id.
type storedRow map[int]string

// mirrorFiles reads a mirror's files with parquet-go, and not with the sink's own reader. It reads each file once.
type mirrorFiles struct {
	iceberg.FileIO // Only Read is used.
	client         *s3.Client
	parsed         map[string][]storedRow
}

func (f *mirrorFiles) Read(ctx context.Context, location string, offset, length int64) ([]byte, error) {
	bucket, key, _ := strings.Cut(strings.TrimPrefix(location, "s3://"), "/")
	object, err := f.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &bucket, Key: &key})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", location, err)
	}
	defer object.Body.Close()
	content, err := io.ReadAll(object.Body)
	if err != nil || length < 0 {
		return content, err
	}
	return content[offset : offset+length], nil
}

func (f *mirrorFiles) parse(ctx context.Context, location string) (rows []storedRow, _ error) {
	if rows, found := f.parsed[location]; found {
		return rows, nil
	}
	content, err := f.Read(ctx, location, 0, -1)
	if err != nil {
		return nil, err
	}
	file, err := parquet.OpenFile(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		return nil, err
	}
	reader, columns, buffer := parquet.NewReader(file), file.Root().Columns(), make([]parquet.Row, 1)
	for range file.NumRows() {
		_, err := reader.ReadRows(buffer)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		row := storedRow{}
		for _, value := range buffer[0] {
			if !value.IsNull() {
				row[columns[value.Column()].ID()] = strings.Clone(value.String())
			}
		}
		rows = append(rows, row)
	}
	f.parsed[location] = rows
	return rows, nil
}

func (f *mirrorFiles) deleted(ctx context.Context, live *iceberg.LiveFile) (map[string]bool, error) {
	const filePathID, positionID = 2147483546, 2147483545
	positions := map[string]bool{}
	for _, deletes := range live.Deletes {
		if iceberg.IsVector(deletes) {
			vector, err := iceberg.ReadVector(ctx, f, deletes)
			if err != nil {
				return nil, err
			}
			for position := range vector.Positions() {
				positions[fmt.Sprint(position)] = true
			}
			continue
		}
		rows, err := f.parse(ctx, deletes.FilePath())
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			if row[filePathID] == live.File.FilePath() {
				positions[row[positionID]] = true
			}
		}
	}
	return positions, nil
}

// rows returns what a query of a snapshot shows.
func (f *mirrorFiles) rows(ctx context.Context, table *iceberg.Table, snapshot *iceberg.Snapshot) (shown []mirrorRow, _ error) {
	files, err := table.FilesAt(ctx, snapshot)
	if err != nil {
		return nil, err
	}
	schema, err := table.Metadata().SchemaByID(*snapshot.SchemaID)
	if err != nil {
		return nil, err
	}
	fields := schema.Fields()
	for _, live := range files.Data {
		rows, rowsErr := f.parse(ctx, live.File.FilePath())
		deleted, err := f.deleted(ctx, live)
		if err := errors.Join(rowsErr, err); err != nil {
			return nil, err
		}
		for position, row := range rows {
			if !deleted[fmt.Sprint(position)] {
				shown = append(shown, named(row, fields))
			}
		}
	}
	return shown, nil
}

func named(stored storedRow, fields []iceberggo.NestedField) mirrorRow {
	row := mirrorRow{}
	for _, field := range fields {
		if value, found := stored[field.ID]; found {
			row[field.Name] = value
		}
	}
	maps.DeleteFunc(row, func(name, _ string) bool { return strings.HasPrefix(name, "__") && name != "__table" })
	return row
}
