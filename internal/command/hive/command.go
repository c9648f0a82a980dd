// Package hive is the command that prints the SQL for a sink's files.
package hive

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace-cdc/millrace/internal/command/pipeline"
	"github.com/millrace-cdc/millrace/internal/command/workerconfig"
	"github.com/millrace-cdc/millrace/internal/java/javatime"
	"github.com/millrace-cdc/millrace/internal/table/sqlgen"
)

// options are the command's own flags.
type options struct {
	tables                   []string
	dialect, print, storedAs string
	location, from           string
	// since says which columns the full table has. Its Time is zero without the flag.
	since sqlgen.Since
	// zone is nil without the flag.
	zone *javatime.Zone
}

// Command returns millrace hive.
func Command(available workerconfig.Plugins) *cobra.Command {
	var (
		clusterFlags pipeline.Flags
		o            options
		since, zone  string
	)
	command := &cobra.Command{
		Use:   "hive SOURCE... SINK",
		Short: "Print the SQL that makes tables of a sink's files",
		Long: "Print the SQL that makes tables of a sink's files, for Hive, Spark or DuckDB. It only reads.\n\n" +
			"  --print tables  the table over the files, its partitions, and views of the changes and the latest rows\n" +
			"  --print full    a stored table of the latest rows; with --since, what brings that table up to date\n" +
			"  --print job     the statements that merge one directory, such as an hour, into the stored table",
		Example: "  millrace hive shop-east shop-west warehouse --worker worker.properties > tables.sql",
		Args:    cobra.MinimumNArgs(2),
		RunE: func(command *cobra.Command, connectors []string) error {
			if err := o.parseTimes(since, zone); err != nil {
				return err
			}
			if err := o.normalize(); err != nil {
				return err
			}
			cluster, err := clusterFlags.Open(command.Context(), available)
			if err != nil {
				return err
			}
			p, err := cluster.Pipeline(command.Context(), connectors)
			if err != nil {
				return err
			}
			defer p.Close()
			if p.Mirror != nil {
				return fmt.Errorf("%s is a mirror, which needs no SQL: query its tables through its Iceberg catalog", p.Sink.Name)
			}
			return printScript(command.Context(), p, p.SetFloors, &o, command.OutOrStdout(), command.ErrOrStderr())
		},
	}
	clusterFlags.Declare(command)
	flags := command.Flags()
	flags.StringSliceVar(&o.tables, "table", nil, "a directory below topics.dir; may be repeated (default all)")
	flags.StringVar(&o.dialect, "dialect", "hive", "hive, spark or duckdb")
	flags.StringVar(&o.print, "print", "tables", "tables, full or job")
	flags.StringVar(&o.storedAs, "stored-as", "orc", "the full table's format in Hive and Spark: orc or parquet")
	flags.StringVar(&o.location, "location", "", "where the engine finds the bucket, such as s3://warehouse")
	flags.StringVar(&o.from, "from", "", "an existing table that the full table starts from")
	flags.StringVar(&since, "since", "", "the last word of the first line of the script that made or last changed the full table")
	flags.StringVar(&zone, "time-zone", "", "the zone in which TIMESTAMP columns are shown (default the sink's millrace.views.time.zone)")
	return command
}

// zoneMark joins a time and a zone in a script's first line, and so in --since.
const zoneMark = "@"

// parseTimes takes the flags --since and --time-zone, which may be empty.
func (o *options) parseTimes(since, zone string) (err error) {
	if zone != "" {
		o.zone, err = parseZone(zone)
		if err != nil {
			return fmt.Errorf("--time-zone: %w", err)
		}
	}
	if since == "" {
		return nil
	}
	at, oldZone, hasZone := strings.Cut(since, zoneMark)
	o.since.Time, err = pipeline.ParseTime(at, time.Now())
	if err == nil && hasZone {
		o.since.Zone, err = parseZone(oldZone)
	}
	if err != nil {
		return fmt.Errorf("--since: %w", err)
	}
	return nil
}

func parseZone(id string) (*javatime.Zone, error) {
	zone, err := javatime.ParseZone(id)
	return &zone, err
}

// normalize puts the choices in lower case, and refuses flags that do not go together.
func (o *options) normalize() error {
	choose := func(flag string, value *string, choices ...string) error {
		*value = strings.ToLower(strings.TrimSpace(*value))
		if !slices.Contains(choices, *value) {
			return fmt.Errorf("%s is %q; expected %s", flag, *value, strings.Join(choices, " or "))
		}
		return nil
	}
	err := errors.Join(
		choose("--dialect", &o.dialect, "hive", "spark", "duckdb"),
		choose("--print", &o.print, "tables", "full", "job"),
		choose("--stored-as", &o.storedAs, "orc", "parquet"),
	)
	switch {
	case err != nil:
		return err
	case o.print != "full" && (o.from != "" || !o.since.Time.IsZero()):
		return errors.New("--from and --since go with --print full")
	case o.from != "" && (!o.since.Time.IsZero() || len(o.tables) != 1):
		return errors.New("--from starts one new full table; give one --table, and no --since")
	}
	return nil
}
