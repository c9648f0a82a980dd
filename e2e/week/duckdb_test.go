//go:build servers && (long || hive || iceberg)

package week_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// awaitDuckDB waits until no table of a sink is suspect, and the printed views equal MySQL. It returns DuckDB's output.
// Printing the views only reads, so it does not help the pipeline along.
func (w *week) awaitDuckDB(t *testing.T, sink string, answers []answer) (output string) {
	t.Helper()
	w.await(t, func() (err error) {
		time.Sleep(2 * time.Second) // Each look costs a lot.
		output, err = w.queryDuckDB(t, sink, duckDB.script(answers, ""))
		if err != nil {
			return err
		}
		return duckDB.compare(answers, output)
	})
	return output
}

// queryDuckDB runs a script after the printed views, on a copy of the sink's bucket.
func (w *week) queryDuckDB(t *testing.T, sink, script string) (string, error) {
	dir := t.TempDir()
	write := func(name string, content []byte) {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, content, 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	run := func(stdin string, command ...string) (string, error) {
		var stderr strings.Builder
		cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
		cmd.Dir, cmd.Stdin, cmd.Stderr = dir, strings.NewReader(stdin), &stderr
		cmd.Env = []string{"HOME=" + dir, "AWS_EC2_METADATA_DISABLED=true"}
		out, err := cmd.Output()
		if err != nil {
			return "", fmt.Errorf("%s: %w\n%s", filepath.Base(command[0]), err, &stderr)
		}
		return string(out), nil
	}
	var properties []byte
	for key, value := range w.workerProps {
		properties = fmt.Appendf(properties, "%s=%s\n", key, value)
	}
	write("worker.properties", properties)
	views, err := run("", testenv.Binary(t), "hive", "east", "west", sink, "--url", w.workers[0].URL, "--worker", "worker.properties",
		"--dialect", "duckdb", "--location", filepath.Join(dir, "files"))
	if err != nil {
		return "", err
	}
	for key, content := range testenv.MinIO(t).Objects(t, w.bucket(sink)) {
		if !strings.HasSuffix(key, "/") { // A metastore stores such a key for an empty directory.
			write(filepath.Join("files", key), content)
		}
	}
	command, err := servers.DuckDBCommand(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return run(views+script, command...)
}
