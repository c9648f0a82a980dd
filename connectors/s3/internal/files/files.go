// Package files is the sink's [table.Files]. It looks at a connector from outside its tasks:
// at where and how a record would land, and at the objects that have landed. It only reads.
package files

import (
	"context"
	"errors"
	"log/slog"
	"path"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/format"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/javaconfig"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/partition"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/sink"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/store"
	"github.com/millrace-cdc/millrace/internal/table"
)

type reader struct {
	vendor      javaconfig.Vendor
	settings    store.Settings
	names       *partition.Names
	format      format.Format
	partitioner partition.Partitioner
	// binaryRows is nil unless the format is Parquet or Avro.
	binaryRows *lineWriter
	// bucket is nil until it is first needed, so that printing SQL seldom needs credentials.
	bucket store.Browser
}

// Open refuses a sink whose directories hold anything but rows.
func Open(ctx context.Context, vendor javaconfig.Vendor, settings store.Settings, config *sink.Config) (table.Files, error) {
	views := config.Format.NewViews()
	switch {
	case len(views) > 1:
		return nil, errors.New("readers would take the objects of store.kafka.keys and store.kafka.headers for rows; turn them off")
	case !config.Partition.Names.FilesLieInPartitionDirectory():
		return nil, errors.New("readers need / as directory.delim and not in file.delim")
	}
	r := &reader{vendor: vendor, settings: settings, names: &config.Partition.Names, format: views[0].Format, partitioner: config.Partition.New()}
	if !config.Format.HasLines() {
		r.binaryRows = newLineWriter()
	}
	// Only the bucket tells whether the keys of Aliyun's sink have extra slashes.
	if vendor == javaconfig.Aliyun {
		if err := r.connect(ctx); err != nil {
			r.Close()
			return nil, err
		}
	}
	return r, nil
}

func (r *reader) connect(ctx context.Context) (err error) {
	if r.bucket != nil {
		return nil
	}
	r.bucket, err = r.settings.Connect(ctx, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	_, err = r.names.MatchExistingKeys(ctx, r.bucket)
	return err
}

func (r *reader) Close() {
	if r.bucket != nil {
		r.bucket.Close()
	}
}

func (r *reader) Bucket() table.Bucket {
	if r.vendor == javaconfig.Aliyun {
		return table.Bucket{Name: r.settings.Bucket(), HadoopScheme: "oss"}
	}
	return table.Bucket{Name: r.settings.Bucket(), HadoopScheme: "s3a"}
}

func (r *reader) Directory(tableName string) string { return r.names.Directory(tableName) }

func (r *reader) Extension() string {
	if r.binaryRows != nil {
		return path.Ext(r.format.Extension())
	}
	return strings.TrimSuffix(strings.TrimSuffix(r.format.Extension(), ".gz"), ".zst")
}

func (r *reader) PartitionPath(record *connect.Record) (string, error) {
	place, err := r.partitioner.Place(record, 0)
	return r.names.Path(place.Path), err
}

func (r *reader) Line(record *connect.Record) ([]byte, error) {
	row, err := r.format.AppendRow(nil, record.ValueSchema, record.Value)
	if err != nil || r.binaryRows == nil {
		return row, err
	}
	return r.binaryRows.append(row[:0], record.ValueSchema, record.Value)
}

func (r *reader) KafkaTopic(key string) string {
	tp, _, _ := r.names.Origin(key)
	return tp.Topic
}

func (r *reader) List(ctx context.Context, tableName string) (keys []string, err error) {
	_, err = r.search(ctx, tableName, func(key string) bool {
		keys = append(keys, key)
		return false
	})
	return keys, err
}

func (r *reader) Exist(ctx context.Context, tableName string) (bool, error) {
	return r.search(ctx, tableName, func(string) bool { return true })
}

// search visits a table's objects until visit returns true. Like Hive, it skips names that begin with _ or a dot.
func (r *reader) search(ctx context.Context, tableName string, visit func(key string) bool) (found bool, err error) {
	if err := r.connect(ctx); err != nil {
		return false, err
	}
	return r.bucket.Search(ctx, r.Directory(tableName), func(key string) bool {
		_, name := path.Split(key)
		return name != "" && name[0] != '_' && name[0] != '.' && visit(key)
	})
}
