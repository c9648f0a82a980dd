package fileset

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"

	iceberggo "github.com/apache/iceberg-go"

	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/datafile"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/scratch"
	"github.com/millrace-cdc/millrace/internal/iceberg"
)

// Store reads and writes the files of one table. It is safe for concurrent use.
type Store struct {
	Table *iceberg.Table
	Space scratch.Space
}

// Reader gives the rows of a data file that are not dead.
type Reader struct {
	location string
	rows     *datafile.Reader
	// live has a bit for each row, or is nil if all are live.
	live []byte
}

// Read opens a file under a schema. dead may be nil, and readAhead 0.
func (s Store) Read(ctx context.Context, file *File, dead *Positions, schema *datafile.Schema, readAhead int64) (*Reader, error) {
	r := &Reader{location: file.Entry.FilePath()}
	options, err := s.readOptions(file, schema)
	if err != nil {
		return nil, readError(r.location, err)
	}
	options.ReadAhead = readAhead
	opened, err := s.open(ctx, file.Entry)
	if err == nil {
		r.rows, err = opened.NewReader(schema, options)
	}
	if dead != nil && !dead.IsEmpty() {
		r.live = dead.KeepMaskBytes(file.Entry.Count())
	}
	return r, readError(r.location, err)
}

// Next returns a row, which is valid until the next call, and its position. After the last row it returns [io.EOF].
func (r *Reader) Next() (datafile.Row, int64, error) {
	position := r.rows.Position() + 1
	for position>>3 < int64(len(r.live)) && !HasBit(r.live, position) {
		position++
	}
	_ = r.rows.SkipTo(position) // Next reports its error.
	row, err := r.rows.Next()
	if err != nil && !errors.Is(err, io.EOF) {
		err = readError(r.location, err)
	}
	return row, position, err
}

// HasBit reads the result of [Positions.KeepMaskBytes].
func HasBit(mask []byte, position int64) bool { return mask[position>>3]&(1<<(position&7)) != 0 }

// Scan visits the rows of a file that are not in dead, which may be nil.
func (s Store) Scan(ctx context.Context, file *File, dead *Positions, schema *datafile.Schema, visit func(row datafile.Row, position int64) error) error {
	reader, err := s.Read(ctx, file, dead, schema, 0)
	for err == nil {
		var row datafile.Row
		var position int64
		row, position, err = reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err == nil {
			err = visit(row, position)
		}
	}
	return err
}

func readError(location string, err error) error {
	if errors.Is(err, io.EOF) { // It must not pass for the end of the rows.
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", location, err)
	}
	return nil
}

func (s Store) open(ctx context.Context, entry iceberggo.DataFile) (*datafile.File, error) {
	if entry.FileFormat() != iceberggo.ParquetFile {
		return nil, fmt.Errorf("it is %s, and Millrace reads only Parquet; set write.format.default=parquet, and rewrite the table's files", entry.FileFormat())
	}
	file, err := datafile.Open(remoteFile{ctx, s.Table.IO(), entry.FilePath()}, entry.FileSizeBytes())
	if err == nil && file.Rows() != entry.Count() {
		return nil, fmt.Errorf("it has %d rows, but its manifest says %d", file.Rows(), entry.Count())
	}
	return file, err
}

// readOptions supply what files lack that were added to the table from elsewhere: field ids, and the partition's columns.
func (s Store) readOptions(file *File, schema *datafile.Schema) (datafile.ReadOptions, error) {
	m := s.Table.Metadata()
	options := datafile.ReadOptions{FirstRowID: file.Entry.FirstRowID(), Sequence: file.Sequence, Constants: map[int]datafile.Cell{}}
	mapping, found := m.Properties["schema.name-mapping.default"]
	if !found {
		return options, nil
	}
	spec, err := m.SpecByID(int(file.Entry.SpecID()))
	if err != nil {
		return options, err
	}
	for _, partition := range spec.Fields() {
		field, _ := schema.Find(partition.SourceID())
		value := file.Entry.Partition()[partition.FieldID]
		if _, identity := partition.Transform.(iceberggo.IdentityTransform); identity && field != nil && value != nil {
			options.Constants[field.ID], err = partitionCell(field, value)
			if err != nil {
				return options, err
			}
		}
	}
	return options, json.Unmarshal([]byte(mapping), &options.Mapping)
}

func partitionCell(field *datafile.Field, value any) (datafile.Cell, error) {
	var row datafile.Row
	switch v := reflect.ValueOf(value); {
	case v.CanInt(): // also dates and times
		row = row.AppendInt(v.Int())
	case v.CanFloat():
		row = row.AppendFloat(v.Float())
	case v.Kind() == reflect.Bool:
		row = row.AppendBool(v.Bool())
	case v.Kind() == reflect.String:
		row = row.AppendString(v.String())
	default:
		return nil, fmt.Errorf("the table has a name mapping and a partition by %s, whose type %s Millrace cannot fill in; "+
			"rewrite the table's files, and remove the property schema.name-mapping.default", field.Path, field.Type)
	}
	return row.Cell(0), nil
}

func (s Store) readDeletes(ctx context.Context, entry iceberggo.DataFile) (*deletes, error) {
	d := &deletes{entry: entry, positions: map[string]*Positions{}}
	if iceberg.IsVector(entry) && entry.ReferencedDataFile() != nil {
		positions, err := iceberg.ReadVector(ctx, s.Table.IO(), entry)
		d.positions[*entry.ReferencedDataFile()] = positions
		return d, err
	}
	file, err := s.open(ctx, entry)
	if err == nil {
		var last string
		var positions *Positions
		err = file.ReadDeletes(func(location string, position int64) {
			if positions == nil || location != last {
				last, positions = location, Union(d.positions[location])
				d.positions[location] = positions
			}
			positions.Set(uint64(position))
		})
	}
	return d, readError(entry.FilePath(), err)
}

// remoteFile is an [io.ReaderAt] that makes a request for each read.
type remoteFile struct {
	ctx      context.Context
	store    iceberg.FileIO
	location string
}

func (f remoteFile) ReadAt(p []byte, offset int64) (int, error) {
	data, err := f.store.Read(f.ctx, f.location, offset, int64(len(p)))
	if err == nil && len(data) < len(p) {
		err = io.ErrUnexpectedEOF
	}
	return copy(p, data), err
}
