// Command bench measures Millrace beside Debezium and Iceberg's sink on Java's worker, and beside the limits that MySQL and Kafka set.
// Run it with `make bench`. It reports progress on standard error, and prints Markdown tables at the end.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// The parts that are not a source's workloads.
const (
	latencyPart = "latency"
	startPart   = "start"
)

type options struct {
	binary, baseline, profiles string
	parts                      []string
	rows, runs                 int
	java, profile              bool
	within                     time.Duration
}

func partNames() []string {
	names := []string{latencyPart, startPart, jsonPipelinePart, mirrorPipelinePart}
	for _, w := range sinkWorkloads {
		names = append(names, w.name)
	}
	for _, w := range workloads {
		names = append(names, w.name)
	}
	return append(names, icebergPartNames...)
}

func main() {
	var opts options
	flag.StringVar(&opts.binary, "millrace", "bin/millrace", "the millrace program")
	flag.StringVar(&opts.baseline, "baseline", "", "another millrace program, whose sink is measured in turn with this one's")
	flag.StringVar(&opts.profiles, "profiles", "bin/profiles", "the folder for profiles")
	only := flag.String("only", "unwrapped,wide", "what to measure: all, "+icebergParts+", or some of "+strings.Join(partNames(), ","))
	flag.IntVar(&opts.rows, "rows", 600_000, "the usual number of rows in a run; other sizes follow from it")
	flag.IntVar(&opts.runs, "runs", 3, "timed runs of each worker")
	flag.BoolVar(&opts.java, "java", false, "also run Debezium and Iceberg's sink on Java's worker, with the java on PATH")
	flag.BoolVar(&opts.profile, "profile", false, "profile every workload, and not only those that miss a target")
	flag.DurationVar(&opts.within, "within", 2*time.Hour, "when to give up and print what has been measured")
	flag.Parse()
	opts.parts = expandParts(strings.Split(strings.ReplaceAll(*only, " ", ""), ","))
	if *only == "all" {
		opts.parts = partNames()
	}
	log.SetFlags(log.Ltime)

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, opts)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "The benchmark failed:", err)
		os.Exit(1)
	}
}

func (o options) validate() error {
	switch {
	case runtime.GOOS != "linux":
		return errors.New("it reads other processes' CPU time and memory, so it needs Linux")
	case flag.NArg() > 0:
		return fmt.Errorf("unexpected argument %q", flag.Arg(0))
	case o.rows < objectRows || o.rows%objectRows != 0:
		return fmt.Errorf("-rows must be a positive multiple of %d", objectRows)
	case o.runs < 1:
		return errors.New("-runs must be positive")
	}
	for _, part := range o.parts {
		if !slices.Contains(partNames(), part) {
			return fmt.Errorf("-only names %q; choose all, or some of %s", part, strings.Join(partNames(), ","))
		}
	}
	return nil
}

func run(ctx context.Context, opts options) (err error) {
	if err := opts.validate(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, opts.within)
	defer cancel()
	// Linux maps the linker's own output in larger pieces than an installed program, which would count 5 MiB more as resident.
	dir, err := os.MkdirTemp("", "millrace-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	installed := filepath.Join(dir, "millrace")
	if out, err := exec.CommandContext(ctx, "install", opts.binary, installed).CombinedOutput(); err != nil {
		return fmt.Errorf("installing %s: %w: %s", opts.binary, err, out)
	}
	opts.binary = installed
	s, err := newSuite(ctx, opts)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.close()) }()
	s.measure(ctx)
	s.results.print(opts)
	return errors.Join(s.failures...)
}
