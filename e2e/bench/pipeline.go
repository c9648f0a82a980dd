package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"
)

// The parts that run a source and a sink in one worker, with the intervals of the example connectors.
const (
	jsonPipelinePart   = "pipeline-json"
	mirrorPipelinePart = "pipeline-mirror"

	rotateInterval = 10 * time.Second
	commitInterval = 5 * time.Second
)

type pipelineResult struct {
	title    string
	interval time.Duration
	backlog  measurement
	// delays are the seconds from the commit of each live row until it was readable, in order.
	delays []float64
}

// pipeline is a source and a sink on the same worker.
type pipeline struct {
	suite        *suite
	trial        *trial
	source, sink *benchWorker
	// changes counts all that MySQL has made.
	changes int64
}

func (s *suite) measureJSONPipeline(ctx context.Context) (err error) {
	store, client, err := startStore(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	config := sinkConfig(store.URL)
	maps.Copy(config, map[string]string{
		"s3.compression.type": "gzip", "timestamp.field": "__source_ts_ms", "rotate.schedule.interval.ms": fmt.Sprint(rotateInterval.Milliseconds()),
	})
	result := pipelineResult{title: "JSON with gzip in S3", interval: rotateInterval}
	return s.measurePipeline(ctx, result, config, "millrace.sources", func(r *trial) error {
		_, err := checkLines(ctx, r.topic, client)
		return err
	})
}

func (s *suite) measureMirrorPipeline(ctx context.Context) error {
	l, err := s.openLake(ctx)
	if err != nil {
		return err
	}
	namespace := s.unique("pipeline")
	config := jsonConverters(false)
	for name, value := range l.properties {
		config["iceberg.catalog."+name] = value
	}
	maps.Copy(config, map[string]string{
		"connector.class": "org.apache.iceberg.connect.IcebergSinkConnector", "millrace.mirror.namespace": namespace,
		"iceberg.control.commit.interval-ms": fmt.Sprint(commitInterval.Milliseconds()),
		"transforms":                         "name", "transforms.name.type": "RegexRouter", "transforms.name.regex": ".*", "transforms.name.replacement": "orders",
	})
	result := pipelineResult{title: "A mirror in Iceberg", interval: commitInterval}
	return s.measurePipeline(ctx, result, config, "millrace.mirror.sources", func(r *trial) error {
		const count = "SELECT count(*) FROM "
		_, want, err := r.data.db.Query(ctx, count+r.data.table(0))
		if err != nil {
			return err
		}
		answer, err := l.reader.Query(ctx, count+namespace+".orders")
		if err == nil && fmt.Sprint(answer.Rows) != fmt.Sprint(want) {
			return fmt.Errorf("the mirror has %v rows, and MySQL %v", answer.Rows, want)
		}
		return err
	})
}

// measurePipeline names the source under sourcesKey in the sink's config.
func (s *suite) measurePipeline(ctx context.Context, result pipelineResult, sinkConfig map[string]string, sourcesKey string, check func(*trial) error) (err error) {
	r, err := s.newTrial(ctx, workload{shape: shape{mixed: true, unwritten: true}}, "CreateTime")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.dropData()) }()
	c, err := s.startWorker(ctx, millrace, workload{})
	if err != nil {
		return err
	}
	defer c.finish(&err)
	p := &pipeline{suite: s, trial: r, source: c, sink: &benchWorker{Worker: c.Worker, side: millrace, connector: s.unique("sink")}}
	sinkConfig["topics"], sinkConfig[sourcesKey] = r.topic.name, c.connector
	if err := p.start(ctx, sinkConfig); err != nil {
		return err
	}
	result.backlog, err = p.landBacklog(ctx)
	if err != nil {
		return err
	}
	result.delays, err = p.timeLiveRows(ctx, result.interval)
	if err := errors.Join(err, check(r)); err != nil {
		return err
	}
	s.results.pipelines = append(s.results.pipelines, result)
	return nil
}

func (p *pipeline) landed(ctx context.Context) (int64, error) {
	return p.suite.committed(ctx, p.sink.connector, p.trial.topic.name)
}

func (p *pipeline) insertRow(ctx context.Context) error {
	d := p.trial.data
	p.changes++
	return d.db.Exec(ctx, "INSERT INTO "+d.table(0)+" VALUES "+d.tuple(rand.New(rand.NewPCG(2, uint64(p.changes))), d.rows+int(p.changes)))
}

// start returns once the snapshot's one row has landed.
func (p *pipeline) start(ctx context.Context, sinkConfig map[string]string) error {
	config := p.trial.data.sourceConfig(p.suite.kafka.Addr, unwrapped, map[string]string{"millrace.source.order": "true"})
	config["transforms.unwrap.add.fields"] += ",source.order"
	if err := errors.Join(p.insertRow(ctx), p.source.create(ctx, config), p.source.resume(ctx)); err != nil {
		return err
	}
	if _, err := p.source.await(ctx, p.trial.topic.end, p.changes); err != nil {
		return err
	}
	if err := errors.Join(p.sink.create(ctx, sinkConfig), p.sink.resume(ctx)); err != nil {
		return err
	}
	_, err := p.sink.await(ctx, p.landed, p.changes)
	return err
}

// landBacklog has no use for a rate, since the last rows wait for the sink's interval.
func (p *pipeline) landBacklog(ctx context.Context) (m measurement, err error) {
	if err := errors.Join(p.source.stop(ctx), p.trial.data.insertRows(ctx, p.suite)); err != nil {
		return m, err
	}
	first, err := takeSample(p.source.PID(), p.changes)
	if err := errors.Join(err, p.source.resume(ctx)); err != nil {
		return m, err
	}
	p.changes += int64(p.trial.data.rows)
	last, err := p.sink.await(ctx, p.landed, p.changes)
	if err != nil {
		return m, err
	}
	m, err = between(first, last)
	if err != nil {
		return m, err
	}
	m.peakMiB, err = p.source.memoryMiB(residentPeak)
	return m, err
}

// timeLiveRows spreads rows over one interval. A sink commits an offset once the rows before it are readable.
func (p *pipeline) timeLiveRows(ctx context.Context, interval time.Duration) (delays []float64, _ error) {
	const rows = 40
	base, began := p.changes, time.Now()
	var commits []time.Time
	_, err := p.sink.await(ctx, func(ctx context.Context) (int64, error) {
		if len(commits) < rows && time.Since(began) > interval*time.Duration(len(commits))/rows {
			if err := p.insertRow(ctx); err != nil {
				return 0, err
			}
			commits = append(commits, time.Now())
		}
		landed, err := p.landed(ctx)
		for len(delays) < min(int(landed-base), len(commits)) {
			delays = append(delays, time.Since(commits[len(delays)]).Seconds())
		}
		return int64(len(delays)), err
	}, rows)
	slices.Sort(delays)
	return delays, err
}

func (r *results) printPipelines() {
	var rows [][]string
	for _, p := range r.pipelines {
		rows = append(rows, []string{
			p.title, fmt.Sprintf("%.2f", p.backlog.cpuMicrosPerRow), fmt.Sprintf("%.0f", p.backlog.peakMiB),
			fmt.Sprint(p.interval.Seconds()), fmt.Sprintf("%.1f / %.1f", median(p.delays), slices.Max(p.delays)),
		})
	}
	printTable("The whole pipeline in one worker",
		[]string{"Lands as", "CPU µs a change", "Peak MiB", "The sink's interval, s", "From commit to readable, median / longest s"}, rows)
}
