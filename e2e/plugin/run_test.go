//go:build servers && long

package plugin_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestExampleRuns(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "millrace-plugin")
	goCommand(t, example, "build", "-o", binary, ".")
	dev, err := servers.StartDev(t.Context(), binary, "unused")
	check(t, err)
	defer dev.Close()
	for _, name := range []string{"source.json", "sink.json"} {
		body, err := os.ReadFile(filepath.Join(example, name))
		check(t, err)
		check(t, dev.Call(t.Context(), http.MethodPost, "/connectors", json.RawMessage(body), nil))
	}
	awaitRows(t, dev, 100)

	// A new task goes on from the offset, and so repeats no row.
	check(t, dev.Call(t.Context(), http.MethodPatch, "/connectors/counter/config", map[string]string{"limit": "150"}, nil))
	awaitRows(t, dev, 150)

	err = dev.Call(t.Context(), http.MethodPut, "/connectors/file/config", map[string]string{"connector.class": "FileStreamSource"}, nil)
	if err == nil || !strings.Contains(err.Error(), "no such plugin") {
		t.Errorf("the file connectors should be off by default; got %v", err)
	}
	check(t, dev.Terminate())
}

func awaitRows(t *testing.T, dev *servers.Dev, count int) {
	t.Helper()
	var want strings.Builder
	for n := 1; n <= count; n++ {
		label := fmt.Sprint("number ", n)
		fmt.Fprintf(&want, "%d,%s,%d\n", n, label, len(label))
	}
	testenv.Eventually(t, func() error {
		if got, err := os.ReadFile(filepath.Join(dev.Dir, "counts.csv")); string(got) != want.String() {
			return errors.Join(err, fmt.Errorf("want %d rows, got:\n%s\n%s", count, got, dev.LogTail()))
		}
		return nil
	})
}
