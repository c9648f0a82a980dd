package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	liveRowsPerSecond = 300
	// The first live rows are not timed, since they take paths that a backlog does not.
	liveWarmUpRows = 2 * liveRowsPerSecond
	liveRows       = liveWarmUpRows + 6*liveRowsPerSecond
)

// latencyTuning holds the extra settings of Java's tuned case.
var latencyTuning = map[bool]map[string]string{true: {"poll.interval.ms": "1", "producer.override.linger.ms": "0"}}

type latencyCase struct {
	side  side
	tuned bool
}

type percentiles struct{ p50, p99 float64 }

func (s *suite) measureLatency(ctx context.Context) error {
	r, err := s.newTrial(ctx, workload{shape: shape{rowFactor: 0.25}}, "LogAppendTime")
	if err != nil {
		return err
	}
	found := map[latencyCase]percentiles{}
	for _, side := range s.sides() {
		if err := s.measureLatencyOf(ctx, r, side, found); err != nil {
			return err
		}
	}
	s.results.latency = found
	return s.dropData() // The live rows have changed it.
}

func (s *suite) measureLatencyOf(ctx context.Context, r *trial, which side, found map[latencyCase]percentiles) (err error) {
	c, err := s.startWorker(ctx, which, workload{})
	if err != nil {
		return err
	}
	defer c.finish(&err)
	for _, tuned := range []bool{false, true} {
		if tuned && which == millrace {
			continue
		}
		c.connector = s.unique("live")
		base, err := r.topic.empty(ctx)
		if err := errors.Join(err, c.create(ctx, r.data.sourceConfig(s.kafka.Addr, unwrapped, latencyTuning[tuned]))); err != nil {
			return err
		}
		if _, err := r.catchUp(ctx, c, base, int64(r.data.rows)); err != nil { // The backlog warms a JVM up.
			return err
		}
		millis, err := r.timeLiveRows(ctx, c)
		if err := errors.Join(err, c.stop(ctx)); err != nil {
			return err
		}
		slices.Sort(millis)
		p := percentiles{p50: millis[len(millis)/2], p99: millis[len(millis)*99/100]}
		log.Printf("latency, %s, tuned %t: %+v", which, tuned, p)
		found[latencyCase{which, tuned}] = p
	}
	return nil
}

// timeLiveRows returns the milliseconds from sending each INSERT to the broker's append.
func (r *trial) timeLiveRows(ctx context.Context, c *benchWorker) (millis []float64, err error) {
	base, err := r.topic.empty(ctx)
	if err != nil {
		return nil, err
	}
	sent, err := r.data.insertSteadily(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := c.await(ctx, r.topic.end, base+liveRows); err != nil {
		return nil, err
	}
	if err := r.topic.each(ctx, func(record *kgo.Record) {
		var key struct{ ID int }
		if json.Unmarshal(record.Key, &key) == nil && !sent[key.ID].IsZero() {
			// The broker drops the fraction of a millisecond, which is a half on average.
			millis = append(millis, record.Timestamp.Sub(sent[key.ID]).Seconds()*1000+0.5)
		}
	}); err != nil {
		return nil, err
	}
	if len(millis) != liveRows {
		return nil, fmt.Errorf("%s wrote %d records for %d live rows", c.side, len(millis), liveRows)
	}
	return millis[liveWarmUpRows:], nil
}

// insertSteadily returns when it sent each id.
func (d *dataset) insertSteadily(ctx context.Context) (map[int]time.Time, error) {
	conn, err := d.db.Connect(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	random := rand.New(rand.NewPCG(2, 0))
	sent := map[int]time.Time{}
	began := time.Now()
	for n := range liveRows {
		statement := "INSERT INTO " + d.table(0) + " VALUES " + d.tuple(random, d.rows)
		time.Sleep(time.Until(began.Add(time.Duration(n) * time.Second / liveRowsPerSecond)))
		sent[d.rows] = time.Now()
		if _, err := conn.Execute(statement); err != nil {
			return nil, err
		}
		d.rows++
	}
	return sent, nil
}
