package task

import (
	"iter"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

// StalledAfter is how long a wait must last to show in the trace.
const StalledAfter = 10 * time.Second

// Status is a task's state and trace, as the REST API shows them. It is safe for concurrent use.
type Status struct {
	// Pause says whether the user has paused the task.
	Pause   *PauseSwitch
	logger  *slog.Logger
	publish func(current state.State, trace string)

	mu    sync.Mutex
	state state.State
	trace string
	// warnings are the lines of the trace while the task runs, by subject.
	warnings map[any]connect.Notice
	frozen   bool
}

func newStatus(logger *slog.Logger, paused bool, publish func(state.State, string)) *Status {
	return &Status{Pause: newPauseSwitch(paused), logger: logger, publish: publish, warnings: map[any]connect.Notice{}}
}

// State returns what the task last reported.
func (s *Status) State() (current state.State, trace string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state, s.trace
}

// SetPaused pauses or resumes the task.
func (s *Status) SetPaused(paused bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	changed := s.Pause.set(paused)
	if changed {
		s.refreshLocked()
	}
}

// Report publishes a state, unless nothing has changed. For [state.Running] the
// trace is the current warnings, and a paused task shows as [state.Paused].
func (s *Status) Report(next state.State, trace string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reportLocked(next, trace)
}

func (s *Status) reportLocked(next state.State, trace string) {
	if next == state.Running {
		trace = s.warningLines()
		if paused, _ := s.Pause.Get(); paused {
			next = state.Paused
		}
	}
	unchanged := next == s.state && trace == s.trace
	if s.frozen || unchanged {
		return
	}
	s.state, s.trace = next, trace
	s.publish(next, trace)
}

// refreshLocked publishes a change of the pause switch or the warnings, which a failed or restarting task does not show.
func (s *Status) refreshLocked() {
	if s.state == state.Running || s.state == state.Paused {
		s.reportLocked(state.Running, "")
	}
}

// freeze ends all reports, since another worker may soon report on the same task.
func (s *Status) freeze() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.frozen = true
}

// SetWarning puts a line in the trace of the task while it is running or paused. It replaces
// the line of the same subject, which is any comparable value. An empty line only removes that one.
func (s *Status) SetWarning(subject any, line string) {
	s.SetNotice(subject, connect.Notice{Kind: connect.NoticeStalled, Message: line, Since: time.Now()})
}

// SetNotice is [Status.SetWarning] for a notice of any kind.
func (s *Status) SetNotice(subject any, notice connect.Notice) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.setNoticeLocked(subject, notice)
}

func (s *Status) setNoticeLocked(subject any, notice connect.Notice) {
	if s.warnings[subject].Message == notice.Message {
		return
	}
	if notice.Message == "" {
		delete(s.warnings, subject)
	} else {
		s.warnings[subject] = notice
	}
	s.refreshLocked()
}

func (s *Status) warningLines() string {
	var lines []string
	for _, notice := range s.warnings {
		lines = append(lines, notice.Message)
	}
	return distinctLines(slices.Values(lines))
}

// notices returns the warnings that the trace shows.
func (s *Status) notices() []connect.Notice {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.state != state.Running && s.state != state.Paused {
		return nil
	}
	all := slices.SortedFunc(maps.Values(s.warnings), func(a, b connect.Notice) int { return strings.Compare(a.Message, b.Message) })
	return slices.CompactFunc(all, func(a, b connect.Notice) bool { return a.Message == b.Message })
}

// Waiting implements [connect.Supervisor].
func (s *Status) Waiting(what string) (done func()) {
	since := time.Now()
	ended := new(false) // The pointer is also the warning's subject.
	timer := time.AfterFunc(StalledAfter, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if !*ended {
			s.logger.Warn("the task makes no progress", "waiting_for", what)
			line := "Waiting since " + since.UTC().Format(time.RFC3339) + " for " + what
			s.setNoticeLocked(ended, connect.Notice{Kind: connect.NoticeStalled, Message: line, Since: since})
		}
	})
	return func() {
		if timer.Stop() {
			return
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		*ended = true
		s.setNoticeLocked(ended, connect.Notice{})
	}
}

func distinctLines(lines iter.Seq[string]) string {
	return strings.Join(slices.Compact(slices.Sorted(lines)), "\n")
}
