package register

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/internal/catalog"
	"github.com/millrace-cdc/millrace/internal/table"
	"github.com/millrace-cdc/millrace/internal/table/sqlgen"
)

// definition is what the catalog should hold for one of the sink's directories.
type definition struct {
	// location is the directory's URL, with a final slash.
	location string
	// mark is the parameters that each of the tables and views has.
	mark map[string]string
	// views come in an order in which each needs only the tables and the views before it.
	tables, views []*catalog.Table
	// unwanted names what an earlier definition may have left behind, and which would give wrong rows.
	unwanted []string
	// partitionValues reads a path below the directory. It returns false if the path does not fit the partition columns.
	partitionValues func(path string) ([]string, bool)
	// notes say what the tables and views cannot show.
	notes []string
}

// define fails with [catalog.ErrUnfit].
func (o *Options) define(t *table.Table) (*definition, error) {
	scheme := o.Bucket.HadoopScheme
	if o.Config.glue {
		scheme = "s3"
	}
	root := scheme + "://" + o.Bucket.Name + "/"
	directory := o.Names.Directory(t.Name)
	generator, err := sqlgen.New(t, sqlgen.Options{
		Dialect: sqlgen.Hive{}, Database: o.Config.database, Zone: o.Zone, Extension: o.Extension,
		Location: root + directory, FloorsLocation: root + o.Names.Directory(table.FloorsDirectory(t.Name)),
	})
	if err != nil {
		return nil, fmt.Errorf("%w: %w", catalog.ErrUnfit, err)
	}
	objects, err := generator.Objects()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", catalog.ErrUnfit, err)
	}
	d := &definition{
		location: root + directory, partitionValues: objects.PartitionValues, notes: generator.Notes,
		mark: o.mark(directory),
	}
	tables, views := objects.Tables, objects.Views
	name := sqlgen.PlainName(t.Name)
	if o.Config.glue {
		tables, views = tableForGlue(tables, name), nil
	}
	for _, external := range tables {
		parameters := maps.Clone(d.mark)
		maps.Copy(parameters, external.Properties)
		d.tables = append(d.tables, &catalog.Table{
			Name: external.Name, Columns: columnsOf(external.Columns), PartitionKeys: columnsOf(external.Partitions), Parameters: parameters,
			Location: strings.TrimSuffix(external.Location, "/"),
			Format:   catalog.Format{SerDe: external.SerDe, Input: external.InputFormat, Output: external.OutputFormat},
		})
	}
	for _, view := range views {
		d.views = append(d.views, &catalog.Table{Name: view.Name, Columns: columnsOf(view.Columns), Query: view.Query, Parameters: d.mark})
	}
	for _, optional := range []string{name + "_latest", name + "_files", name + "_lines"} {
		if !slices.ContainsFunc(slices.Concat(d.tables, d.views), func(t *catalog.Table) bool { return t.Name == optional }) {
			d.unwanted = append(d.unwanted, optional)
		}
	}
	return d, nil
}

// mark returns the parameters by which the sink knows its own tables and views of a directory.
func (o *Options) mark(directory string) map[string]string {
	return map[string]string{connectorParameter: o.Env.Connector, directoryParameter: o.Bucket.Name + "/" + directory}
}

// tableForGlue leaves out the tables that only serve the views. Records that have no typed table keep that of their lines.
func tableForGlue(tables []sqlgen.ExternalTable, name string) []sqlgen.ExternalTable {
	for _, suffix := range []string{"_files", "_lines"} {
		if i := slices.IndexFunc(tables, func(t sqlgen.ExternalTable) bool { return t.Name == name+suffix }); i >= 0 {
			return tables[i : i+1]
		}
	}
	return nil
}

func columnsOf(generated []sqlgen.Column) (columns []catalog.Column) {
	for _, c := range generated {
		columns = append(columns, catalog.Column(c))
	}
	return columns
}

// partitions returns the partition of each path that fits the partition columns, and the paths that do not.
func (d *definition) partitions(paths []string) (partitions []catalog.Partition, unfit []string) {
	for _, path := range paths {
		values, fits := d.partitionValues(path)
		if !fits {
			unfit = append(unfit, path)
			continue
		}
		partitions = append(partitions, catalog.Partition{Values: values, Location: d.location + path})
	}
	return partitions, unfit
}
