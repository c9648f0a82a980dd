package mysqltest

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/connect"
)

// Await polls a condition. It ends the test if the task ends first.
func (h *Harness) Await(what string, holds func() bool) {
	h.Helper()
	for deadline := time.Now().Add(h.Patience); !holds(); {
		select {
		case err := <-h.ended:
			h.cancelTask()
			h.Fatalf("waiting for %s, the task ended with: %v", what, err)
		case <-time.After(5 * time.Millisecond):
		}
		if time.Now().After(deadline) {
			h.Fatalf("waited in vain for %s; the offset is %v", what, h.LastOffset())
		}
	}
}

// AwaitEnd returns the error with which the task ends, which must hold each text.
func (h *Harness) AwaitEnd(texts ...string) error {
	h.Helper()
	select {
	case err := <-h.ended:
		h.cancelTask()
		if len(texts) > 0 && (err == nil || !containsAll(err.Error(), texts)) {
			h.Fatalf("the task ended with %q, which lacks some of %q", err, texts)
		}
		return err
	case <-time.After(h.Patience):
		h.Fatalf("the task did not end with %q", texts)
		return nil
	}
}

var advisesSnapshot = regexp.MustCompile(`(?i)take a new snapshot|to snapshot again`)

// ExpectFailure waits for the task to end with a permanent error that holds each text.
func (h *Harness) ExpectFailure(texts ...string) {
	h.Helper()
	err := h.AwaitEnd(texts...)
	if err == nil || connect.IsRetriable(err) {
		h.Errorf("the task ended without a permanent error: %v", err)
		return
	}
	remedy, _ := connect.RemedyOf(err)
	if advisesSnapshot.MatchString(err.Error()) && !strings.Contains(err.Error(), "restart the task, or") && remedy.Action != connect.ActionReset {
		h.Errorf("the error advises a new snapshot, and does not carry that remedy: %v", err)
	}
}

// ExpectRetry waits for the task to end with a transient error that holds each text.
func (h *Harness) ExpectRetry(texts ...string) {
	h.Helper()
	if err := h.AwaitEnd(texts...); !connect.IsRetriable(err) {
		h.Errorf("the worker would give up after: %v", err)
	}
}

// WhenLineArrives calls act once, as the first record whose line starts with prefix is delivered.
func (h *Harness) WhenLineArrives(prefix string, act func() error) {
	done := false
	h.Deliver = func(record *connect.Record) (string, error) {
		line := Describe(record)
		if done || !strings.HasPrefix(line, prefix) {
			return line, nil
		}
		done = true
		return line, act()
	}
}

// CrashAt runs a task until a line arrives. The records and the offset of that line's batch are lost.
func (h *Harness) CrashAt(prefix string) {
	h.Helper()
	h.WhenLineArrives(prefix, func() error { return errors.New("the worker died") })
	h.Launch()
	h.ExpectFailure("the worker died")
}

// Drain waits until the task has read the whole binlog and finished its snapshots, and returns the new lines.
func (h *Harness) Drain() []string {
	h.Helper()
	head := h.Head()
	h.Await(fmt.Sprint("the offset ", head), func() bool {
		last := h.lastCommit()
		offset := last.Offset
		if offset == nil || last.byTest || offset["snapshot"] != nil || HasQueuedSnapshot(offset) {
			return false
		}
		return offset["file"] == head["file"] && offset["pos"].(int64) >= head["pos"].(int64)
	})
	return h.Take()
}

// HasQueuedSnapshot reports whether an offset lists tables that have yet to be read beside the binlog.
func HasQueuedSnapshot(offset connect.SourceOffset) bool {
	queue, _ := offset["millrace_snapshot"].(string)
	return strings.Contains(queue, `"requests"`)
}

// Take returns the lines that have arrived since it was last called.
func (h *Harness) Take() []string {
	lines := h.AllLines()[h.linesTaken:]
	h.linesTaken += len(lines)
	return lines
}

// Expect drains the task, whose new lines must be exactly these.
func (h *Harness) Expect(want ...string) {
	h.Helper()
	h.Compare(h.Drain(), want)
}

// Compare ends the test unless two lists of lines are equal.
func (h *Harness) Compare(got, want []string) {
	h.Helper()
	for i := range max(len(got), len(want)) {
		if i >= len(got) || i >= len(want) || got[i] != want[i] {
			h.Fatalf("%d lines, and %d wanted; from line %d on:\n got %q\nwant %q",
				len(got), len(want), i, got[i:min(i+5, len(got))], want[i:min(i+5, len(want))])
		}
	}
}

// ExpectExactResumes stops the task, and starts one from each offset that was emitted after the initial snapshot.
// Each must deliver just the lines that followed its offset. It returns the offsets that were tried.
func (h *Harness) ExpectExactResumes() (tried []connect.SourceOffset) {
	h.Helper()
	h.Stop()
	lines, history := h.AllLines(), h.History.Records
	for i, commit := range slices.Clone(h.Commits) {
		if commit.Offset["snapshot"] != nil || commit.Lines == len(lines) {
			continue
		}
		// The history is written before the offset, so a restart may find later records in it.
		kept := []int{commit.History, len(history)}[i%2]
		h.History.Records = slices.Clone(history[:kept])
		h.Logf("resuming from %v", commit.Offset)
		h.Store(commit.Offset, nil)
		h.Start()
		h.Expect(lines[commit.Lines:]...)
		h.Stop()
		tried = append(tried, commit.Offset)
	}
	if len(tried) == 0 {
		h.Error("no offset was followed by a record")
	}
	return tried
}

// Equal reports an error unless two values are deeply equal.
func (h *Harness) Equal(what string, got, want any) {
	h.Helper()
	if !reflect.DeepEqual(got, want) {
		h.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

// ExpectError reports an error unless err holds each text.
func (h *Harness) ExpectError(err error, texts ...string) {
	h.Helper()
	if err == nil || !containsAll(err.Error(), texts) {
		h.Errorf("got the error %q, which lacks some of %q", err, texts)
	}
}

// ExpectLog wants one line of the log to hold all the texts.
func (h *Harness) ExpectLog(texts ...string) {
	h.Helper()
	for line := range strings.Lines(h.LogText()) {
		if containsAll(line, texts) {
			return
		}
	}
	h.Errorf("no line of the log has %q", texts)
}

// ExpectWarning wants a warning to have been both counted and logged.
func (h *Harness) ExpectWarning(kind, table string) {
	h.Helper()
	if h.Metric("millrace_mysql_warnings_total", "kind", kind, "table", table) == 0 {
		h.Errorf("no %s of %q was counted", kind, table)
	}
	h.ExpectLog("level=WARN", "kind="+kind, "table="+table)
}

func containsAll(text string, parts []string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
}
