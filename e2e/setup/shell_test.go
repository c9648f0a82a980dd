//go:build servers && long

package setup_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const password = `pa$s "w0rd`

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// shell stands in for a user's, without a terminal. It has the password, and the worker does not.
type shell struct {
	dir string
	env []string
}

func newShell(t *testing.T, env ...string) *shell {
	t.Helper()
	duckDB, err := servers.DuckDBCommand(t.Context())
	check(t, err)
	dir := t.TempDir()
	return &shell{dir: dir, env: append([]string{
		"PATH=" + filepath.Dir(testenv.Binary(t)) + ":" + filepath.Dir(duckDB[0]) + ":" + os.Getenv("PATH"),
		"HOME=" + dir, "MILLRACE_SECRET_MYSQL_PASSWORD=" + password, "AWS_EC2_METADATA_DISABLED=true",
	}, env...)}
}

func (s *shell) try(t *testing.T, line string, texts ...string) (string, error) {
	t.Helper()
	command := exec.CommandContext(t.Context(), "bash", "-o", "pipefail", "-c", line)
	command.Dir, command.Env = s.dir, s.env
	bytes, err := command.CombinedOutput()
	output := string(bytes)
	if strings.Contains(output, password) {
		t.Fatalf("%s printed the password:\n%s", line, output)
	}
	for _, text := range texts {
		if !strings.Contains(strings.Join(strings.Fields(output), " "), text) {
			err = errors.Join(err, fmt.Errorf("it did not print %q", text))
		}
	}
	if err != nil {
		return output, fmt.Errorf("%s: %w\n%s", line, err, output)
	}
	return output, nil
}

// run needs the command to succeed, and to print each text, however its lines are broken.
func (s *shell) run(t *testing.T, line string, texts ...string) string {
	t.Helper()
	output, err := s.try(t, line, texts...)
	check(t, err)
	t.Logf("$ %s\n%s", line, output)
	return output
}

// fail needs the command to fail.
func (s *shell) fail(t *testing.T, line string, texts ...string) string {
	t.Helper()
	return s.run(t, "! "+line, texts...)
}

// offered returns the commands or statements in the output of init that start with a text.
func offered(output, start string) (lines []string) {
	for _, match := range regexp.MustCompile(`(?m)^    (`+start+`.*?);?$`).FindAllStringSubmatch(output, -1) {
		lines = append(lines, match[1])
	}
	return lines
}

func startDev(t *testing.T) *servers.Dev {
	t.Helper()
	dev, err := servers.StartDev(t.Context(), testenv.Binary(t), "warehouse")
	check(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(dev.LogTail())
		}
		check(t, dev.Close())
	})
	return dev
}
