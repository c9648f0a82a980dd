package partition

import (
	"slices"
	"time"
)

// Calendar lists a time partitioner's directories. It is for one goroutine at a time.
// Times are in milliseconds since the epoch.
type Calendar struct {
	times *byTime
	names *Names
}

// Calendar returns nil unless time alone decides a record's directory.
func (c *Config) Calendar() *Calendar {
	if c.build == nil {
		return nil
	}
	if times, alone := c.New().(*byTime); alone {
		return &Calendar{times, &c.Names}
	}
	return nil
}

// Duration is partition.duration.ms.
func (c *Calendar) Duration() int64 { return c.times.duration }

// Span is a directory, and a time that lies in it.
type Span struct {
	Path string
	Time int64
}

// Closed lists the directories that no record with a time of until or later can land in. It starts
// with the directory of from. next is a time in the first directory that is not listed.
func (c *Calendar) Closed(from, until int64) (closed []Span, next int64) {
	// A change of the zone's offset can shorten a directory's span of time, but not below this step.
	step := min(c.times.duration, time.Minute.Milliseconds())
	open := []string{c.times.path(until)}
	// When clocks go back, the same directories are used again.
	horizon := until + 2*time.Hour.Milliseconds()
	zoneOffset := func(at int64) int64 { return c.times.zone.Local(at) - at }
	if zoneOffset(horizon) != zoneOffset(until) {
		for at := until; at < horizon; at += step {
			open = append(open, c.times.path(at))
		}
	}
	for next = from; next < until; next += step {
		path := c.times.path(next)
		if slices.Contains(open, path) {
			return closed, next
		}
		path = c.names.Path(path)
		if len(closed) == 0 || closed[len(closed)-1].Path != path {
			closed = append(closed, Span{path, next})
		}
	}
	return closed, max(from, until)
}
