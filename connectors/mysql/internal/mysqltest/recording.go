package mysqltest

import (
	"compress/gzip"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// recording is what a real server did in one scenario. Only the test's statements change a server,
// so within one step a query has one answer, however often and in whatever order it is sent.
type recording struct {
	Steps []step
	// Files are the binlog's files as they were in the end. After a reset, two may have the same name.
	Files []binlogFile
}

// step is the server's state after one call of [Database.Exec].
type step struct {
	SQL []string
	// Binlog lists the files that the server had, oldest first.
	Binlog []fileSize
	// Answers holds the packets that answered each query, and each binlog dump that failed.
	Answers map[string][][]byte
}

type binlogFile struct {
	// ID is the file's index in the recording's Files.
	ID      int
	Name    string
	Content []byte
}

// fileSize is the ID of a file, and how much of that file had been written.
type fileSize struct{ File, Size int }

// binlogAt returns the binlog as it was in a step.
func (r *recording) binlogAt(step int) (files []binlogFile) {
	for _, f := range r.Steps[step].Binlog {
		files = append(files, binlogFile{f.File, r.Files[f.File].Name, r.Files[f.File].Content[:f.Size]})
	}
	return files
}

// answer returns a query's answer in a step, or nil. A background goroutine may send its query a step
// later or earlier than it did while recording, so the latest earlier answer will do, or else the next one.
func (r *recording) answer(query string, step int) [][]byte {
	var found [][]byte
	for i, s := range r.Steps {
		if packets := s.Answers[query]; packets != nil && (i <= step || found == nil) {
			found = packets
		}
	}
	return found
}

func recordingPath(t *testing.T) string {
	return filepath.Join("testdata", strings.ReplaceAll(t.Name(), "'", "")+".json.gz")
}

func readRecording(path string) (*recording, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	var r recording
	return &r, json.NewDecoder(text).Decode(&r)
}
