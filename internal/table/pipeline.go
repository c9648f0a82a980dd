package table

import (
	"context"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/java/javatime"
)

// Source is a source connector that feeds the sink.
type Source struct {
	Connector string
	Database  connect.Database
	Route     Route
}

// Route does to a source's record what the workers do on its way into a file: it applies the source's transforms,
// both sides' converters, the sink's transforms and the sink's format.
type Route interface {
	// Deliver calls beforeTransform, unless that is nil, with each transform that is about to change the record.
	Deliver(arena *connect.Arena, r connect.Record, beforeTransform func(connect.Transform, *connect.Record)) (Delivery, error)
}

// Delivery is what becomes of a record.
type Delivery struct {
	// Line is what the record adds to a file. It is nil if nothing lands, and then the other fields are not set.
	Line []byte
	// KafkaTopic is the topic between the source and the sink.
	KafkaTopic string
	// Record is the record after the sink's transforms. Its topic names the table.
	Record connect.Record
	// Schema is the last schema that the value had, which may be from before a schemaless converter.
	Schema *connect.Schema
}

// FileSink is a sink connector that writes each table into a directory of a bucket.
type FileSink interface {
	// OpenFiles is called on an instance filled in from the connector's config, outside its tasks.
	// It fails if the directories hold anything but lines of rows.
	OpenFiles(ctx context.Context) (Files, error)
	// ReplayReplacesFiles reports whether records that are delivered again make the sink delete their old files.
	ReplayReplacesFiles() bool
	// TableSettings returns the settings of the connector with this name.
	TableSettings(connector string) SinkSettings
	// OpenFloors follows OpenFiles, and opens the floors that the connector with this name stores.
	OpenFloors(ctx context.Context, connector string) (floors FloorStore, release func(), err error)
}

// SinkSettings are the settings of a sink that bear on what its tables show.
type SinkSettings struct {
	Gaps GapPolicy
	// Zone is the time zone in which the views show TIMESTAMP columns.
	Zone javatime.Zone
	// StoresFloors means that the sink keeps each table's floors in its [FloorsDirectory].
	StoresFloors bool
}

// Layout says where and how a [FileSink] would write a record that has passed its transforms.
type Layout interface {
	// Line returns what the record would add to its file.
	Line(r *connect.Record) ([]byte, error)
	// PartitionPath returns the directories, below its table's, in which the record would land.
	PartitionPath(r *connect.Record) (string, error)
}

// EnvelopeLayout is the [Layout] of a sink that reads an envelope's operation and source block where they are.
// Its tables get no fields for those, so a column may have a name such as __deleted.
type EnvelopeLayout interface {
	Layout
	ReadsEnvelopes()
}

// Files are the files of a [FileSink]. It only reads. Lines is safe for concurrent use once List has succeeded.
type Files interface {
	Layout
	Bucket() Bucket
	// Directory returns the prefix of the keys of a table's files. It ends in a slash.
	Directory(table string) string
	// Extension returns the files' extension before any compression, such as .json.
	Extension() string
	// KafkaTopic returns the topic that a file is named after, or "".
	KafkaTopic(key string) string
	// List returns the keys of a table's files.
	List(ctx context.Context, table string) ([]string, error)
	// Exist reports whether a table has any file.
	Exist(ctx context.Context, table string) (bool, error)
	// Lines visits each line of a file that is not blank. A line is valid only until visit returns.
	Lines(ctx context.Context, key string, visit func(line []byte) error) error
	Close()
}

// Bucket names the place of a sink's files.
type Bucket struct {
	Name string
	// HadoopScheme is how Hive and Spark name the store in a URL: s3a or oss.
	HadoopScheme string
}
