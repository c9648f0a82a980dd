package command

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace-cdc/millrace/internal/command/warehouse"
	"github.com/millrace-cdc/millrace/internal/command/workerconfig"
)

func hiveCommand(available workerconfig.Plugins) *cobra.Command {
	var (
		cluster clusterFlags
		options warehouse.HiveOptions
		since   string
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
				options.Since, err = warehouse.ParseTime(since, time.Now())
				if err != nil {
					return fmt.Errorf("--since: %w", err)
				}
			}
			live, err := cluster.open(available)
			if err != nil {
				return err
			}
			return live.Hive(command.Context(), connectors, options, command.OutOrStdout(), command.ErrOrStderr())
		},
	}
	cluster.declare(command)
	flags := command.Flags()
	flags.StringSliceVar(&options.Tables, "table", nil, "a directory below topics.dir; may be repeated (default all)")
	flags.StringVar(&options.Dialect, "dialect", "hive", "hive, spark or duckdb")
	flags.StringVar(&options.Print, "print", "tables", "tables, full or job")
	flags.StringVar(&options.StoredAs, "stored-as", "orc", "the full table's format in Hive and Spark: orc or parquet")
	flags.StringVar(&options.Location, "location", "", "where the engine finds the bucket, such as s3://warehouse")
	flags.StringVar(&options.From, "from", "", "an existing table that the full table starts from")
	flags.StringVar(&since, "since", "", "the time in the first line of the script that made or last changed the full table")
	return command
}
