package move

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/command/pipeline"
	"github.com/millrace-cdc/millrace/internal/command/restclient"
	"github.com/millrace-cdc/millrace/internal/command/terminal"
	"github.com/millrace-cdc/millrace/internal/command/workerconfig"
)

// Command returns `millrace move`.
func Command(available workerconfig.Plugins) *cobra.Command {
	var (
		from, to    = siteFlags{name: "from", workerFlag: "worker"}, siteFlags{name: "to", workerFlag: "to-worker"}
		wait        time.Duration
		yes, dryRun bool
	)
	command := &cobra.Command{
		Use:   "move CONNECTOR --from URL --to URL",
		Short: "Move one connector to another cluster, with its offsets",
		Long: "Move one source or sink between two Connect clusters, Java's or Millrace's. It checks, shows its plan, and asks.\n" +
			"The connector never runs on both. If the command is interrupted, run it again.",
		Example: "  millrace move orders --from http://connect:8083 --to http://millrace:8083 --worker connect-distributed.properties",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			from.workerFile = cmp.Or(from.workerFile, os.Getenv("MILLRACE_WORKER"))
			origin, fromErr := from.open(args[0], os.Environ(), available)
			target, toErr := to.open(args[0], nil, available)
			if err := errors.Join(fromErr, toErr); err != nil {
				return err
			}
			m := &mover{from: origin, to: target, wait: wait, out: command.OutOrStdout(), confirm: func() (bool, error) {
				if yes || dryRun {
					return !dryRun, nil
				}
				return terminal.Ask(command, "Go ahead?")
			}}
			return m.run(command.Context())
		},
	}
	from.declare(command, "a worker of the cluster that has the connector")
	to.declare(command, "a worker of the cluster that is to run it")
	flags := command.Flags()
	flags.DurationVar(&wait, "wait", 90*time.Second, "how long to wait for the connector's first progress")
	flags.BoolVar(&yes, "yes", false, "do not ask")
	flags.BoolVar(&dryRun, "dry-run", false, "only check, and show the plan")
	return command
}

// siteFlags say how to reach one of the two clusters.
type siteFlags struct {
	name, workerFlag         string
	url, workerFile, tlsFile string
	login                    restclient.LoginFlag
}

func (f *siteFlags) declare(command *cobra.Command, help string) {
	flags := command.Flags()
	flags.StringVar(&f.url, f.name, "", "the URL of "+help)
	flags.StringVar(&f.workerFile, f.workerFlag, "", "the properties file of the workers of --"+f.name)
	flags.StringVar(&f.tlsFile, f.name+"-tls", "", "a properties file with the ssl.* settings for --"+f.name+", such as ssl.truststore.location")
	f.login.DeclareFor(command, f.name)
	cobra.CheckErr(command.MarkFlagRequired(f.name))
}

func (f *siteFlags) open(connector string, environment []string, available workerconfig.Plugins) (*site, error) {
	policy := restclient.DefaultPolicy()
	policy.URLName, policy.LoginFlag = "--"+f.name, "--"+f.name+"-login-file"
	transport, err := restclient.Transport(f.tlsFile)
	if err != nil {
		return nil, fmt.Errorf("--%s-tls: %w", f.name, err)
	}
	policy.Transport = transport
	address, err := f.login.AddTo(f.url)
	if err != nil {
		return nil, err
	}
	api, err := restclient.New(address, policy)
	if err != nil {
		return nil, fmt.Errorf("--%s: %w", f.name, err)
	}
	props, err := workerconfig.ReadProperties(f.workerFile, environment)
	if err != nil {
		return nil, err
	}
	if f.workerFile == "" && props.Get("bootstrap.servers") == "" {
		props = nil
	}
	return newSite(connector, api, props, "--"+f.workerFlag, available)
}

func newSite(connector string, api *restclient.Client, props connect.Props, workerFlag string, available workerconfig.Plugins) (*site, error) {
	inherited := props
	if props == nil { // The plugins and their secrets are known all the same.
		inherited = workerconfig.SingleWorkerProperties("", "").With(connect.Props{"config.storage.topic": ""})
	}
	worker, err := workerconfig.ParseInherited(inherited, available)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", workerFlag, err)
	}
	return &site{connector: connector, cluster: &pipeline.Cluster{API: api, Worker: worker}, props: props, workerFlag: workerFlag}, nil
}
