//go:build servers || compat

package compat

import (
	"cmp"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/e2e/compat/internal/capture"
	"github.com/millrace-cdc/millrace/e2e/compat/internal/cases"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

var (
	caseFilter  = flag.String("cases", "", "run the cases whose names match this regular expression")
	waitTimeout = flag.Duration("wait", 2*time.Minute, "how long one wait may take")
	concurrency = flag.Int("concurrency", 3, "how many cases run at once, each on a MySQL server of its own")
)

func TestMain(m *testing.M) { testenv.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func await(t *testing.T, condition func() error) {
	t.Helper()
	testenv.Within(t, *waitTimeout, condition)
}

func selectedCases(t *testing.T) []*cases.Case {
	filter, err := regexp.Compile(*caseFilter)
	must(t, err)
	all, err := cases.LoadAll("testdata", filter)
	if err != nil {
		t.Error(err) // The other cases can still run.
	}
	if len(all) == 0 {
		t.Fatalf("no case matches %q", *caseFilter)
	}
	return all
}

// checkFunc is given each side's output for a case, and the version of the server that it ran on.
type checkFunc func(t *testing.T, c *cases.Case, outputs map[string][]capture.Record, server string)

// runCases runs each case as a subtest, on the given sides. Cases that shared a binlog would see each other's DDL and
// move each other's positions, so each goroutine has its own server, and keeps it while cases ask for the same kind.
func runCases(t *testing.T, all []*cases.Case, check checkFunc, sides ...string) {
	var stacks []*stack
	for _, side := range sides {
		stacks = append(stacks, startStack(t, side, all))
	}
	slices.SortStableFunc(all, func(a, b *cases.Case) int { return cmp.Compare(a.Server.Key(), b.Server.Key()) })
	queue := make(chan *cases.Case, len(all))
	for _, c := range all {
		queue <- c
	}
	close(queue)

	var runners sync.WaitGroup
	for range min(*concurrency, (len(all)+2)/3) { // A server for fewer than three cases costs more time than it saves.
		runners.Go(func() { runQueue(t, queue, stacks, check) })
	}
	runners.Wait()
	for _, s := range stacks {
		s.checkNoStrayTopics(t, all)
	}
}

func runQueue(t *testing.T, queue <-chan *cases.Case, stacks []*stack, check checkFunc) {
	var db *database
	for c := range queue {
		if db != nil && db.key != c.Server.Key() {
			db.close(t)
			db = nil
		}
		t.Run(c.Name, func(t *testing.T) {
			if db == nil {
				db = startDatabase(t, c.Server)
			}
			check(t, c, runCase(t, c, db, stacks), db.version)
		})
	}
	if db != nil {
		db.close(t)
	}
}

func outputDir(c *cases.Case) string { return filepath.Join(os.TempDir(), "millrace-compat", c.Name) }

func save(t *testing.T, c *cases.Case, file string, content []byte) {
	must(t, os.MkdirAll(outputDir(c), 0o755))
	must(t, os.WriteFile(filepath.Join(outputDir(c), file), content, 0o644))
}

// report fails the test with the first few differences, and saves them all.
func report(t *testing.T, c *cases.Case, java, millrace []capture.Record) {
	t.Helper()
	const shown = 6
	java, millrace = capture.AlignOffsets(java, capture.WithoutOwnHistory(millrace))
	differences := capture.Compare(java, millrace, c.Allow)
	save(t, c, "differences.txt", []byte(strings.Join(differences, "\n")))
	if len(differences) > 0 {
		t.Errorf("%s\n%d in all; see %s", strings.Join(differences[:min(shown, len(differences))], "\n"),
			len(differences), outputDir(c))
	}
}

// alignRuns masks binlog positions if the recording's cannot be expected to repeat.
func alignRuns(c *cases.Case, recording capture.Recording, live []capture.Record, server string) (a, b []capture.Record) {
	if c.UnstablePositions || recording.Server != server {
		return capture.MaskPositions(recording.Records), capture.MaskPositions(live)
	}
	return recording.Records, live
}
