package pipeline

import (
	"cmp"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/millrace-cdc/millrace/internal/command/restclient"
	"github.com/millrace-cdc/millrace/internal/command/workerconfig"
)

// Flags say how a command reaches the cluster.
type Flags struct {
	url, workerFile string
	login           restclient.LoginFlag
}

// Declare adds the flags to a command.
func (f *Flags) Declare(command *cobra.Command) {
	command.Flags().StringVar(&f.url, "url", "", "a worker's REST API (default $MILLRACE_URL, or http://localhost:8083)")
	command.Flags().StringVar(&f.workerFile, "worker", "", "the workers' properties file (default $MILLRACE_WORKER, or only the CONNECT_* variables)")
	f.login.Declare(command)
}

// Open reads the workers' properties. It sends no request yet.
func (f *Flags) Open(available workerconfig.Plugins) (*Cluster, error) {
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
	return NewCluster(address, worker)
}
