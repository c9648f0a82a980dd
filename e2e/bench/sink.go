package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"log"
	"maps"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
)

const (
	objectRows = 20_000
	bucket     = "bench"
	// sinkPasses is how many times the source writes its rows for the sink, whose start is timed too.
	sinkPasses = 3
)

type sinkResult struct {
	rows          int
	ours, reading measurement
	// baseline is zero without -baseline.
	baseline measurement
	profile  profiles
}

// lineSum is a checksum of lines in any order.
type lineSum struct{ count, sum uint64 }

func (l *lineSum) add(line []byte) {
	l.count++
	l.sum += maphash.Bytes(hashSeed, line)
}

func (s *suite) measureSink(ctx context.Context) (err error) {
	r, err := s.newTrial(ctx, workload{}, "CreateTime")
	if err != nil {
		return err
	}
	if err := s.fillTopic(ctx, r); err != nil {
		return err
	}
	store, err := servers.StartMinIO(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	client := servers.S3Client(store.URL)
	if _, err := client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: new(bucket)}); err != nil {
		return err
	}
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

	result := sinkResult{rows: sinkPasses * r.data.rows}
	runs := map[side][]measurement{}
	land := func(c *benchWorker) (measurement, error) {
		if err := emptyBucket(ctx, client); err != nil {
			return measurement{}, err
		}
		return s.land(ctx, c, sinkConfig(r.topic.name, store.URL), result.rows)
	}
	for run := range s.opts.runs {
		for _, c := range workers {
			m, err := land(c)
			if err != nil {
				return err
			}
			log.Printf("sink, %s, run %d: %s", c.side, run+1, m)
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
	if err := checkLanded(ctx, r.topic, client); err != nil {
		return err
	}
	s.results.sink = &result
	if s.opts.profile || s.results.sinkMissesATarget() {
		result.profile, err = s.profile(ctx, c, sinkPart, float64(result.rows)/result.ours.rowsPerSecond, func() error {
			_, err := land(c)
			return err
		})
	}
	return err
}

func (s *suite) fillTopic(ctx context.Context, r *trial) (err error) {
	c, err := s.startWorker(ctx, millrace, workload{})
	if err != nil {
		return err
	}
	defer c.finish(&err)
	if err := c.create(ctx, r.data.sourceConfig(s.kafka.Addr, unwrapped, throughputTuning)); err != nil {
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
		offsets, err := s.admin.FetchOffsets(ctx, "connect-"+c.connector)
		if errors.Is(err, kerr.GroupIDNotFound) {
			return 0, nil
		}
		return offsets[config["topics"]][0].At, err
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

// emptyBucket keeps a run from comparing its objects with the last run's, in place of writing them.
func emptyBucket(ctx context.Context, client *s3.Client) error {
	keys, err := servers.Keys(ctx, client, bucket)
	for i := 0; i < len(keys) && err == nil; i++ {
		_, err = client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: new(bucket), Key: &keys[i]})
	}
	return err
}

func checkLanded(ctx context.Context, source topic, client *s3.Client) error {
	var sent, landed lineSum
	if err := source.each(ctx, func(r *kgo.Record) { sent.add(r.Value) }); err != nil {
		return err
	}
	objects, err := servers.Objects(ctx, client, bucket)
	for _, content := range objects {
		for line := range bytes.Lines(content) {
			landed.add(bytes.TrimSuffix(line, []byte("\n")))
		}
	}
	if err == nil && landed != sent {
		return fmt.Errorf("the bucket's %d lines are not the topic's %d records", landed.count, sent.count)
	}
	return err
}

func sinkConfig(topicName, storeURL string) map[string]string {
	config := map[string]string{
		"connector.class":       "io.confluent.connect.s3.S3SinkConnector",
		"topics":                topicName,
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
