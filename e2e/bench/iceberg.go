package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"slices"
	"time"
)

// The parts that measure the Iceberg sink. -only takes icebergParts for all of them.
const (
	icebergParts = "iceberg"
	idlePart     = "iceberg-idle"
	appendPart   = "iceberg-append"
	mirrorPart   = "iceberg-mirror"
	updatesPart  = "iceberg-updates"
	tablesPart   = "iceberg-tables"
	largePart    = "iceberg-large"
)

var icebergPartNames = []string{idlePart, appendPart, mirrorPart, updatesPart, tablesPart, largePart}

const (
	icebergInterval = 2 * time.Second
	randomUpdates   = 10_000
	smallTables     = 500
	// largeRowFactor gives 20 million rows with the default of -rows.
	largeRowFactor = 100.0 / 3
)

// icebergResults has a zero for what was not measured.
type icebergResults struct {
	idle                     startResult
	appending, java, mirror  measurement
	smallUpdate, largeUpdate measurement
	smallRows, largeRows     int
	manyTables, largeTable   measurement
	profiles                 [][2]string
}

func (s *suite) measureIceberg(ctx context.Context) {
	r := &s.results.iceberg
	s.part(ctx, idlePart, func(ctx context.Context) (err error) {
		r.idle, err = s.measureStartOf(ctx, millrace)
		return err
	})
	s.part(ctx, appendPart, func(ctx context.Context) (err error) {
		r.appending, err = s.measureMix(ctx, appendPart, millrace)
		return errors.Join(err, s.measureJavasAppending(ctx))
	})
	s.part(ctx, mirrorPart, func(ctx context.Context) (err error) {
		r.mirror, err = s.measureMix(ctx, mirrorPart, millrace)
		return errors.Join(err, s.measureJavasAppending(ctx))
	})
	s.part(ctx, updatesPart, func(ctx context.Context) (err error) {
		r.smallRows = s.opts.rows / 3
		r.smallUpdate, err = s.measureUpdates(ctx, r.smallRows)
		if err == nil {
			r.largeUpdate, err = s.measureUpdates(ctx, 10*r.smallRows)
		}
		return err
	})
	s.part(ctx, tablesPart, func(ctx context.Context) (err error) {
		r.manyTables, err = s.measureMemory(ctx, tablesPart, smallTables, s.opts.rows)
		return err
	})
	s.part(ctx, largePart, func(ctx context.Context) (err error) {
		r.largeRows = int(math.Round(largeRowFactor * float64(s.opts.rows)))
		r.largeTable, err = s.measureMemory(ctx, largePart, 1, r.largeRows)
		return err
	})
}

func (s *suite) measureJavasAppending(ctx context.Context) (err error) {
	if s.opts.java && s.results.iceberg.java == (measurement{}) {
		s.results.iceberg.java, err = s.measureMix(ctx, appendPart, java)
	}
	return err
}

// withIcebergSink gives measure a paused sink on a worker of its own, and checks the tables afterwards.
func (s *suite) withIcebergSink(ctx context.Context, part string, which side, tables int, interval time.Duration, measure func(*icebergSink) error) (err error) {
	l, err := s.openLake(ctx)
	if err != nil {
		return err
	}
	c, err := s.startWorker(ctx, millrace, workload{})
	if err != nil {
		return err
	}
	defer c.finish(&err)
	f, err := l.newFeed(ctx, c, tables)
	if err != nil {
		return err
	}
	defer f.client.Close()
	sinkWorker := c
	if which == java {
		sinkWorker, err = s.startWorker(ctx, java, workload{hasIcebergSink: true})
		if err != nil {
			return err
		}
		defer sinkWorker.finish(&err)
	} else if err := errors.Join(c.Terminate(), c.Restart(ctx)); err != nil { // so that its peak is the sink's, not the source's
		return err
	}
	k, err := l.startSink(ctx, sinkWorker, f, part != appendPart, interval)
	if err == nil {
		err = k.pause(ctx)
	}
	if err == nil {
		err = measure(k)
	}
	if err != nil {
		return err
	}
	return k.check(ctx)
}

// pass measures the sink on a new backlog.
func (k *icebergSink) pass(ctx context.Context, name string, rows int, m mix) (measurement, error) {
	if err := k.feed.send(ctx, rows, m); err != nil {
		return measurement{}, err
	}
	result, err := k.catchUp(ctx, rows)
	log.Printf("%s, %s, %d rows: %s", name, k.worker.side, rows, result)
	return result, err
}

// mean counts every pass, since a median would leave out those in which a compaction ran.
func mean(passes []measurement) (m measurement) {
	for _, pass := range passes {
		m.rowsPerSecond += pass.rowsPerSecond / float64(len(passes))
		m.cpuMicrosPerRow += pass.cpuMicrosPerRow / float64(len(passes))
		m.peakMiB = max(m.peakMiB, pass.peakMiB)
	}
	return m
}

// measureMix gives every sink the same records. The first pass warms the JVM, and gives a mirror rows to change.
func (s *suite) measureMix(ctx context.Context, part string, which side) (result measurement, err error) {
	err = s.withIcebergSink(ctx, part, which, 1, icebergInterval, func(k *icebergSink) error {
		_, err := k.pass(ctx, part+", warming up", 2*s.opts.rows, onlyInserts)
		passes := make([]measurement, s.opts.runs)
		for i := 0; i < len(passes) && err == nil; i++ {
			passes[i], err = k.pass(ctx, part, s.opts.rows, usualMix)
		}
		if err != nil {
			return err
		}
		result = mean(passes)
		if which == java {
			return nil
		}
		return s.profileIceberg(ctx, k, part, s.opts.rows, usualMix, result)
	})
	return result, err
}

func (s *suite) profileIceberg(ctx context.Context, k *icebergSink, part string, rows int, m mix, like measurement) error {
	if !s.opts.profile {
		return nil
	}
	if err := k.feed.send(ctx, rows, m); err != nil {
		return err
	}
	top, err := s.profile(ctx, k.worker, part, float64(rows)/like.rowsPerSecond+1, func() error {
		_, err := k.catchUp(ctx, rows)
		return err
	})
	s.results.iceberg.profiles = append(s.results.iceberg.profiles, [2]string{"CPU: " + part, top.cpu}, [2]string{"Heap in use: " + part, top.heap})
	return err
}

func (s *suite) measureUpdates(ctx context.Context, rows int) (result measurement, err error) {
	err = s.withIcebergSink(ctx, updatesPart, millrace, 1, icebergInterval/2, func(k *icebergSink) error {
		_, err := k.pass(ctx, updatesPart+", loading", rows, onlyInserts)
		passes := make([]measurement, 3*s.opts.runs)
		for i := 0; i < len(passes) && err == nil; i++ {
			passes[i], err = k.pass(ctx, updatesPart, randomUpdates, onlyUpdates)
		}
		result = mean(passes)
		return err
	})
	return result, err
}

// measureMemory loads a mirror's tables and then changes them. The result is that of the loading, with the peak of both.
func (s *suite) measureMemory(ctx context.Context, part string, tables, rows int) (result measurement, err error) {
	err = s.withIcebergSink(ctx, part, millrace, tables, 5*icebergInterval, func(k *icebergSink) error {
		loading, err := k.pass(ctx, part+", loading", rows, onlyInserts)
		if err != nil {
			return err
		}
		changing, err := k.pass(ctx, part, s.opts.rows/2, usualMix)
		if err != nil {
			return err
		}
		result, result.peakMiB = loading, changing.peakMiB
		return s.profileIceberg(ctx, k, part, s.opts.rows/2, usualMix, changing)
	})
	return result, err
}

func (r *icebergResults) print() {
	var rows [][]string
	add := func(measured bool, work, figure string, against outcome) {
		if measured {
			rows = append(rows, []string{work, figure, against.String()})
		}
	}
	againstJava := func(ours measurement, target float64) outcome {
		if r.java.cpuMicrosPerRow == 0 {
			return outcome{"-", true}
		}
		return atMost(ours.cpuMicrosPerRow/r.java.cpuMicrosPerRow, target, "%.2f of Java's CPU (target %.2f)")
	}
	withPeak := func(m measurement) string { return fmt.Sprintf("%s, peak %.0f MiB", m.cell(), m.peakMiB) }
	add(r.java.peakMiB > 0, "Java's sink appends", withPeak(r.java), outcome{"-", true})
	add(r.appending.peakMiB > 0, "Appending", withPeak(r.appending), againstJava(r.appending, targetAppendCPU))
	add(r.mirror.peakMiB > 0, "Mirroring 50% inserts, 40% updates and 10% deletes", withPeak(r.mirror), againstJava(r.mirror, targetMirrorCPU))
	add(r.largeUpdate.peakMiB > 0, fmt.Sprintf("%d random updates of %d and of %d rows", randomUpdates, r.smallRows, 10*r.smallRows),
		fmt.Sprintf("%.1f and %.1f µs a row", r.smallUpdate.cpuMicrosPerRow, r.largeUpdate.cpuMicrosPerRow),
		atMost(r.largeUpdate.cpuMicrosPerRow/r.smallUpdate.cpuMicrosPerRow, targetUpdateGrowth, "%.2f times the CPU (target %g)"))
	const budget = "%.0f MiB resident (the default budget is %g)"
	add(r.manyTables.peakMiB > 0, fmt.Sprintf("Mirroring %d small tables", smallTables), r.manyTables.cell(), atMost(r.manyTables.peakMiB, defaultBudgetMiB, budget))
	add(r.largeTable.peakMiB > 0, fmt.Sprintf("Mirroring a table of %d rows", r.largeRows), r.largeTable.cell(), atMost(r.largeTable.peakMiB, defaultBudgetMiB, budget))
	add(r.idle.idleMiB > 0, "A worker without the sink, idle", fmt.Sprintf("%.1f MiB anonymous", r.idle.anonymousMiB),
		atMost(r.idle.idleMiB, targetIdleMiB, "%.1f MiB resident (target %g)"))
	printTable("The Iceberg sink", []string{"Work", "Rows a second / CPU µs a row", "Against the target"}, rows)
}

func expandParts(parts []string) []string {
	if i := slices.Index(parts, icebergParts); i >= 0 {
		return slices.Replace(parts, i, i+1, icebergPartNames...)
	}
	return parts
}
