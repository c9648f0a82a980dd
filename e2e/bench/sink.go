package main

import (
	"context"
	"errors"
	"log"
	"maps"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
)

const (
	objectRows = 20_000
	// sinkPasses is how many times the source writes its rows for the sink, whose start is timed too.
	sinkPasses = 2
)

// sinkWorkload is one way of running the S3 sink.
type sinkWorkload struct {
	name, title string
	config      map[string]string
	// readsAvro is for a format that needs schemas.
	readsAvro bool
	// check returns the size of the objects.
	check func(context.Context, topic, *s3.Client) (int, error)
}

var sinkWorkloads = []sinkWorkload{
	{name: "sink", title: "JSON with gzip", config: map[string]string{"s3.compression.type": "gzip"}, check: checkLines},
	{
		name: "sink-parquet", title: "Parquet, from Avro", readsAvro: true, check: checkParquet,
		config: map[string]string{"format.class": "io.confluent.connect.s3.format.parquet.ParquetFormat"},
	},
}

type sinkResult struct {
	title         string
	rows          int
	ours, reading measurement
	// baseline is zero without -baseline.
	baseline measurement
	// sizes has the bytes of each side's objects.
	sizes   map[side]int
	profile profiles
}

func (s *suite) measureSink(ctx context.Context, w sinkWorkload) (err error) {
	r, err := s.newTrial(ctx, workload{}, "CreateTime")
	if err != nil {
		return err
	}
	converters := jsonConverters(false)
	if w.readsAvro {
		registry := srfake.New()
		defer registry.Close()
		converters = avroConverters(registry.URL())
	}
	if err := s.fillTopic(ctx, r, converters); err != nil {
		return err
	}
	store, client, err := startStore(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	config := sinkConfig(store.URL)
	config["topics"] = r.topic.name
	maps.Copy(config, converters)
	maps.Copy(config, w.config)
	c, err := s.startWorker(ctx, millrace, workload{})
	if err != nil {
		return err
	}
	defer c.finish(&err)

	workers := []*benchWorker{c}
	if s.opts.baseline != "" {
		var other *benchWorker
		other, err = s.startWorker(ctx, baseline, workload{})
		if err != nil {
			return err
		}
		defer other.finish(&err)
		workers = []*benchWorker{other, c}
	}

	result := sinkResult{title: w.title, rows: sinkPasses * r.data.rows, sizes: map[side]int{}}
	runs := map[side][]measurement{}
	land := func(c *benchWorker) (measurement, error) {
		if err := emptyBucket(ctx, client); err != nil {
			return measurement{}, err
		}
		return s.land(ctx, c, config, result.rows)
	}
	for run := range s.opts.runs {
		for _, c := range workers {
			m, err := land(c)
			if err == nil && run == 0 {
				result.sizes[c.side], err = w.check(ctx, r.topic, client)
			}
			if err != nil {
				return err
			}
			log.Printf("%s, %s, run %d: %s", w.name, c.side, run+1, m)
			runs[c.side] = append(runs[c.side], m)
		}
	}
	result.ours = summary(runs[millrace])
	if len(runs[baseline]) > 0 {
		result.baseline = summary(runs[baseline])
	}
	result.reading, err = measureHere(result.rows, func() error { return r.topic.each(ctx, func(*kgo.Record) {}) })
	if err != nil {
		return err
	}
	if s.opts.profile || !s.results.sinkOutcome(result).met {
		result.profile, err = s.profile(ctx, c, w.name, float64(result.rows)/result.ours.rowsPerSecond, func() error {
			_, err := land(c)
			return err
		})
	}
	s.results.sinks = append(s.results.sinks, result)
	return err
}

func (s *suite) fillTopic(ctx context.Context, r *trial, converters map[string]string) (err error) {
	c, err := s.startWorker(ctx, millrace, workload{})
	if err != nil {
		return err
	}
	defer c.finish(&err)
	config := r.data.sourceConfig(s.kafka.Addr, unwrapped, nil)
	maps.Copy(config, converters)
	if err := c.create(ctx, config); err != nil {
		return err
	}
	for pass := range sinkPasses {
		if _, err := r.catchUp(ctx, c, int64(pass*r.data.rows), int64(r.data.rows)); err != nil {
			return err
		}
		if err := c.stop(ctx); err != nil {
			return err
		}
	}
	return nil
}

// land times a new connector from its start until it has committed every row, which it does once they are in the store.
func (s *suite) land(ctx context.Context, c *benchWorker, config map[string]string, rows int) (m measurement, err error) {
	c.connector = s.unique("sink")
	if err := c.create(ctx, config); err != nil {
		return m, err
	}
	first, err := takeSample(c.PID(), 0)
	if err := errors.Join(err, c.resume(ctx)); err != nil {
		return m, err
	}
	last, err := c.await(ctx, func(ctx context.Context) (int64, error) {
		return s.committed(ctx, c.connector, config["topics"])
	}, int64(rows))
	if err != nil {
		return m, err
	}
	m, err = between(first, last)
	if err != nil {
		return m, err
	}
	m.peakMiB, err = c.memoryMiB(residentPeak)
	return m, errors.Join(err, c.stop(ctx))
}

// committed returns a sink's offset in a topic of one partition.
func (s *suite) committed(ctx context.Context, connector, topicName string) (int64, error) {
	offsets, err := s.admin.FetchOffsets(ctx, "connect-"+connector)
	if errors.Is(err, kerr.GroupIDNotFound) {
		return 0, nil
	}
	return offsets[topicName][0].At, err
}

func sinkConfig(storeURL string) map[string]string {
	config := map[string]string{
		"connector.class":       "io.confluent.connect.s3.S3SinkConnector",
		"store.url":             storeURL,
		"s3.bucket.name":        bucket,
		"s3.region":             servers.S3Region,
		"aws.access.key.id":     servers.S3AccessKey,
		"aws.secret.access.key": servers.S3SecretKey,
		"storage.class":         "io.confluent.connect.s3.storage.S3Storage",
		"format.class":          "io.confluent.connect.s3.format.json.JsonFormat",
		"flush.size":            strconv.Itoa(objectRows),
		"partitioner.class":     "io.confluent.connect.storage.partitioner.TimeBasedPartitioner",
		"path.format":           "'dt'=YYYY-MM-dd/'hour'=HH",
		"partition.duration.ms": "3600000",
		"locale":                "en",
		"timezone":              "UTC",
		"timestamp.extractor":   "RecordField",
		"timestamp.field":       "created_at",
	}
	maps.Copy(config, jsonConverters(false))
	return config
}
