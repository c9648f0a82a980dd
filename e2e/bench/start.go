package main

import (
	"context"
	"log"
	"time"
)

// startResult is a worker with no connector.
type startResult struct{ seconds, idleMiB, anonymousMiB float64 }

func (s *suite) measureStart(ctx context.Context) error {
	found := map[side]startResult{}
	for _, side := range s.sides() {
		result, err := s.measureStartOf(ctx, side)
		if err != nil {
			return err
		}
		log.Printf("start, %s: %+v", side, result)
		found[side] = result
	}
	s.results.start = found
	return nil
}

// measureStartOf times restarts, since the first start also waits for the broker to create topics.
func (s *suite) measureStartOf(ctx context.Context, which side) (result startResult, err error) {
	c, err := s.startWorker(ctx, which, workload{})
	if err != nil {
		return result, err
	}
	defer c.finish(&err)
	var seconds []float64
	for range s.opts.runs {
		if err := c.Terminate(); err != nil {
			return result, err
		}
		began := time.Now()
		if err := c.Restart(ctx); err != nil {
			return result, err
		}
		seconds = append(seconds, time.Since(began).Seconds())
	}
	time.Sleep(2 * time.Second)
	result.seconds = median(seconds)
	result.idleMiB, err = c.memoryMiB(residentNow)
	if err == nil {
		result.anonymousMiB, err = c.memoryMiB(residentAnonymous)
	}
	return result, err
}
