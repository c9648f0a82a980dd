package sqlgen

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/internal/table"
)

// Objects are what a catalog holds for one table. The script of [Generator.Views] makes the same.
type Objects struct {
	Tables []ExternalTable
	// Views are in an order in which they can be created.
	Views    []View
	location directory
}

// ExternalTable is a Hive table over a directory.
type ExternalTable struct {
	Name string
	// Partitions is empty for the table of floors.
	Columns, Partitions              []Column
	SerDe, InputFormat, OutputFormat string
	// Location ends in a slash.
	Location string
	// Properties are the table's parameters. They may be nil.
	Properties map[string]string
}

// View is a view that both Hive and Spark can read.
type View struct {
	Name    string
	Columns []Column
	Query   string
}

// Column is a column of a table or a view.
type Column struct{ Name, Type string }

// PartitionValues returns a partition's values for a path below the table's directory, such as dt=2026-03-01/hour=08.
// It returns false if the path is no partition. The values are the same for each of the Tables that has Partitions.
func (o *Objects) PartitionValues(path string) ([]string, bool) {
	return o.location.partitionValues(path)
}

// Objects needs the dialect [Hive]. Names and types are in lower case and without quotes, as a metastore keeps them.
func (g *Generator) Objects() (*Objects, error) {
	views, err := g.views()
	if err != nil {
		return nil, err
	}
	o := &Objects{Tables: g.externalTables(), Views: views, location: g.files.location}
	asStored := func(columns []Column) {
		for i, c := range columns {
			columns[i] = Column{strings.ToLower(c.Name), strings.ToLower(strings.ReplaceAll(c.Type, "`", ""))}
		}
	}
	for _, t := range o.Tables {
		asStored(t.Columns)
		asStored(t.Partitions)
	}
	for _, v := range o.Views {
		asStored(v.Columns)
	}
	return o, nil
}

// storage names the classes by which Hive reads a format.
type storage struct{ serDe, input, output string }

const hiveIO = "org.apache.hadoop.hive.ql.io."

var (
	lineStorage = storage{"org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe", "org.apache.hadoop.mapred.TextInputFormat", hiveIO + "HiveIgnoreKeyTextOutputFormat"}
	storages    = map[table.Format]storage{
		table.JSON:    {"org.apache.hive.hcatalog.data.JsonSerDe", lineStorage.input, lineStorage.output},
		table.Parquet: {hiveIO + "parquet.serde.ParquetHiveSerDe", hiveIO + "parquet.MapredParquetInputFormat", hiveIO + "parquet.MapredParquetOutputFormat"},
		table.Avro:    {"org.apache.hadoop.hive.serde2.avro.AvroSerDe", hiveIO + "avro.AvroContainerInputFormat", hiveIO + "avro.AvroContainerOutputFormat"},
	}
)

// externalTables has the views read JSON line by line. That table's definition never changes, no value can make it fail,
// and no reader of JSON rounds a number on the way.
func (g *Generator) externalTables() (tables []ExternalTable) {
	add := func(suffix string, s storage, columns []Column, l directory, partitionName func(partitionColumn) string) *ExternalTable {
		t := ExternalTable{Name: g.plainName(suffix), Columns: columns, SerDe: s.serDe, InputFormat: s.input, OutputFormat: s.output, Location: l.url}
		for _, p := range l.partitions {
			t.Partitions = append(t.Partitions, Column{partitionName(p), "STRING"})
		}
		tables = append(tables, t)
		return &tables[len(tables)-1]
	}
	files, line := g.files, []Column{{lineColumn, "STRING"}}
	if files.format == table.JSON {
		add("lines", lineStorage, line, files.location, partitionColumn.nameInLines)
	}
	if columns := g.filesColumns(); len(columns) > 0 {
		t := add("files", storages[files.format], columns, files.location, partitionColumn.nameInFiles)
		if files.format == table.Avro {
			schema, _ := json.Marshal(files.record.avroSchema("record")) // It holds only maps, lists, texts and numbers.
			t.Properties = map[string]string{"avro.schema.literal": string(schema)}
		}
	}
	if g.options.FloorsLocation != "" {
		add("floors", lineStorage, slices.Clone(line), directory{url: g.options.FloorsLocation}, nil)
	}
	return tables
}

// filesColumns names columns in lower case. With a capital, Spark takes the partitions for another type than the table, and fails.
func (g *Generator) filesColumns() (columns []Column) {
	switch {
	case g.files.format != table.JSON:
		for _, m := range g.files.record.members {
			columns = append(columns, Column{strings.ToLower(m.name), m.fileType.hiveType()})
		}
	case g.table.Shape == table.Shape{}:
		for _, f := range g.files.fields {
			if sqlType := hiveLandedType(f.Encoding); sqlType != "" && g.sql.canName(f.name) {
				columns = append(columns, Column{strings.ToLower(f.name), sqlType})
			}
		}
	}
	return columns
}

// hiveLandedType returns "" for values that no one type reads.
func hiveLandedType(e table.Encoding) string {
	switch e.Kind {
	case table.Text:
		return "STRING"
	case table.FlatStruct:
		return hiveGeometry
	case table.FloatArray:
		return "ARRAY<DOUBLE>"
	case table.TextArray:
		return "ARRAY<STRING>"
	}
	return landedNumberType(e)
}
