//go:build servers

package reference_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var (
	// tutorialStep matches a block of commands, and the block of output that follows it, if there is one.
	tutorialStep = regexp.MustCompile("```sh\n([^`]*)```\n(?:(?:[^`]|`[^`\n]+`)*```text\n([^`]*)```)?")
	assignment   = regexp.MustCompile(`(?m)^(export |[A-Z]+=).*\n`)
	tableCell    = regexp.MustCompile(`\| +([^ |\n]+)`)
)

// The test starts the servers itself, on free ports, so it leaves out the steps that install, start and stop them.
func TestTheTutorialPrintsWhatItSays(t *testing.T) {
	_, page, _ := strings.Cut(read(t, "docs/tutorial.md"), "## 3. ")
	page, _, _ = strings.Cut(page, "## 8. ")
	openTerminal(t).follow(t, page, 9)
}

func (term *terminal) follow(t *testing.T, page string, leastSteps int) {
	t.Helper()
	steps := tutorialStep.FindAllStringSubmatch(page, -1)
	if len(steps) < leastSteps {
		t.Fatalf("only %d steps were found", len(steps))
	}
	for _, step := range steps {
		commands, output := step[1], step[2]
		if script, isSQL := strings.CutPrefix(commands, "sql <<'SQL'\n"); isSQL {
			term.runSQL(t, strings.TrimSuffix(script, ";\nSQL\n"), output)
		} else {
			term.run(t, commands, output)
		}
	}
}

// terminal stands in for the reader's shell.
type terminal struct {
	db  *testenv.MySQLServer
	dir string
	env []string
	// addresses replaces the tutorial's ports with those of the test's servers, and shortens its waits.
	addresses *strings.Replacer
	// assignments are the lines of earlier steps that set variables.
	assignments string
}

func openTerminal(t *testing.T) *terminal {
	t.Helper()
	db := testenv.StartMySQL(t, testenv.GTIDs(false))
	dev, err := servers.StartDev(t.Context(), testenv.Binary(t), "warehouse")
	check(t, err)
	t.Cleanup(func() { check(t, dev.Close()) })
	duckDB, err := servers.DuckDBCommand(t.Context())
	check(t, err)

	term := &terminal{db: db, dir: t.TempDir()}
	term.env = []string{
		"PATH=" + filepath.Dir(testenv.Binary(t)) + ":" + filepath.Dir(duckDB[0]) + ":" + os.Getenv("PATH"),
		"HOME=" + term.dir, "WORK=" + dev.Dir, "MILLRACE_URL=" + dev.URL, "AWS_EC2_METADATA_DISABLED=true", "GORACE=atexit_sleep_ms=0",
	}
	term.addresses = strings.NewReplacer(
		"http://127.0.0.1:9000", dev.S3URL, "127.0.0.1:3306", db.Addr(),
		"millrace apply shop", `sed -i.old 's/ms": "2000"/ms": "500"/' shop/*.json && millrace apply shop --wait 0`, // The next steps poll.
	)
	return term
}

// run repeats the commands until they print the output, in which "…" stands for any text within a line.
func (term *terminal) run(t *testing.T, commands, output string) {
	t.Helper()
	want := regexp.MustCompile(strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSpace(output)), "…", ".*"))
	testenv.Eventually(t, func() error {
		shell := exec.CommandContext(t.Context(), "bash", "-e", "-o", "pipefail", "-c", term.assignments+term.addresses.Replace(commands))
		shell.Dir, shell.Env = term.dir, term.env
		got, err := shell.CombinedOutput()
		if err != nil {
			return fmt.Errorf("%sfailed: %w\n%s", commands, err, got)
		}
		if !want.Match(got) {
			return fmt.Errorf("%sprinted:\n%s\nThe tutorial says:\n%s", commands, got, output)
		}
		return nil
	})
	term.assignments += strings.Join(assignment.FindAllString(commands, -1), "")
}

// runSQL does what the tutorial's mysql client would. If there is output, the script is one query.
func (term *terminal) runSQL(t *testing.T, script, output string) {
	t.Helper()
	if output == "" {
		term.db.Exec(t, strings.Split(script, ";\n")...)
		return
	}
	const headerLines = 3
	var want []string
	for _, cell := range tableCell.FindAllStringSubmatch(strings.SplitN(output, "\n", headerLines+1)[headerLines], -1) {
		want = append(want, cell[1])
	}
	if got := slices.Concat(term.db.Query(t, script)...); !slices.Equal(got, want) {
		t.Errorf("%s gave %q, and the tutorial says %q", script, got, want)
	}
}
