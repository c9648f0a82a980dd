package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/sync/errgroup"
)

// profiles holds the top entries of a pass's CPU profile, and of the heap that was in use at its end.
type profiles struct{ cpu, heap string }

// profile saves Millrace's profiles of one more pass, which takes about the given time.
func (s *suite) profile(ctx context.Context, c *benchWorker, name string, seconds float64, pass func() error) (top profiles, err error) {
	if err := os.MkdirAll(s.opts.profiles, 0o750); err != nil {
		return top, err
	}
	cpuFile, heapFile := filepath.Join(s.opts.profiles, name+"-cpu.pprof"), filepath.Join(s.opts.profiles, name+"-heap.pprof")
	var both errgroup.Group
	both.Go(func() error {
		return c.saveProfile(ctx, fmt.Sprint("profile?seconds=", math.Ceil(seconds+0.5)), cpuFile)
	})
	both.Go(pass)
	if err := both.Wait(); err != nil {
		return top, err
	}
	if err := c.saveProfile(ctx, "heap?gc=1", heapFile); err != nil {
		return top, err
	}
	top.cpu, err = topEntries(ctx, cpuFile)
	if err == nil {
		top.heap, err = topEntries(ctx, heapFile)
	}
	return top, err
}

var typeArguments = regexp.MustCompile(`\[go\.shape.*\]`)

func topEntries(ctx context.Context, file string) (string, error) {
	top, err := exec.CommandContext(ctx, "go", "tool", "pprof", "-top", "-nodecount=8", "-symbolize=none", file).CombinedOutput()
	_, entries, found := strings.Cut(string(top), "      flat")
	if err != nil || !found {
		return "", errors.Join(err, fmt.Errorf("go tool pprof said: %s", top))
	}
	entries = typeArguments.ReplaceAllString("      flat"+entries, "")
	return strings.NewReplacer("github.com/millrace-cdc/millrace/", "", "github.com/", "").Replace(entries), nil
}

// allocations returns the runtime's exact count, which ends the text form of a heap profile.
func (c *benchWorker) allocations(ctx context.Context) (float64, error) {
	text, err := c.fetchProfile(ctx, "heap?debug=1")
	if err != nil {
		return 0, err
	}
	return numberAfter(string(text), "# Mallocs =")
}

func (c *benchWorker) saveProfile(ctx context.Context, name, file string) error {
	content, err := c.fetchProfile(ctx, name)
	if err != nil {
		return err
	}
	return os.WriteFile(file, content, 0o600)
}

func (c *benchWorker) fetchProfile(ctx context.Context, name string) ([]byte, error) {
	reply, err := c.Do(ctx, http.MethodGet, "/debug/pprof/"+name, nil)
	if err == nil && reply.Status != http.StatusOK {
		return nil, fmt.Errorf("GET /debug/pprof/%s: status %d: %s", name, reply.Status, reply.Body)
	}
	return reply.Body, err
}
