package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/millrace-cdc/millrace/internal/command/restclient"
	"github.com/millrace-cdc/millrace/internal/command/workerconfig"
)

// Flags say how a command reaches the cluster.
type Flags struct {
	api        restclient.Flags
	workerFile string
}

// Declare adds the flags to a command.
func (f *Flags) Declare(command *cobra.Command) {
	command.Flags().StringVar(&f.workerFile, "worker", "", "the workers' properties file (default $MILLRACE_WORKER, or only the CONNECT_* variables)")
	f.api.Declare(command)
}

// Open reads the workers' properties. If there are none, it asks whether the worker is that of millrace dev, whose properties are known.
func (f *Flags) Open(ctx context.Context, available workerconfig.Plugins) (*Cluster, error) {
	props, err := workerconfig.ReadProperties(cmp.Or(f.workerFile, os.Getenv("MILLRACE_WORKER")), os.Environ())
	if err != nil {
		return nil, err
	}
	api, err := f.api.Open()
	if err != nil {
		return nil, err
	}
	cluster := &Cluster{API: api}
	if props.Get("bootstrap.servers") == "" {
		var dev struct{ Broker string }
		if err := cluster.API.Get(ctx, "/millrace/dev", &dev); err != nil {
			return nil, fmt.Errorf("connectors inherit their brokers and converters from the workers; give the workers' properties with --worker FILE. "+
				"Only millrace dev needs none, and %w", err)
		}
		props = workerconfig.SingleWorkerProperties(dev.Broker, "").With(props)
	}
	cluster.Worker, err = workerconfig.ParseInherited(props, available)
	return cluster, err
}
