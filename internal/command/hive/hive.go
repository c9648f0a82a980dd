package hive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/internal/command/pipeline"
	"github.com/millrace-cdc/millrace/internal/table"
	"github.com/millrace-cdc/millrace/internal/table/sqlgen"
)

// floorSetter is [pipeline.Pipeline.SetFloors].
type floorSetter func(context.Context, []*table.Table) ([]table.Suspect, error)

// printScript writes the SQL to out, and what that SQL cannot show to notes.
// After it has printed the script, it fails if a table is suspect or has been left out because of an error.
func printScript(ctx context.Context, p *pipeline.Pipeline, setFloors floorSetter, o *options, out, notes io.Writer) error {
	tables, failures, err := p.Tables(ctx, o.tables)
	if err != nil {
		return err
	}
	suspects, err := setFloors(ctx, tables)
	if err != nil {
		return err
	}
	o.zone = cmp.Or(o.zone, &p.Settings.Zone)
	// The script is printed only when it is whole, since half of one may drop a table and not create it again.
	var text strings.Builder
	newest := slices.MaxFunc(tables, func(a, b *table.Table) int { return a.ChangedAt().Compare(b.ChangedAt()) })
	fmt.Fprintf(&text, "-- Definitions as of %s%s%s\n", newest.ChangedAt().UTC().Format("2006-01-02T15:04:05.000Z"), zoneMark, o.zone)
	bySQLName := map[string]string{}
	for _, t := range tables {
		if other, taken := bySQLName[sqlgen.PlainName(t.Name)]; taken {
			return fmt.Errorf("%s and %s would have one name in SQL; choose one with --table, and give each a database of its own", other, t.Name)
		}
		bySQLName[sqlgen.PlainName(t.Name)] = t.Name
		script, err := scriptFor(ctx, t, p, o)
		if err != nil {
			failures = append(failures, &table.Failure{Name: t.Name, Err: err})
			continue
		}
		for _, statement := range script.Statements {
			fmt.Fprintf(&text, "\n%s;\n", statement)
		}
		for _, note := range script.Notes {
			fmt.Fprintf(notes, "note: %s: %s\n", t.Name, note)
		}
	}
	if _, err := io.WriteString(out, text.String()); err != nil {
		return err
	}
	return report(failures, suspects, notes)
}

// report returns an error that names each table whose rows the script cannot vouch for.
func report(failures []*table.Failure, suspects []table.Suspect, notes io.Writer) error {
	var problems []error
	for _, failure := range failures {
		if errors.Is(failure, table.ErrNoRows) {
			fmt.Fprintf(notes, "note: %s: it is left out, since %v\n", failure.Name, failure.Err)
		} else {
			problems = append(problems, fmt.Errorf("left out: %w", failure))
		}
	}
	for _, suspect := range suspects {
		problems = append(problems, fmt.Errorf("suspect: %s", suspect))
	}
	return errors.Join(problems...)
}

func scriptFor(ctx context.Context, t *table.Table, p *pipeline.Pipeline, o *options) (*sqlgen.Script, error) {
	g, err := sqlgen.New(t, sqlOptions(ctx, t, p, o))
	if err != nil {
		return nil, err
	}
	script := &g.Script
	if o.dialect == "duckdb" {
		if exist, err := p.Files.Exist(ctx, t.Name); err != nil || !exist {
			script.Notes = append(script.Notes, "it is left out, since DuckDB needs a file and none has landed")
			return script, err
		}
	}
	if o.print == "tables" {
		return script, g.Views()
	}
	switch err := t.CheckLatest(); {
	case errors.Is(err, table.ErrNoKey):
		script.Notes = append(script.Notes, "there is no full table, since "+err.Error())
	case err != nil:
		return nil, err
	case o.print == "job":
		g.MergeJob()
	case o.from != "":
		g.FullTableFrom(o.from)
	case !o.since.Time.IsZero():
		return script, g.MigrateFullTable(o.since)
	default:
		g.FullTable()
	}
	return script, nil
}

func sqlOptions(ctx context.Context, t *table.Table, p *pipeline.Pipeline, o *options) sqlgen.Options {
	files := p.Files
	var dialect sqlgen.Dialect = sqlgen.Hive{StoredAs: strings.ToUpper(o.storedAs)}
	scheme := files.Bucket().HadoopScheme
	if o.dialect == "duckdb" {
		dialect, scheme = sqlgen.DuckDB{}, "s3"
	}
	bucketURL := strings.TrimSuffix(cmp.Or(o.location, scheme+"://"+files.Bucket().Name), "/") + "/"
	options := sqlgen.Options{
		Dialect: dialect, Location: bucketURL + files.Directory(t.Name), Extension: files.Extension(), Zone: *o.zone,
		ListPartitions: func() ([]string, error) { return listPartitions(ctx, files, t.Name) },
	}
	if p.Settings.StoresFloors {
		options.FloorsLocation = bucketURL + files.Directory(table.FloorsDirectory(t.Name))
	}
	return options
}

// listPartitions returns the paths below a table's directory that hold files.
func listPartitions(ctx context.Context, files table.Files, tableName string) (paths []string, _ error) {
	keys, err := files.List(ctx, tableName)
	for _, key := range keys {
		below := strings.TrimPrefix(key, files.Directory(tableName))
		if end := strings.LastIndexByte(below, '/'); end >= 0 {
			paths = append(paths, below[:end])
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths), err
}
