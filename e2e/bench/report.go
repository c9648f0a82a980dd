package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
)

type results struct {
	machine    string
	sources    []sourceResult
	sinks      []sinkResult
	pipelines  []pipelineResult
	latency    map[latencyCase]percentiles
	start      map[side]startResult
	iceberg    icebergResults
	unmeasured []string
}

func (r *results) source(name string) *sourceResult {
	for i := range r.sources {
		if r.sources[i].name == name {
			return &r.sources[i]
		}
	}
	return nil
}

func describeMachine(ctx context.Context) (string, error) {
	cpus, err := os.ReadFile("/proc/cpuinfo")
	if err != nil {
		return "", err
	}
	model := runtime.GOARCH
	for line := range strings.Lines(string(cpus)) {
		if label, value, _ := strings.Cut(line, ":"); strings.TrimSpace(label) == "model name" {
			model = strings.TrimSpace(value)
		}
	}
	version, err := exec.CommandContext(ctx, "java", "--version").Output()
	if err != nil {
		return "", fmt.Errorf("java --version: %w; Apache Kafka needs Java 17 or later on PATH", err)
	}
	jvm, _, _ := strings.Cut(string(version), "\n")
	return fmt.Sprintf("%d cores (%s), Linux, %s, %s", runtime.NumCPU(), model, runtime.Version(), jvm), nil
}

func (r *results) print(opts options) {
	fmt.Printf("\n## Machine\n\n%s. %d rows; medians of %d runs.\n", r.machine, opts.rows, opts.runs)
	r.printAgainstJava()
	r.printLimits()
	r.printSinks()
	r.printPipelines()
	r.iceberg.print()
	r.printLatency()
	r.printStart()
	r.printProfiles()
	if len(r.unmeasured) > 0 {
		fmt.Printf("\n**Failed or not measured:** %s.\n", strings.Join(r.unmeasured, ", "))
	}
}

// printTable prints nothing if there are no rows.
func printTable(heading string, columns []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	fmt.Printf("\n## %s\n\n| %s |\n|%s\n", heading, strings.Join(columns, " | "), strings.Repeat("---|", len(columns)))
	for _, row := range rows {
		fmt.Printf("| %s |\n", strings.Join(row, " | "))
	}
}

// cell is rows a second, and CPU µs a row.
func (m measurement) cell() string {
	rate, cost := fmt.Sprintf("%.0fk", m.rowsPerSecond/1000), fmt.Sprintf("%.2f", m.cpuMicrosPerRow)
	if m.rowsPerSecond < 10_000 {
		rate = fmt.Sprintf("%.0f", m.rowsPerSecond)
	}
	if m.cpuMicrosPerRow >= 100 {
		cost = fmt.Sprintf("%.0f", m.cpuMicrosPerRow)
	}
	return rate + " / " + cost
}

func (r *results) printAgainstJava() {
	var rows [][]string
	for _, s := range r.sources {
		if s.java != nil {
			rows = append(rows, []string{
				s.title, s.ours.cell(), s.java.cell(), s.cpuOutcome().String(), s.rateOutcome().String(),
				fmt.Sprintf("%s and %.0f", s.peakOutcome(), s.java.peakMiB),
			})
		}
	}
	printTable("The source against Java", []string{"Work", "Millrace", "Java", "Less CPU", "More rows/s", "Peak MiB of each"}, rows)
}

func (r *results) printLimits() {
	var rows [][]string
	for _, s := range r.sources {
		rows = append(rows, []string{
			s.title, fmt.Sprint(s.rows), fmt.Sprint(s.valueBytes), s.ours.cell(), s.reading.cell(), s.floor.cell(),
			s.peakOutcome().String(), s.firstOutcome().String(),
		})
	}
	printTable("The source against its limits",
		[]string{"Work", "Rows", "Bytes a value", "Millrace", "Reading alone", "Floor", "Peak MiB", "First record, s"}, rows)
	fmt.Println()
	for _, s := range r.sources {
		if tables, ok := r.tablesOutcome(s); ok {
			fmt.Printf("- %s: a row takes %s.\n", s.title, tables)
		}
	}
	if one, two := r.source("one-core"), r.source("two-cores"); one != nil && two != nil {
		fmt.Printf("- Two cores give %.2f times the rate of one. MySQL and Kafka run on the same %d.\n", two.ours.rowsPerSecond/one.ours.rowsPerSecond, runtime.NumCPU())
	}
	if narrow, wide := r.source("unwrapped"), r.source("wide"); narrow != nil && wide != nil {
		perColumn := (wide.allocationsPerRow - narrow.allocationsPerRow) / float64(wide.columns-narrow.columns)
		fmt.Printf("- A row takes %.2f allocations, and each further column %s.\n", narrow.allocationsPerRow,
			outcome{fmt.Sprintf("%.3f (target: no allocation per column)", perColumn), perColumn < targetPerColumn})
	}
}

func (r *results) printSinks() {
	columns := []string{"Lands as", "Rows", "Millrace", "Reading alone", "Peak MiB", "Bytes a row", "Less CPU than Java's unwrapped source"}
	var rows [][]string
	for i, s := range r.sinks {
		row := []string{
			s.title, fmt.Sprint(s.rows), s.ours.cell(), s.reading.cell(), fmt.Sprintf("%.0f", s.ours.peakMiB),
			fmt.Sprintf("%.1f", float64(s.sizes[millrace])/float64(s.rows)), r.sinkOutcome(s).String(),
		}
		if s.sizes[baseline] > 0 {
			if i == 0 {
				columns = append(columns, "Baseline", "Its peak MiB", "Objects against its")
			}
			growth := atMost(float64(s.sizes[millrace])/float64(s.sizes[baseline]), targetObjectGrowth, "%.3f (target %g)")
			row = append(row, s.baseline.cell(), fmt.Sprintf("%.0f", s.baseline.peakMiB), growth.String())
		}
		rows = append(rows, row)
	}
	printTable("The S3 sink", columns, rows)
}

func (r *results) printLatency() {
	if r.latency == nil {
		return
	}
	var rows [][]string
	for _, settings := range []struct {
		title  string
		tuned  bool
		target float64
	}{{"Defaults", false, targetLatency}, {"`poll.interval.ms=1`, `linger.ms=0`", true, 1}} {
		ours := r.latency[latencyCase{millrace, false}]
		row := []string{settings.title, fmt.Sprintf("%.1f / %.1f", ours.p50, ours.p99), "-", "-"}
		if theirs, ok := r.latency[latencyCase{java, settings.tuned}]; ok {
			row[2], row[3] = fmt.Sprintf("%.1f / %.1f", theirs.p50, theirs.p99), atLeast(theirs.p99/ours.p99, settings.target).String()
		}
		rows = append(rows, row)
	}
	printTable("Latency", []string{"Java's settings", "Millrace, p50 / p99 ms", "Java", "Lower p99"}, rows)
}

func (r *results) printStart() {
	if r.start == nil {
		return
	}
	ours := r.start[millrace]
	seconds := []string{"Start-up, s", fmt.Sprintf("%.2f", ours.seconds), "-", "-"}
	idle := []string{"Idle memory, MiB", fmt.Sprintf("%.0f", ours.idleMiB), "-", "-"}
	if theirs, ok := r.start[java]; ok {
		seconds[2], seconds[3] = fmt.Sprintf("%.2f", theirs.seconds), atLeast(theirs.seconds/ours.seconds, targetStart).String()
		idle[2], idle[3] = fmt.Sprintf("%.0f", theirs.idleMiB), atLeast(theirs.idleMiB/ours.idleMiB, targetStart).String()
	}
	printTable("Start-up and idle memory", []string{"", "Millrace", "Java", "Less"}, [][]string{seconds, idle})
}

func (r *results) printProfiles() {
	show := func(title, top string) {
		if top != "" {
			fmt.Printf("\n### %s\n\n```\n%s```\n", title, top)
		}
	}
	for _, s := range r.sources {
		if s.peakOutcome().met || r.missesASpeedTarget(s) {
			show("CPU: "+s.title, s.profile.cpu)
		}
		if !s.peakOutcome().met {
			show("Heap in use: "+s.title, s.profile.heap)
		}
	}
	for _, p := range r.iceberg.profiles {
		show(p[0], p[1])
	}
	for _, s := range r.sinks {
		show("CPU: the sink, "+s.title, s.profile.cpu)
	}
}
