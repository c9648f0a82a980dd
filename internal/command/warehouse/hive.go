package warehouse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
)

// HiveOptions are the flags of millrace hive.
type HiveOptions struct {
	// Tables are the directories to describe; none means all.
	Tables []string
	// Dialect is hive or duckdb; Print is tables, full or job; StoredAs is orc or parquet.
	Dialect, Print, StoredAs string
	// Location, unless empty, is where the engine finds the bucket.
	Location string
	// From is a table that the full one starts from. Since, unless zero, is the time of the definitions that the full one has.
	From  string
	Since time.Time
}

func (o *HiveOptions) check() error {
	choose := func(flag string, value *string, choices ...string) error {
		*value = strings.ToLower(strings.TrimSpace(*value))
		if !slices.Contains(choices, *value) {
			return fmt.Errorf("%s is %q; expected %s", flag, *value, strings.Join(choices, " or "))
		}
		return nil
	}
	err := errors.Join(choose("--dialect", &o.Dialect, "hive", "spark", "duckdb"),
		choose("--print", &o.Print, "tables", "full", "job"), choose("--stored-as", &o.StoredAs, "orc", "parquet"))
	switch {
	case err != nil:
		return err
	case o.Print != "full" && (o.From != "" || !o.Since.IsZero()):
		return errors.New("--from and --since go with --print full")
	case o.From != "" && (!o.Since.IsZero() || len(o.Tables) != 1):
		return errors.New("--from starts one new full table; give one --table, and no --since")
	}
	return nil
}

// Hive writes SQL for a sink's files to out, and what that SQL cannot show to notes.
func (c *Cluster) Hive(ctx context.Context, connectors []string, options HiveOptions, out, notes io.Writer) error {
	if err := options.check(); err != nil {
		return err
	}
	p, err := c.pipeline(ctx, connectors)
	if err != nil {
		return err
	}
	defer p.sink.Close()
	tables, err := p.tables(ctx, options.Tables)
	if err != nil {
		return err
	}
	// Half a script is worse than none.
	var text strings.Builder
	fmt.Fprintf(&text, "-- Definitions as of %s\n", changedAt(tables).UTC().Format("2006-01-02T15:04:05.000Z"))
	names := map[string]string{}
	for _, t := range tables {
		if other, taken := names[plainName(t.name)]; taken {
			return fmt.Errorf("%s and %s would have one name in SQL; choose one with --table, and give each a database of its own", other, t.name)
		}
		names[plainName(t.name)] = t.name
		s := newScript(ctx, p.sink, t, &options)
		if err := s.write(ctx, p.sink); err != nil {
			return fmt.Errorf("%s: %w", t.name, err)
		}
		for _, statement := range s.statements {
			fmt.Fprintf(&text, "\n%s;\n", statement)
		}
		for _, note := range s.notes {
			fmt.Fprintf(notes, "note: %s: %s\n", t.name, note)
		}
	}
	_, err = io.WriteString(out, text.String())
	return err
}

func newScript(ctx context.Context, to *sink, t *table, options *HiveOptions) *script {
	s := &script{dialect: hive{}, table: t, options: options, extension: to.Extension()}
	root := to.HadoopURL()
	if options.Dialect == "duckdb" {
		s.dialect, root = duckDB{}, "s3://"+to.Bucket()
	}
	s.location = strings.TrimSuffix(cmp.Or(options.Location, root), "/") + "/" + to.Directory(t.name)
	s.listPaths = func() (paths []string, _ error) {
		keys, err := to.Objects(ctx, t.name)
		for _, key := range keys {
			if below := strings.TrimPrefix(key, to.Directory(t.name)); strings.Contains(below, "/") {
				paths = append(paths, below[:strings.LastIndexByte(below, '/')])
			}
		}
		slices.Sort(paths)
		return slices.Compact(paths), err
	}
	return s
}

func (s *script) write(ctx context.Context, to *sink) error {
	if err := s.prepare(); err != nil {
		return err
	}
	if s.options.Dialect == "duckdb" {
		if exists, err := to.HasObjects(ctx, s.table.name); err != nil || !exists {
			s.note("it is left out, since DuckDB needs a file and none has landed")
			return err
		}
	}
	if s.options.Print == "tables" {
		return s.tables()
	}
	switch err := s.checkLatest(); {
	case errors.Is(err, errNoKey):
		s.note("there is no full table, since %v", err)
	case err != nil:
		return err
	case s.options.Print == "full":
		return s.full()
	default:
		s.job()
	}
	return nil
}
