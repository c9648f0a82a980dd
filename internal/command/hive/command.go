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
)

// options are the command's own flags.
type options struct {
	tables                   []string
	dialect, print, storedAs string
	location, from           string
	// since is the time of the definitions that the full table has, or zero.
	since time.Time
}

// Command returns millrace hive.
func Command(available workerconfig.Plugins) *cobra.Command {
	var (
		clusterFlags pipeline.Flags
		o            options
		since        string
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
		RunE: func(command *cobra.Command, connectors []string) (err error) {
			if since != "" {
				if o.since, err = pipeline.ParseTime(since, time.Now()); err != nil {
					return fmt.Errorf("--since: %w", err)
				}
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
			return printScript(command.Context(), p, &o, command.OutOrStdout(), command.ErrOrStderr())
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
	flags.StringVar(&since, "since", "", "the time in the first line of the script that made or last changed the full table")
	return command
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
	case o.print != "full" && (o.from != "" || !o.since.IsZero()):
		return errors.New("--from and --since go with --print full")
	case o.from != "" && (!o.since.IsZero() || len(o.tables) != 1):
		return errors.New("--from starts one new full table; give one --table, and no --since")
	}
	return nil
}
