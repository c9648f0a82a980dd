package command

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/millrace-cdc/millrace/internal/command/warehouse"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
)

// clusterFlags say how the commands that work on a live pipeline reach it.
type clusterFlags struct {
	url, workerFile string
	login           loginFlag
}

func (f *clusterFlags) declare(command *cobra.Command) {
	command.Flags().StringVar(&f.url, "url", "", "a worker's REST API (default $MILLRACE_URL, or http://localhost:8083)")
	command.Flags().StringVar(&f.workerFile, "worker", "", "the workers' properties file (default $MILLRACE_WORKER, or only the CONNECT_* variables)")
	f.login.declare(command)
}

func (f *clusterFlags) open(available Plugins) (_ *warehouse.Cluster, err error) {
	props, err := workerProperties(cmp.Or(f.workerFile, os.Getenv("MILLRACE_WORKER")), os.Environ())
	if err != nil {
		return nil, err
	}
	if props.Get("bootstrap.servers") == "" {
		return nil, errors.New("connectors inherit their brokers and converters from the workers; give the workers' properties with --worker FILE")
	}
	// Only what connectors inherit: the listener's keys need not be on this machine.
	var worker spec.Worker
	worker.Providers, err = spec.ParseProviders(props)
	if err != nil {
		return nil, err
	}
	worker.Plugins, err = (&pluginChoice{files: true}).registry(available)
	if err != nil {
		return nil, err
	}
	if err := worker.Providers.ParseResolved(&worker, props); err != nil {
		return nil, fmt.Errorf("the workers' properties are wrong:\n%w", err)
	}
	address, err := f.login.addTo(cmp.Or(f.url, os.Getenv("MILLRACE_URL"), "http://localhost:8083"))
	if err != nil {
		return nil, err
	}
	return warehouse.NewCluster(address, &worker)
}
