// Package initialize is millrace init: it looks at MySQL servers, and writes a folder with the connector files of a pipeline.
package initialize

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/millrace-cdc/millrace/internal/command/restclient"
	"github.com/millrace-cdc/millrace/internal/command/terminal"
	"github.com/millrace-cdc/millrace/internal/command/workerconfig"
	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/setup"
)

type options struct {
	dir     string
	request consoleapi.SetupRequest
	// These lists are read into the request.
	servers, sourceSettings, sinkSettings []string

	api               restclient.Flags
	workerFile, kafka string
	overwrite         bool
}

// Command returns millrace init.
func Command(available workerconfig.Plugins) *cobra.Command {
	var o options
	command := &cobra.Command{
		Use:   "init DIR --mysql USER@HOST",
		Short: "Check MySQL servers, and write the connector files of a pipeline",
		Long: "Check the settings and grants of MySQL servers, find their shards, and write the connector files of a pipeline into DIR.\n" +
			"It changes nothing on any server. Run millrace apply DIR afterwards.\n\n" +
			"The destination is --iceberg or --bucket. With neither, it is the catalog of a running millrace dev.\n" +
			"The password comes from $" + setup.SharedPassword + ", or is asked for. It is not written to the files.",
		Example: "  millrace init shop --mysql cdc@localhost\n" +
			"  millrace init shop --mysql cdc@east --mysql cdc@west --iceberg https://catalog.example.com --warehouse lake\n" +
			"  millrace init shop --mysql cdc@east --bucket s3://warehouse --region eu-west-1 --catalog thrift://metastore:9083",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("give one folder for the connector files, as in: millrace init shop --mysql cdc@localhost")
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			o.dir = args[0]
			return run(command, &o, available)
		},
	}
	o.declare(command)
	return command
}

func (o *options) declare(command *cobra.Command) {
	flags, r := command.Flags(), &o.request
	flags.SortFlags = false
	flags.StringArrayVar(&o.servers, "mysql", nil, "a server, as `[NAME=]USER@HOST[:PORT]`; may be repeated")
	flags.StringVar(&r.TLSMode, "mysql-tls", "", "disabled, preferred (the default), required, verify_ca or verify_identity")
	flags.StringVar(&r.TLSAuthority, "mysql-ca", "", "a file of the authorities that the servers' certificates must be from")
	flags.StringArrayVar(&r.Databases, "database", nil, "the `NAME` of a database to capture, where * is any text; may be repeated (default all)")
	flags.StringArrayVar(&r.Exclude, "exclude", nil, "a `DATABASE.TABLE` to leave out, where * is any text; may be repeated")
	flags.StringArrayVar(&r.Merge, "merge", nil, "merge the shards with this `NAME`, although they differ; may be repeated")
	flags.StringArrayVar(&r.Separate, "separate", nil, "keep the databases or tables with this `NAME` apart; may be repeated")

	flags.StringVar(&r.Iceberg, "iceberg", "", "mirror the tables in this catalog: a REST catalog's URL, thrift://HOST:PORT or glue")
	flags.StringVar(&r.Warehouse, "warehouse", "", "the mirror's place, such as s3://BUCKET/lake, or its name in a REST catalog")
	flags.StringVar(&r.Login, "iceberg-login", "", "how to log in to a REST catalog: none (the default), token, oauth2 or sigv4")
	flags.StringVar(&r.Bucket, "bucket", "", "land files in s3://BUCKET[/DIRECTORY] or oss://BUCKET[/DIRECTORY]")
	flags.StringVar(&r.Catalog, "catalog", "", "keep tables over those files in this catalog: thrift://HOST:PORT or glue")
	flags.StringVar(&r.Endpoint, "endpoint", "", "the endpoint of OSS, or the URL of a store other than Amazon S3")
	flags.StringVar(&r.Region, "region", "", "the AWS region (default $AWS_REGION)")
	flags.StringVar(&r.TimeZone, "time-zone", "", "the zone of a bucket's directories and views (default the servers')")

	flags.StringVar(&r.Name, "name", "", "the start of the connectors' and topics' names (default the folder's name)")
	flags.StringVar(&r.Namespace, "namespace", "", "the catalog's database for the tables (default the name)")
	flags.StringArrayVar(&o.sourceSettings, "source-setting", nil, "a further `KEY=VALUE` for each source; may be repeated")
	flags.StringArrayVar(&o.sinkSettings, "sink-setting", nil, "a further `KEY=VALUE` for the sink; may be repeated")
	flags.BoolVar(&o.overwrite, "overwrite", false, "replace files that someone has edited")

	o.api.Declare(command)
	flags.StringVar(&o.workerFile, "worker", "", "the workers' properties file, in place of asking a worker (default $MILLRACE_WORKER)")
	flags.StringVar(&o.kafka, "kafka", "", "the brokers, as HOST:PORT,..., in place of asking a worker")
}

func run(command *cobra.Command, o *options, available workerconfig.Plugins) error {
	if err := o.completeRequest(); err != nil {
		return err
	}
	o.request.Earlier = readConfigs(o.dir)
	worker, err := localWorker(available)
	if err != nil {
		return err
	}
	in := inputs{command: command, options: o, worker: worker, mayAsk: terminal.Is(command.InOrStdin())}
	plan, err := in.plan()
	if err != nil {
		return err
	}
	out := printer{out: command.OutOrStdout(), options: o}
	if slices.ContainsFunc(plan.Findings, setup.Blocks) {
		out.findings(slices.DeleteFunc(plan.Findings, func(f consoleapi.SetupFinding) bool { return f.Severity == consoleapi.SetupNote }))
		return errors.New("no file was written; mend the above, and run the command again")
	}
	out.tables(&plan)
	out.findings(plan.Findings)
	files, err := writeFolder(o.dir, o.request.Name, plan.Connectors, o.overwrite)
	if err != nil {
		return err
	}
	out.files(files)
	out.nextSteps(&plan, in.cluster.Dev)
	return nil
}
