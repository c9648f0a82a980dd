package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
)

const waitTimeout = 3 * time.Minute

// suite is the broker that all parts share, and what they have found.
type suite struct {
	opts  options
	kafka *servers.Kafka
	admin *kadm.Client
	// data is the one MySQL server that runs at a time.
	data  *dataset
	names int
	// lake is nil until a part needs it.
	lake *lake

	results  results
	failures []error
}

func newSuite(ctx context.Context, opts options) (*suite, error) {
	machine, err := describeMachine(ctx)
	if err != nil {
		return nil, err
	}
	kafka, err := servers.StartKafka(ctx, servers.KafkaOptions{FullSpeed: true})
	if err != nil {
		return nil, err
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(kafka.Addr), kgo.MetadataMinAge(100*time.Millisecond))
	if err != nil {
		return nil, errors.Join(err, kafka.Close())
	}
	return &suite{opts: opts, kafka: kafka, admin: kadm.NewClient(client), results: results{machine: machine}}, nil
}

func (s *suite) close() error {
	s.admin.Close()
	return errors.Join(s.dropData(), s.dropLake(), s.kafka.Close())
}

// measure takes the parts that are held against Java first, in case time runs out.
func (s *suite) measure(ctx context.Context) {
	sources := func(wanted func(workload) bool) {
		for _, w := range workloads {
			if wanted(w) {
				s.part(ctx, w.name, func(ctx context.Context) error { return s.measureSource(ctx, w) })
			}
		}
	}
	s.part(ctx, startPart, s.measureStart)
	s.part(ctx, latencyPart, s.measureLatency)
	sources(workload.hasTargets)
	for _, w := range sinkWorkloads {
		s.part(ctx, w.name, func(ctx context.Context) error { return s.measureSink(ctx, w) })
	}
	sources(func(w workload) bool { return !w.hasTargets() })
	s.part(ctx, jsonPipelinePart, s.measureJSONPipeline)
	s.part(ctx, mirrorPipelinePart, s.measureMirrorPipeline)
	s.measureIceberg(ctx)
}

// part lets the suite go on after a failure, since a whole run takes long.
func (s *suite) part(ctx context.Context, name string, measure func(context.Context) error) {
	if !slices.Contains(s.opts.parts, name) {
		return
	}
	began, err := time.Now(), ctx.Err()
	if err == nil {
		err = measure(ctx)
	}
	if err != nil {
		s.failures = append(s.failures, fmt.Errorf("%s: %w", name, err))
		s.results.unmeasured = append(s.results.unmeasured, name)
		log.Printf("%s FAILED: %.300v", name, err)
		return
	}
	log.Printf("%s took %.0f s", name, time.Since(began).Seconds())
}

func (s *suite) unique(prefix string) string {
	s.names++
	return fmt.Sprintf("%s%d", prefix, s.names)
}
