package status

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/internal/command/consoleclient"
	"github.com/millrace-cdc/millrace/internal/command/terminal"
	"github.com/millrace-cdc/millrace/internal/consoleapi"
)

// state is one reading of the cluster, and the JSON that the command prints.
type state struct {
	// OK is false if the command exits with 1. Error then says why.
	OK    bool   `json:"ok"`
	Error string `json:"error,omitempty"`
	// Cluster is absent if the worker did not answer. It has no pipelines if one connector was asked for.
	Cluster   *consoleapi.Overview  `json:"cluster,omitempty"`
	Connector *consoleapi.Connector `json:"connector,omitempty"`
	Tables    *consoleapi.Tables    `json:"tables,omitempty"`

	// err is why nothing could be read.
	err error
}

// read asks about the whole cluster, or about the one connector in names.
func read(ctx context.Context, client consoleclient.Client, names []string) state {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	s, err := fetch(ctx, client, names)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("the worker at %s has not answered for %v; name another with --url", client.API.Address(), readTimeout)
	}
	if err != nil {
		s = state{err: err}
	}
	verdict := s.verdict()
	s.OK = verdict == nil
	if !s.OK {
		s.Error = verdict.Error()
	}
	return s
}

func fetch(ctx context.Context, client consoleclient.Client, names []string) (state, error) {
	overview, err := client.Overview(ctx)
	if err != nil || len(names) == 0 {
		return state{Cluster: &overview}, err
	}
	if _, err := consoleclient.Find(overview, names[0]); err != nil {
		return state{}, err
	}
	overview.Pipelines = []consoleapi.Pipeline{}
	connector, err := client.Connector(ctx, names[0])
	if err != nil {
		return state{}, err
	}
	tables, err := client.Tables(ctx, names[0], "")
	return state{Cluster: &overview, Connector: &connector, Tables: &tables}, err
}

func (s state) connectors() []consoleapi.Summary {
	if s.Connector != nil {
		return []consoleapi.Summary{s.Connector.Summary}
	}
	return consoleclient.Connectors(*s.Cluster)
}

// verdict is nil if all that was asked about is well.
func (s state) verdict() error {
	if s.err != nil {
		return s.err
	}
	if s.Cluster.KafkaDown {
		return errors.New("the worker cannot reach Kafka")
	}
	troubled := slices.DeleteFunc(s.connectors(), func(c consoleapi.Summary) bool { return !c.Health.IsTrouble() })
	if len(troubled) > 0 {
		return fmt.Errorf("trouble with %s", terminal.List(consoleclient.Names(troubled)))
	}
	if s.Connector == nil && slices.ContainsFunc(s.Cluster.Problems, func(p consoleapi.Problem) bool { return p.Health.IsTrouble() }) {
		return errors.New("trouble with the cluster")
	}
	return nil
}
