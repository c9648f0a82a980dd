package command

import (
	"cmp"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/millrace-cdc/millrace/internal/command/restclient"
	"github.com/millrace-cdc/millrace/internal/command/warehouse"
	"github.com/millrace-cdc/millrace/internal/command/workerconfig"
)

// clusterFlags say how the commands that work on a live pipeline reach it.
type clusterFlags struct {
	url, workerFile string
	login           restclient.LoginFlag
}

func (f *clusterFlags) declare(command *cobra.Command) {
	command.Flags().StringVar(&f.url, "url", "", "a worker's REST API (default $MILLRACE_URL, or http://localhost:8083)")
	command.Flags().StringVar(&f.workerFile, "worker", "", "the workers' properties file (default $MILLRACE_WORKER, or only the CONNECT_* variables)")
	f.login.Declare(command)
}

func (f *clusterFlags) open(available workerconfig.Plugins) (_ *warehouse.Cluster, err error) {
	props, err := workerconfig.ReadProperties(cmp.Or(f.workerFile, os.Getenv("MILLRACE_WORKER")), os.Environ())
	if err != nil {
		return nil, err
	}
	if props.Get("bootstrap.servers") == "" {
		return nil, errors.New("connectors inherit their brokers and converters from the workers; give the workers' properties with --worker FILE")
	}
	worker, err := workerconfig.ParseInherited(props, available)
	if err != nil {
		return nil, err
	}
	address, err := f.login.AddTo(cmp.Or(f.url, os.Getenv("MILLRACE_URL"), "http://localhost:8083"))
	if err != nil {
		return nil, err
	}
	return warehouse.NewCluster(address, worker)
}
