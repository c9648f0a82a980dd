package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

type measurement struct {
	rowsPerSecond, cpuMicrosPerRow float64
	// peakMiB is the process's highest so far, and firstSeconds the wait for the first record.
	peakMiB, firstSeconds float64
}

func (m measurement) String() string {
	return fmt.Sprintf("%.0f rows/s, %.2f µs/row, peak %.0f MiB", m.rowsPerSecond, m.cpuMicrosPerRow, m.peakMiB)
}

// summary has the medians of some runs, and their highest peak.
func summary(runs []measurement) measurement {
	var rates, costs, peaks, firsts []float64
	for _, m := range runs {
		rates = append(rates, m.rowsPerSecond)
		costs = append(costs, m.cpuMicrosPerRow)
		peaks = append(peaks, m.peakMiB)
		firsts = append(firsts, m.firstSeconds)
	}
	return measurement{median(rates), median(costs), slices.Max(peaks), median(firsts)}
}

func median(values []float64) float64 {
	values = slices.Sorted(slices.Values(values))
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// sample is how far a process had come at some time.
type sample struct {
	rows int64
	at   time.Time
	cpu  time.Duration
}

func takeSample(pid int, rows int64) (sample, error) {
	// Linux numbers the clock of a process's user and system time like this; see clock_getcpuclockid(3).
	const schedulerClock = 2
	var cpu unix.Timespec
	err := unix.ClockGettime(int32(^pid<<3|schedulerClock), &cpu)
	return sample{rows: rows, at: time.Now(), cpu: time.Duration(cpu.Nano())}, err
}

func between(first, last sample) (measurement, error) {
	rows := float64(last.rows - first.rows)
	if rows <= 0 {
		return measurement{}, fmt.Errorf("%d rows pass too quickly to measure; raise -rows", last.rows)
	}
	return measurement{
		rowsPerSecond:   rows / last.at.Sub(first.at).Seconds(),
		cpuMicrosPerRow: float64((last.cpu - first.cpu).Microseconds()) / rows,
	}, nil
}

// measureHere measures work that this process does.
func measureHere(rows int, work func() error) (measurement, error) {
	first, err := takeSample(os.Getpid(), 0)
	if err == nil {
		err = work()
	}
	if err != nil {
		return measurement{}, err
	}
	last, err := takeSample(os.Getpid(), int64(rows))
	if err != nil {
		return measurement{}, err
	}
	return between(first, last)
}

// await samples the worker as soon as progress reaches goal.
func (c *benchWorker) await(ctx context.Context, progress func(context.Context) (int64, error), goal int64) (sample, error) {
	moved, asked := time.Now(), time.Now() // when progress last rose, and when the status was last read
	latest := int64(-1)
	for {
		now, err := progress(ctx)
		switch {
		case err != nil:
			return sample{}, err
		case now >= goal:
			return takeSample(c.PID(), now)
		case now > latest:
			latest = now
			moved, asked = time.Now(), time.Now()
		case time.Since(moved) > waitTimeout:
			return sample{}, fmt.Errorf("%s has stood at %d of %d for %s", c.side, now, goal, waitTimeout)
		case time.Since(asked) > 5*time.Second:
			if err := c.failure(ctx); err != nil {
				return sample{}, err
			}
			asked = time.Now()
		}
		time.Sleep(15 * time.Millisecond)
	}
}

// The lines of /proc/PID/status.
const (
	residentNow  = "VmRSS:"
	residentPeak = "VmHWM:"
	// residentAnonymous leaves out the pages of the program's file, which Linux shares and can drop.
	residentAnonymous = "RssAnon:"
)

func (c *benchWorker) memoryMiB(label string) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", c.PID()))
	if err != nil {
		return 0, err
	}
	kib, err := numberAfter(string(status), label)
	return kib / 1024, err
}

func numberAfter(text, label string) (float64, error) {
	_, rest, _ := strings.Cut(text, label)
	var number float64
	if _, err := fmt.Sscan(rest, &number); err != nil {
		return 0, fmt.Errorf("read the number after %q: %w", label, err)
	}
	return number, nil
}
