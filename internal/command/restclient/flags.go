package restclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/command/terminal"
	"github.com/millrace-cdc/millrace/internal/command/workerconfig"
	"github.com/millrace-cdc/millrace/internal/java/keystore"
)

// DefaultURL is the worker on this machine.
const DefaultURL = "http://localhost:8083"

// DefaultPolicy returns how the commands call a cluster whose URL is in --url.
func DefaultPolicy() Policy {
	return Policy{Timeout: 2 * time.Minute, URLName: "--url", CheckStatus: RequireSuccess}
}

// Flags are the one way in which a command names its cluster.
type Flags struct {
	// URL is empty unless --url was given.
	URL     string
	login   LoginFlag
	tlsFile string
}

// Declare adds the flags to a command, and has the shell complete its arguments with the names of connectors.
func (f *Flags) Declare(command *cobra.Command) {
	command.Flags().StringVar(&f.URL, "url", "", "a worker's REST API (default $MILLRACE_URL, or "+DefaultURL+")")
	command.Flags().StringVar(&f.tlsFile, "tls", "", "a properties file with ssl.* settings, such as ssl.truststore.location (default $MILLRACE_TLS)")
	f.login.Declare(command)
	command.ValidArgsFunction = f.completeConnectors
}

// CompletionTimeout is how long a shell's completion waits for the cluster.
const CompletionTimeout = 2 * time.Second

func (f *Flags) completeConnectors(command *cobra.Command, given []string, typed string) ([]string, cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(command.Context(), CompletionTimeout)
	defer cancel()
	var names []string
	client, err := f.Open()
	if err == nil {
		_ = client.Get(ctx, "/connectors", &names) // A shell has no place for an error.
	}
	return terminal.Completions(names, given, typed)
}

// Repeat returns the flags that were given, without any password, for the end of a command that the user is told to run.
func (f *Flags) Repeat() (flags string) {
	client, err := New(f.URL, Policy{})
	if err == nil {
		flags += " --url " + terminal.Word(client.Address())
	}
	if f.login.file != "" {
		flags += " --login-file " + terminal.Word(f.login.file)
	}
	if f.tlsFile != "" {
		flags += " --tls " + terminal.Word(f.tlsFile)
	}
	return flags
}

// Open returns a client of the cluster. It does not connect yet.
func (f *Flags) Open() (*Client, error) { return f.OpenWith(DefaultPolicy()) }

// OpenWith is [Flags.Open] for a command with a policy of its own.
func (f *Flags) OpenWith(policy Policy) (*Client, error) {
	address, err := f.login.AddTo(cmp.Or(f.URL, os.Getenv("MILLRACE_URL"), DefaultURL))
	if err != nil {
		return nil, err
	}
	policy.Transport, err = Transport(cmp.Or(f.tlsFile, os.Getenv("MILLRACE_TLS")))
	if err != nil {
		return nil, fmt.Errorf("--tls: %w", err)
	}
	return New(address, policy)
}

// Transport obeys the ssl.* settings in a properties file. Without a file, it is Go's default.
func Transport(tlsFile string) (http.RoundTripper, error) {
	if tlsFile == "" {
		return http.DefaultTransport, nil
	}
	props, err := workerconfig.ReadProperties(tlsFile, nil)
	if err != nil {
		return nil, err
	}
	if len(props.Under("ssl.")) == 0 {
		return nil, errors.New("the file has no ssl.* setting; name the authorities' certificates in it with ssl.truststore.location=FILE")
	}
	var ssl keystore.SSL
	if err := connect.Parse(&ssl, props); err != nil {
		return nil, err
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig, err = ssl.Client()
	return transport, err
}
