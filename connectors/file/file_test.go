package file

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connect/connecttest"
)

func readLines(t *testing.T, path string, count int) (lines []string, err error) {
	t.Helper()
	records, err := connecttest.CheckSource(connecttest.SourceCase{
		Plugin: Plugins()[0].(connect.SourcePlugin), Config: connect.Props{"file": path, "topic": "lines", "batch.size": "2"}, Count: count,
	})
	for _, r := range records {
		lines = append(lines, r.Value.Text())
	}
	return lines, err
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Error(err)
	}
	return path
}

func TestSourceSplitsLinesAndResumes(t *testing.T) {
	long := strings.Repeat("x", readSize-len("unix\n订单\r\nmac\r\r\n\r")) // its CR ends one read, and its LF starts the next
	path := write(t, filepath.Join(t.TempDir(), "in"), "unix\n订单\r\nmac\r\r\n"+long+"\r\nbad \xff\nunfinished")
	want := []string{"unix", "订单", "mac", "", long, "bad \uFFFD"}
	if got, err := readLines(t, path, len(want)); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %.20q, %v", got, err)
	}
}

func TestSourceWaitsForItsFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "later")
	defer time.AfterFunc(pollInterval/2, func() { write(t, path, "a\nb\nc\n") }).Stop()
	if got, err := readLines(t, path, 3); err != nil || !slices.Equal(got, []string{"a", "b", "c"}) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestSourceRefusals(t *testing.T) {
	dir := t.TempDir()
	for path, want := range map[string]string{
		dir: "not a regular file", write(t, filepath.Join(dir, "long"), strings.Repeat("x", maxLineBytes+1)): "longer than 16 MiB",
	} {
		if _, err := readLines(t, path, 1); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestSourceNoticesATruncatedFile(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "in"), "short\n")
	task := &sourceTask{source: &source{path: path, batchSize: 1}, env: &connect.SourceEnv{TaskEnv: connecttest.NewEnv()}, position: 100}
	if err := task.Run(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "millrace reset test") {
		t.Errorf("got %v", err)
	}
}

func TestSinkAppendsJavaText(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "out"), "earlier\n")
	row := &connect.Schema{Type: connect.TypeStruct, Fields: []connect.Field{{Name: "note", Schema: lineSchema}}}
	err := connecttest.CheckSink(connecttest.SinkCase{
		Plugin: Plugins()[1].(connect.SinkPlugin), Config: connect.Props{"file": path},
		Value: func(text string) (*connect.Schema, connect.Value) {
			return row, (&connect.Struct{Schema: row, Values: []connect.Value{connect.String(text)}}).Value()
		},
		Stored: func() ([]byte, error) { return os.ReadFile(path) },
	})
	if content, _ := os.ReadFile(path); err != nil || !strings.HasPrefix(string(content), "earlier\nStruct{note=record_0_000}\n") {
		t.Errorf("got %.60q, %v", content, err)
	}
}
