package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"maps"

	"github.com/twmb/franz-go/pkg/sr/srfake"
)

// sourceResult is what one workload gave. java is nil if Java did not run it.
type sourceResult struct {
	workload
	rows, columns, valueBytes int
	ours, reading, floor      measurement
	java                      *measurement
	allocationsPerRow         float64
	profile                   profiles
}

// trial is a workload with the dataset and the topic that it runs on.
type trial struct {
	workload
	data  *dataset
	topic topic
}

func (s *suite) newTrial(ctx context.Context, w workload, timestampType string) (*trial, error) {
	data, err := s.datasetFor(ctx, w.shape)
	if err != nil {
		return nil, err
	}
	target, err := s.newTopic(ctx, data.topicName(), w.partitions, timestampType)
	return &trial{workload: w, data: data, topic: target}, err
}

func (s *suite) measureSource(ctx context.Context, w workload) (err error) {
	r, err := s.newTrial(ctx, w, "CreateTime")
	if err != nil {
		return err
	}
	config := r.data.sourceConfig(s.kafka.Addr, w.format, w.connector)
	if w.format == avro {
		registry := srfake.New()
		defer registry.Close()
		maps.Copy(config, avroConverters(registry.URL()))
	}
	var workers []*benchWorker
	for _, side := range s.sides() {
		if side == java && !w.hasTargets() {
			continue
		}
		if side == java {
			maps.Copy(config, javaTuning)
		}
		if w.snapshot { // It must not add to the history that the other workloads start from.
			config["schema.history.internal.kafka.topic"] = s.unique("history")
		}
		c, startErr := s.startWorker(ctx, side, w)
		if startErr != nil {
			return startErr
		}
		defer c.finish(&err)
		if err := c.create(ctx, config); err != nil {
			return err
		}
		workers = append(workers, c)
	}
	result, err := s.alternate(ctx, r, workers)
	if err != nil {
		return err
	}
	if s.opts.profile || s.results.missesATarget(result) {
		seconds := float64(result.rows)/result.ours.rowsPerSecond + result.ours.firstSeconds
		result.profile, err = s.profile(ctx, workers[0], w.name, seconds, func() error {
			_, err := r.measurePass(ctx, workers[0])
			return err
		})
	}
	s.results.sources = append(s.results.sources, result)
	return err
}

// alternate lets the workers take turns, so that a slow period of the machine affects them all.
func (s *suite) alternate(ctx context.Context, r *trial, workers []*benchWorker) (sourceResult, error) {
	result := sourceResult{workload: r.workload, rows: r.data.rows, columns: r.data.columns()}
	first, written, err := r.warmUp(ctx, workers)
	if err != nil {
		return result, err
	}
	result.valueBytes = written.valueBytes / result.rows
	runs := s.opts.runs
	timed := map[side][]measurement{}
	if r.once {
		runs = 0
		timed[millrace] = []measurement{first}
	}
	before, err := workers[0].allocations(ctx)
	if err != nil {
		return result, err
	}
	for run := range runs {
		for _, c := range workers {
			m, err := r.measurePassAndStop(ctx, c)
			if err != nil {
				return result, err
			}
			log.Printf("%s, run %d, %s: %s", r.name, run+1, c.side, m)
			timed[c.side] = append(timed[c.side], m)
		}
	}
	after, err := workers[0].allocations(ctx)
	if err != nil {
		return result, err
	}
	result.ours = summary(timed[millrace])
	if runs > 0 {
		result.allocationsPerRow = (after - before) / float64(runs*result.rows)
	}
	if len(timed[java]) > 0 {
		result.java = new(summary(timed[java]))
	}
	result.reading, result.floor, err = s.limits(ctx, r, written.sample)
	return result, err
}

// warmUp makes the pass in which a JVM compiles its code, and checks that all workers write the same records. It
// returns what the first one did.
func (r *trial) warmUp(ctx context.Context, workers []*benchWorker) (first measurement, ours *digest, err error) {
	for _, c := range workers {
		m, err := r.measurePassAndStop(ctx, c)
		if err != nil {
			return first, nil, err
		}
		log.Printf("%s, first pass, %s: %s", r.name, c.side, m)
		written := &digest{snapshot: r.snapshot}
		if err := r.topic.each(ctx, written.add); err != nil {
			return first, nil, err
		}
		if len(written.hashes) != r.data.rows {
			return first, nil, fmt.Errorf("%s wrote %d records for %d rows", c.side, len(written.hashes), r.data.rows)
		}
		if ours == nil {
			first, ours = m, written
		} else if err := ours.compare(written); err != nil {
			return first, nil, err
		}
	}
	return first, ours, nil
}

// measurePassAndStop also leaves the connector stopped.
func (r *trial) measurePassAndStop(ctx context.Context, c *benchWorker) (measurement, error) {
	m, err := r.measurePass(ctx, c)
	if err != nil {
		return m, err
	}
	return m, c.stop(ctx)
}

// measurePass measures a worker from the first tenth of the rows to the last.
func (r *trial) measurePass(ctx context.Context, c *benchWorker) (measurement, error) {
	base, err := r.topic.empty(ctx)
	if err != nil {
		return measurement{}, err
	}
	return r.catchUp(ctx, c, base, int64(r.data.rows))
}

func (r *trial) catchUp(ctx context.Context, c *benchWorker, base, rows int64) (m measurement, err error) {
	offsets := r.data.offsets
	if r.snapshot {
		offsets = nil
	}
	if err := c.rewind(ctx, offsets); err != nil {
		return m, err
	}
	resumed, err := takeSample(c.PID(), base)
	if err := errors.Join(err, c.resume(ctx)); err != nil {
		return m, err
	}
	var marks [3]sample
	for i, goal := range []int64{1, rows / 10, rows} {
		marks[i], err = c.await(ctx, r.topic.end, base+goal)
		if err != nil {
			return m, err
		}
	}
	m, err = between(marks[1], marks[2])
	if err != nil {
		return m, err
	}
	m.firstSeconds = marks[0].at.Sub(resumed.at).Seconds()
	m.peakMiB, err = c.memoryMiB(residentPeak)
	return m, err
}
