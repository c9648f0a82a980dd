package task

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

// stalledAfter is how long a wait must last to show in the trace.
const stalledAfter = 10 * time.Second

// note puts a line in the trace of the task while it is running or paused. It replaces
// the line of the same subject, which is any comparable value; "" only removes that.
func (r *Runner) note(subject any, line string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.noteLocked(subject, line)
}

func (r *Runner) noteLocked(subject any, line string) {
	if r.notes[subject] == line {
		return
	}
	if r.notes == nil {
		r.notes = map[any]string{}
	}
	r.notes[subject] = line
	if line == "" {
		delete(r.notes, subject)
	}
	if r.state == state.Running || r.state == state.Paused {
		r.reportLocked(state.Running, "")
	}
}

func (r *Runner) notesLocked() string {
	return strings.Join(slices.Compact(slices.Sorted(maps.Values(r.notes))), "\n")
}

// Waiting implements [connect.Supervisor].
func (r *Runner) Waiting(what string) (done func()) {
	since, ended := time.Now(), new(false) // ended is also the note's subject
	timer := time.AfterFunc(stalledAfter, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if !*ended {
			r.logger.Warn("the task makes no progress", "waiting_for", what)
			r.noteLocked(ended, "Waiting since "+since.UTC().Format(time.RFC3339)+" for "+what)
		}
	})
	return func() {
		if timer.Stop() {
			return
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		*ended = true
		r.noteLocked(ended, "")
	}
}
