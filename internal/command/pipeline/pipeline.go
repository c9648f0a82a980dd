package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/internal/runtime/route"
	"github.com/millrace-cdc/millrace/internal/table"
)

// Pipeline is a sink and the sources that feed it.
type Pipeline struct {
	Sources []*table.Source
	Sink    *Connector
	// Either Files or Mirror is nil.
	Files  table.Files
	Mirror table.Mirror
	// Settings are the sink's.
	Settings table.SinkSettings

	cluster  *Cluster
	fileSink table.FileSink
}

// Pipeline takes the names of one sink and its sources, in any order. The caller closes it.
func (c *Cluster) Pipeline(ctx context.Context, names []string) (*Pipeline, error) {
	sources, sink, err := c.sourcesAndSink(ctx, names)
	if err != nil {
		return nil, err
	}
	p := &Pipeline{Sink: sink, cluster: c}
	err = p.openSink(ctx)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", sink.Name, err)
	}
	for _, source := range sources {
		if err := p.addSource(ctx, source); err != nil {
			p.Close()
			return nil, err
		}
	}
	return p, nil
}

func (p *Pipeline) openSink(ctx context.Context) (err error) {
	if mirror, ok := p.Sink.Instance.(table.MirrorSink); ok && mirror.IsMirror() {
		p.Mirror, err = mirror.OpenMirror(ctx, p.Sink.Name)
		p.Settings = mirror.TableSettings(p.Sink.Name)
		return err
	}
	fileSink, ok := p.Sink.Instance.(table.FileSink)
	if !ok {
		return errors.New("it is no S3 or OSS sink, and no Iceberg sink in mirror mode")
	}
	p.Files, err = fileSink.OpenFiles(ctx)
	p.Settings, p.fileSink = fileSink.TableSettings(p.Sink.Name), fileSink
	return err
}

func (p *Pipeline) layout() table.Layout {
	if p.Mirror != nil {
		return p.Mirror
	}
	return p.Files
}

func (c *Cluster) sourcesAndSink(ctx context.Context, names []string) (sources []*Connector, sink *Connector, _ error) {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		found, err := c.Connector(ctx, name)
		switch {
		case err != nil:
			return nil, nil, err
		case found.Spec.Sink == nil:
			sources = append(sources, found)
		case sink != nil:
			return nil, nil, fmt.Errorf("%s and %s are both sinks; name one sink, and the sources that feed it", sink.Name, name)
		default:
			sink = found
		}
	}
	if sink == nil || len(sources) == 0 {
		return nil, nil, errors.New("name one sink, and the sources that feed it")
	}
	return sources, sink, nil
}

func (p *Pipeline) addSource(ctx context.Context, source *Connector) error {
	database, err := source.OpenDatabase(ctx)
	if err != nil {
		return err
	}
	toFiles, err := route.New(ctx, source.Spec, p.Sink.Spec, p.layout())
	if err != nil {
		return errors.Join(fmt.Errorf("%s: %w", source.Name, err), database.Close())
	}
	p.Sources = append(p.Sources, &table.Source{Connector: source.Name, Database: database, Route: toFiles})
	return nil
}

// Close releases the connections to the bucket or the catalog, and to the sources' servers and topics.
func (p *Pipeline) Close() {
	if p.Mirror != nil {
		p.Mirror.Close()
	} else {
		p.Files.Close()
	}
	for _, source := range p.Sources {
		_ = source.Database.Close() // Nothing was written.
	}
}

// Tables returns the tables with the given names, or all that exist today if there are no names.
// It also returns the directories of which no table can be made, and fails if one of them is named.
func (p *Pipeline) Tables(ctx context.Context, names []string) ([]*table.Table, []*table.Failure, error) {
	tables, failures, err := table.Build(ctx, p.Sources, p.layout(), names)
	if err != nil {
		return nil, nil, err
	}
	if len(failures) > 0 && (len(tables) == 0 || len(tables) < len(names)) {
		return nil, nil, failures[0]
	}
	for _, name := range names {
		if !slices.ContainsFunc(tables, func(t *table.Table) bool { return t.Name == name }) {
			return nil, nil, fmt.Errorf("nothing lands in a directory %q, or in a mirrored table of that name; --table takes a topic's name after the sink's transforms", name)
		}
	}
	if len(tables) == 0 {
		return nil, nil, fmt.Errorf("%s reads none of these sources' tables; check its topics or topics.regex", p.Sink.Name)
	}
	return tables, failures, nil
}
