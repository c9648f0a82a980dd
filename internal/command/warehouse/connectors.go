package warehouse

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/inspect"
	"github.com/millrace-cdc/millrace/connectors/s3/landed"
	"github.com/millrace-cdc/millrace/internal/command/restclient"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

var (
	quiet = slog.New(slog.DiscardHandler)
	logs  = kafka.LogOpener{ClientID: "millrace-command", Logger: quiet}
)

// connector is any connector of the cluster.
type connector struct {
	name  string
	props connect.Props
	spec  *spec.Connector
}

type source struct {
	*connector
	*inspect.Source
}

type sink struct {
	*connector
	*landed.Sink
}

// pipeline is a sink and the sources that feed it.
type pipeline struct {
	sources []*source
	sink    *sink
}

func (c *Cluster) connector(ctx context.Context, name string) (*connector, error) {
	found := &connector{name: name}
	if err := c.api.Get(ctx, restclient.ConnectorPath(name, "/config"), &found.props); err != nil {
		return nil, err
	}
	var err error
	if len(c.worker.Masker().MaskedKeys(found.props)) > 0 {
		found.props, err = c.storedConfig(ctx, name, found.props)
		if err != nil {
			return nil, fmt.Errorf("the cluster shows the secrets of %s only to an admin, and %w; "+
				"give the workers' properties with --worker, or an admin's login in MILLRACE_LOGIN", name, err)
		}
	}
	if unresolved := c.worker.Providers.Unresolved(found.props); len(unresolved) > 0 {
		return nil, fmt.Errorf("the config providers cannot fill in %s of %s; run this where the workers' properties and secrets are",
			strings.Join(slices.Sorted(maps.Keys(unresolved)), ", "), name)
	}
	found.spec, err = c.worker.Parse(found.props)
	if err != nil {
		return nil, fmt.Errorf("the config of %s: %w", name, err)
	}
	return found, nil
}

// storedConfig reads a connector's config from the config topic. shown is what the REST API has said about it.
func (c *Cluster) storedConfig(ctx context.Context, name string, shown connect.Props) (connect.Props, error) {
	config := c.worker.ConfigLog()
	if config.Topic == "" {
		return nil, errors.New("config.storage.topic is not set")
	}
	ctx, cancel := context.WithTimeout(ctx, policy.Timeout)
	defer cancel()
	topic, err := logs.OpenLog(ctx, config)
	if err != nil {
		return nil, err
	}
	defer topic.Close()
	connectors, err := state.ReadConnectors(ctx, topic)
	if err != nil {
		return nil, fmt.Errorf("topic %s cannot be read: %w", config.Topic, err)
	}
	// Another cluster may have a connector of the same name.
	stored := connectors[name].Config
	if !maps.Equal(c.worker.Masker().Config(stored), shown) {
		return nil, fmt.Errorf("topic %s does not hold the config that the cluster shows", config.Topic)
	}
	return stored, nil
}

func (c *Cluster) openSource(ctx context.Context, found *connector) (*source, error) {
	s := &source{found, inspect.New(found.spec.Plugin.Info().Class)}
	if s.Source == nil {
		return nil, fmt.Errorf("%s is no MySQL or MariaDB source", found.name)
	}
	err := c.worker.Providers.ParseResolved(s.Source, found.props)
	if err == nil {
		err = s.Connect(ctx, logs)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", found.name, err)
	}
	return s, nil
}

func (c *Cluster) openSink(found *connector) (*sink, error) {
	s := &sink{found, landed.New(found.spec.Plugin.Info().Class)}
	if s.Sink == nil {
		return nil, fmt.Errorf("%s is no S3 or OSS sink", found.name)
	}
	err := c.worker.Providers.ParseResolved(s.Sink, found.props)
	if err == nil {
		err = s.Prepare()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", found.name, err)
	}
	return s, nil
}

// pipeline takes the names of one sink and its sources, in any order.
func (c *Cluster) pipeline(ctx context.Context, names []string) (*pipeline, error) {
	p := &pipeline{}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		found, err := c.connector(ctx, name)
		switch {
		case err != nil:
		case found.spec.Sink != nil && p.sink != nil:
			err = fmt.Errorf("%s and %s are both sinks; name one sink, and the sources that feed it", p.sink.name, name)
		case found.spec.Sink != nil:
			p.sink, err = c.openSink(found)
		default:
			var s *source
			s, err = c.openSource(ctx, found)
			p.sources = append(p.sources, s)
		}
		if err != nil {
			return nil, err
		}
	}
	if p.sink == nil || len(p.sources) == 0 {
		return nil, errors.New("name one sink, and the sources that feed it")
	}
	return p, nil
}
