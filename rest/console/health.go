package console

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
	"github.com/millrace-cdc/millrace/internal/taskreport"
)

// slowAfter is how long a start or a rebalance may take before it counts as trouble.
const slowAfter = time.Minute

var worstFirst = []consoleapi.Health{
	consoleapi.HealthFailed, consoleapi.HealthUnknown, consoleapi.HealthWarning,
	consoleapi.HealthStarting, consoleapi.HealthPaused, consoleapi.HealthStopped, consoleapi.HealthOK,
}

func compareHealth(a, b consoleapi.Health) int {
	return slices.Index(worstFirst, a) - slices.Index(worstFirst, b)
}

func worse(a, b consoleapi.Health) consoleapi.Health {
	return slices.MinFunc([]consoleapi.Health{a, b}, compareHealth)
}

var healthOfTarget = map[state.Target]consoleapi.Health{
	state.TargetStarted: consoleapi.HealthOK, state.TargetPaused: consoleapi.HealthPaused, state.TargetStopped: consoleapi.HealthStopped,
}

// optional turns the zero time into nil.
func optional(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return &t
}

func (s *survey) isRebalancing() bool { return !s.roster.RebalancingSince.IsZero() }

// clusterProblems returns the problems of the cluster itself, worst first.
func (s *survey) clusterProblems() []consoleapi.Problem {
	problems := []consoleapi.Problem{}
	if s.roster.KafkaDown {
		problems = append(problems, consoleapi.Problem{
			Health: consoleapi.HealthFailed, Since: optional(s.roster.KafkaAnswered),
			Text: "Kafka does not answer. Check the brokers, and that the workers can reach bootstrap.servers.",
		})
	}
	for _, worker := range s.workers {
		if worker.State == consoleapi.WorkerSilent {
			problems = append(problems, consoleapi.Problem{
				Health: consoleapi.HealthUnknown,
				Text:   "The worker " + worker.ID + " does not answer. If it runs, check its load and its rest.advertised.* settings.",
			})
		}
	}
	if s.isRebalancing() {
		rebalance := consoleapi.Problem{Health: consoleapi.HealthStarting, Text: "The workers are rebalancing.", Since: &s.roster.RebalancingSince}
		if s.now.Sub(s.roster.RebalancingSince) > slowAfter {
			rebalance.Health, rebalance.Text = consoleapi.HealthWarning, "The workers have been rebalancing for over a minute. Their logs say what they wait for."
		}
		problems = append(problems, rebalance)
	}
	return problems
}

// workerState returns "" for a worker that is not known to be a member.
func (s *survey) workerState(id string) consoleapi.WorkerState {
	for _, worker := range s.workers {
		if worker.ID == id {
			return worker.State
		}
	}
	return ""
}

var (
	starting = consoleapi.Problem{Health: consoleapi.HealthStarting, Text: "It is starting."}
	noKafka  = consoleapi.Problem{Health: consoleapi.HealthUnknown, Text: "Kafka does not answer, so its state is not known."}
)

// judgeTask decides a task's health. The problem has no text if the task does what it is meant to.
// The task's own worker is believed first, since the status topic outlasts a worker and lags behind an edit.
func (s *survey) judgeTask(f *facts, id int) consoleapi.Problem {
	target := f.stored.Target
	task, isReported := f.tasks[id]
	switch {
	case s.roster.KafkaDown && target == state.TargetStarted:
		return noKafka
	case !isReported:
		return s.judgeStatus(f, id)
	case task.figures.IsReplaced && target != state.TargetStarted:
		return consoleapi.Problem{Health: healthOfTarget[target]}
	case task.figures.IsReplaced:
		return starting
	}
	summary := task.figures.Summary
	if task.figures.State == "" && s.now.Sub(summary.CountedSince) > slowAfter {
		return consoleapi.Problem{Health: consoleapi.HealthWarning, Since: &summary.CountedSince, Text: "It has been starting for over a minute. See the log of " + task.worker + "."}
	}
	return judgeState(task.figures.State, target, summary.Failure)
}

// judgeStatus decides the health of a connector or a task from the status topic.
func (s *survey) judgeStatus(f *facts, id int) consoleapi.Problem {
	status := f.recorded.Statuses[id]
	worker := s.workerState(status.WorkerID)
	hasLeft := worker == "" && status.WorkerID != ""
	var failure *taskreport.Error
	if status.Trace != nil {
		failure = &taskreport.Error{Message: *status.Trace, Remedies: []connect.Remedy{{Action: connect.ActionRestart, Connector: f.stored.Name}}}
	}
	switch target := f.stored.Target; {
	case target != state.TargetStarted && (status.State != state.Failed || target == state.TargetStopped):
		return consoleapi.Problem{Health: healthOfTarget[target]}
	case hasLeft && s.roster.DelayedUntil.After(s.now):
		return consoleapi.Problem{
			Health: consoleapi.HealthFailed, Until: &s.roster.DelayedUntil,
			Text: fmt.Sprintf("Its worker %s has left, and the cluster waits for it until %s. Start that worker again; to wait less, lower scheduled.rebalance.max.delay.ms.",
				status.WorkerID, s.roster.DelayedUntil.UTC().Format("15:04:05 UTC")),
		}
	case worker == consoleapi.WorkerSilent && status.State != state.Failed:
		return consoleapi.Problem{Health: consoleapi.HealthUnknown, Text: "Its worker " + status.WorkerID + " does not answer."}
	case hasLeft, worker == consoleapi.WorkerAnswered && id != state.ConnectorItself: // The status is that of an earlier owner.
		return starting
	}
	return judgeState(status.State, f.stored.Target, failure)
}

func judgeState(current state.State, target state.Target, failure *taskreport.Error) consoleapi.Problem {
	switch {
	case current == state.Failed, current == state.Restarting && failure != nil:
		failure = cmp.Or(failure, &taskreport.Error{Message: "It has failed."})
		text := failure.Message
		if current == state.Restarting {
			text = "It keeps trying: " + text
		}
		return consoleapi.Problem{Health: consoleapi.HealthFailed, Text: text, Since: optional(failure.First), Remedy: firstRemedy(failure.Remedies)}
	case current == state.Running, target != state.TargetStarted:
		return consoleapi.Problem{Health: healthOfTarget[target]}
	}
	return starting
}

// judgeConnector decides the health of the connector itself, which only works out its tasks' configs.
func (s *survey) judgeConnector(f *facts) consoleapi.Problem {
	own := f.recorded.Statuses[state.ConnectorItself]
	isStarted := f.stored.Target == state.TargetStarted
	switch {
	case s.roster.KafkaDown && isStarted:
		return noKafka
	case own.State == state.Failed:
		return s.judgeStatus(f, state.ConnectorItself)
	case own.Trace != nil:
		return consoleapi.Problem{Health: consoleapi.HealthWarning, Text: *own.Trace}
	case isStarted && len(f.stored.Tasks) == 0:
		if problem := s.judgeStatus(f, state.ConnectorItself); problem.Text != "" {
			return problem
		}
		return starting
	}
	return consoleapi.Problem{Health: healthOfTarget[f.stored.Target]}
}

// The limits are those of the example's alert rules.
const longLag, shortRetention = 10 * time.Minute, 6 * time.Hour

// reportProblems returns what is wrong in a report, although its task may run.
func (s *survey) reportProblems(f *facts, report connect.Report) (problems []consoleapi.Problem) {
	problems = noticeProblems(report.Notices)
	isStarted := f.stored.Target == state.TargetStarted
	// A sink's lag is mostly its rotation interval, and a source is behind until its snapshot ends.
	isBehind := f.kind == consoleapi.KindSource && report.Snapshot == nil && report.LagSeconds != nil && *report.LagSeconds > longLag.Seconds()
	if isBehind && isStarted {
		problems = append(problems, consoleapi.Problem{Health: consoleapi.HealthWarning, Text: "It is more than ten minutes behind its server."})
	}
	if expires := report.LogExpires; !expires.IsZero() && expires.Sub(s.now) < shortRetention && (isBehind || !isStarted) {
		problems = append(problems, consoleapi.Problem{
			Health: consoleapi.HealthWarning,
			Text:   "From " + expires.UTC().Format(time.RFC3339) + " the server may delete binlog that it has not read. Let it catch up, or keep the binlog longer.",
		})
	}
	return problems
}

func problemOf(notice connect.Notice) consoleapi.Problem {
	problem := consoleapi.Problem{Health: consoleapi.HealthWarning, Text: notice.Message, Since: optional(notice.Since), Remedy: firstRemedy(notice.Remedies)}
	if notice.Passing {
		problem.Health = consoleapi.HealthOK
	}
	return problem
}

// judge returns a connector's health, and its distinct problems with the worst first.
func (s *survey) judge(f *facts) (consoleapi.Health, []consoleapi.Problem) {
	all := []consoleapi.Problem{s.judgeConnector(f)}
	for id := range f.stored.Tasks {
		problem := s.judgeTask(f, id)
		status := f.recorded.Statuses[id]
		if problem.Text == "" && status.Trace != nil && s.workerState(status.WorkerID) == consoleapi.WorkerNoFigures {
			problem = consoleapi.Problem{Health: consoleapi.HealthWarning, Text: *status.Trace}
		}
		all = append(all, problem)
		if summary := f.tasks[id].figures.Summary; summary.Skipped > 0 { // It is no trouble, since the config asks for it.
			all = append(all, consoleapi.Problem{
				Health: consoleapi.HealthOK,
				Text:   fmt.Sprintf("Task %d has skipped records since it started, as errors.tolerance=all allows: %d so far.", id, summary.Skipped),
			})
		}
	}
	if f.recorded.Missed != "" {
		all = append(all, consoleapi.Problem{
			Health: consoleapi.HealthWarning, Text: f.recorded.Missed, Since: &f.recorded.MissedSince,
			Remedy: firstRemedy([]connect.Remedy{{Action: connect.ActionAcknowledge, Connector: f.stored.Name}}),
		})
	}
	for _, report := range s.reportsOf(f) {
		all = append(all, s.reportProblems(f, report)...)
	}
	slices.SortStableFunc(all, func(a, b consoleapi.Problem) int { return compareHealth(a.Health, b.Health) })
	health, seen := all[0].Health, map[string]bool{"": true}
	return health, slices.DeleteFunc(all, func(p consoleapi.Problem) bool {
		isRepeat := seen[p.Text]
		seen[p.Text] = true
		return isRepeat
	})
}

// reportsOf returns the reports of a connector's tasks, or else what is known without them.
// A task that runs on a Java worker has neither, since the offset of an idle source grows old although it is not behind.
func (s *survey) reportsOf(f *facts) (reports []connect.Report) {
	for id := range f.stored.Tasks {
		if task, isReported := f.tasks[id]; isReported {
			reports = append(reports, task.figures.Summary.Report)
		}
	}
	if len(reports) == 0 && (len(f.stored.Tasks) == 0 || s.judgeTask(f, 0).Health != consoleapi.HealthOK) {
		return []connect.Report{f.idle}
	}
	return reports
}
