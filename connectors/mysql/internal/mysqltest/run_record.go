//go:build record

package mysqltest

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// recordScenarios plays the scenarios on a real server. It records each that passes.
var recordScenarios = func(t *testing.T, release Release, scenarios Scenarios) {
	options := map[Release][]testenv.MySQLOption{
		MySQLWithoutGTIDs: {testenv.GTIDs(false)},
		MySQL57:           {testenv.MySQLVersion("5.7"), testenv.GTIDs(false)},
		MariaDB:           {testenv.MySQLVersion(servers.MariaDB)},
	}
	db := testenv.StartMySQL(t, append(options[release], testenv.MySQLFlags("--server-id=1"))...)
	for _, name := range slices.Sorted(maps.Keys(scenarios)) {
		t.Run(name, func(t *testing.T) {
			r := newRecorder(t, db)
			t.Cleanup(func() { // This runs last, when the task has stopped.
				if err := r.finish(); err != nil {
					t.Error(err)
				}
				if t.Failed() {
					return
				}
				if err := r.recording.write(recordingPath(t)); err != nil {
					t.Error(err)
				}
			})
			scenarios[name](newReplay(t, release, r))
		})
	}
}

func (r *recording) write(path string) error {
	var compressed bytes.Buffer
	writer := must(gzip.NewWriterLevel(&compressed, gzip.BestCompression))
	encoder := json.NewEncoder(writer)
	encoder.SetIndent("", " ")
	if err := errors.Join(encoder.Encode(r), writer.Close(), os.MkdirAll(filepath.Dir(path), 0o755)); err != nil {
		return err
	}
	return os.WriteFile(path, compressed.Bytes(), 0o644)
}
