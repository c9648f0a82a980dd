package console

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/cluster"
	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/runtime/sampling"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
	"github.com/millrace-cdc/millrace/rest/internal/web"
)

const maxErrors = 20

func errNoConnector(name string) error {
	return web.Errorf(http.StatusNotFound, "Connector %s not found", name)
}

func (c *Console) connector(r *web.Request) (web.Reply, error) {
	s, f, err := c.startSurveyFor(r)
	if err != nil {
		return web.Reply{}, err
	}
	name := f.stored.Name
	related, query := append([]string{}, s.links()[name]...), cluster.FiguresQuery{Connectors: []string{name}}
	if f.recorded.Missed != "" {
		query = cluster.FiguresQuery{Connectors: append(query.Connectors, related...), Tables: true}
	}
	c.finishSurvey(r, s, query)
	c.prepare(f)
	summary := s.summarize(f)
	summary.Problems = append(summary.Problems, s.reloadsForMissed(f, related)...)
	return web.OK(consoleapi.Connector{
		Now: s.now, Caller: callerOf(r), Summary: summary, Related: related, Tasks: s.tasksOf(f),
		Config: c.Spec.Masker().Config(f.stored.Config), Errors: f.latestErrors(), Changes: c.Reports.Changes(name),
	}), nil
}

// workerOf returns "" if no member of the cluster has the task.
func (s *survey) workerOf(f *facts, id int) string {
	status := f.recorded.Statuses[id]
	if task, isReported := f.tasks[id]; isReported {
		return task.worker
	}
	if status.State == state.Unassigned || s.workerState(status.WorkerID) == "" {
		return ""
	}
	return status.WorkerID
}

func (s *survey) tasksOf(f *facts) []consoleapi.Task {
	tasks := make([]consoleapi.Task, len(f.stored.Tasks))
	for id := range tasks {
		status, figures := f.recorded.Statuses[id], f.tasks[id].figures
		tasks[id] = consoleapi.Task{
			ID: id, State: string(cmp.Or(figures.State, status.State, state.Unassigned)), Health: s.judgeTask(f, id).Health, Worker: s.workerOf(f, id),
			Rate: figure(rateOf(figures), figures.Summary.At), LagSeconds: figure(lagOf(figures), figures.Summary.At),
		}
		if status.Trace != nil {
			tasks[id].Trace = *status.Trace
		}
	}
	return tasks
}

func (f *facts) latestErrors() []consoleapi.TaskError {
	all := []consoleapi.TaskError{}
	for id, errors := range f.errors {
		for _, e := range errors {
			all = append(all, consoleapi.TaskError{At: e.Last, Count: e.Count, Task: id, Text: e.Message})
		}
	}
	slices.SortFunc(all, func(a, b consoleapi.TaskError) int { return cmp.Or(b.At.Compare(a.At), a.Task-b.Task) })
	return all[:min(len(all), maxErrors)]
}

func (c *Console) plots(r *web.Request) (web.Reply, error) {
	s, f, err := c.startSurveyFor(r)
	if err != nil {
		return web.Reply{}, err
	}
	c.finishSurvey(r, s, cluster.FiguresQuery{Connectors: []string{f.stored.Name}})
	plots := consoleapi.Plots{Now: s.now, StepSeconds: int(sampling.Step.Seconds())}
	plots.Start, plots.Rate = s.plot(f, sampling.HourOfSteps, sampling.Point.Rate)
	_, plots.LagSeconds = s.plot(f, sampling.HourOfSteps, sampling.Point.Lag)
	return web.OK(plots), nil
}

func (c *Console) offsets(r *web.Request) (web.Reply, error) {
	positions, err := c.Offsets.Read(r.Context(), connectorOf(r))
	reply := consoleapi.Offsets{Now: time.Now(), Offsets: make([]consoleapi.Offset, len(positions))}
	for i, p := range positions {
		reply.Offsets[i] = consoleapi.Offset{Partition: asText(p.Partition), Offset: asText(p.Offset)}
	}
	return web.OK(reply), err
}

func asText(members map[string]any) map[string]string {
	texts := make(map[string]string, len(members))
	for name, value := range members {
		texts[name] = "null"
		if value != nil {
			texts[name] = fmt.Sprint(value)
		}
	}
	return texts
}
