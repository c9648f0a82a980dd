package console

import (
	"context"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/millrace-cdc/millrace/cluster"
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/runtime/plugins"
	"github.com/millrace-cdc/millrace/internal/runtime/sampling"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
	"github.com/millrace-cdc/millrace/internal/taskreport"
	"github.com/millrace-cdc/millrace/rest/internal/web"
)

// survey is all that is known of the cluster at one moment. Its texts are masked.
type survey struct {
	now        time.Time
	roster     cluster.Roster
	workers    []consoleapi.Worker
	connectors map[string]*facts
}

// facts is what a survey has of one connector.
type facts struct {
	stored   state.Connector
	kind     consoleapi.Kind
	recorded cluster.Recorded
	// tasks are those that a worker has reported.
	tasks   map[int]reportedTask
	history sampling.Joined
	errors  map[int][]taskreport.Error
	// idle stands in for the reports if no task is reported, and idleTables for their lists. They have what
	// a source's stored offset tells, and the tables that were in doubt when the connector was stopped.
	idle       connect.Report
	idleTables taskreport.Tables
}

type reportedTask struct {
	worker  string
	figures cluster.TaskFigures
}

// startSurvey reads what this worker has of the group and the state topics. With Kafka down it takes two seconds.
// It leaves out the other connectors if only names some.
func (c *Console) startSurvey(ctx context.Context, only ...string) *survey {
	s := &survey{roster: c.Roster(ctx), connectors: map[string]*facts{}}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if s.roster.KafkaDown {
		cancel() // Settle for the configs that have been read.
	}
	for name, stored := range c.Configs.Connectors(ctx) {
		if len(only) > 0 && !slices.Contains(only, name) {
			continue
		}
		s.connectors[name] = &facts{
			stored: stored, kind: c.kindOf(stored.Config), recorded: c.Reports.Recorded(name),
			tasks: map[int]reportedTask{}, errors: map[int][]taskreport.Error{},
		}
	}
	return s
}

// startSurveyFor also finds the connector that the request's query names.
func (c *Console) startSurveyFor(r *web.Request) (*survey, *facts, error) {
	name := connectorOf(r)
	s := c.startSurvey(r.Context())
	if s.connectors[name] == nil {
		return nil, nil, errNoConnector(name)
	}
	return s, s.connectors[name], nil
}

// finishSurvey adds the figures of all the workers. It waits two seconds for one that is frozen.
func (c *Console) finishSurvey(r *web.Request, s *survey, query cluster.FiguresQuery) {
	answers := make([]workerFigures, len(s.roster.Members))
	s.workers = make([]consoleapi.Worker, len(answers))
	var asking sync.WaitGroup
	for i, member := range s.roster.Members {
		s.workers[i] = consoleapi.Worker{ID: workerID(member.URL), IsLeader: member.IsLeader}
		asking.Go(func() { answers[i], s.workers[i].State = c.figuresOf(r, member.URL, query) })
	}
	asking.Wait()
	s.now = time.Now()
	for i, answer := range answers {
		s.workers[i].MemoryBytes = answer.MemoryBytes
		for name, figures := range answer.Connectors {
			if f := s.connectors[name]; f != nil && figures != nil {
				f.add(s.workers[i].ID, figures)
			}
		}
	}
}

func (f *facts) add(worker string, figures *cluster.Figures) {
	f.history = append(f.history, figures.History)
	f.idleTables.Tables = append(f.idleTables.Tables, figures.Doubts.Tables...)
	for id, errors := range figures.Errors {
		f.errors[id] = append(f.errors[id], errors...)
	}
	for _, task := range figures.Tasks {
		// A worker that has been frozen may still have a task that has started elsewhere since.
		id, rival := task.Summary.Task, f.tasks[task.Summary.Task].figures.Summary
		if id < len(f.stored.Tasks) && !task.Summary.CountedSince.Before(rival.CountedSince) {
			f.tasks[id] = reportedTask{worker, task}
		}
	}
}

// prepare completes the facts of a connector that is to be shown.
func (c *Console) prepare(f *facts) {
	var texts []*string
	for id, status := range f.recorded.Statuses {
		if status.Trace != nil {
			status.Trace = new(*status.Trace)
			f.recorded.Statuses[id] = status
			texts = append(texts, status.Trace)
		}
	}
	if f.kind == consoleapi.KindSource && len(f.tasks) == 0 {
		f.idle = c.Reports.StoredReport(f.stored.Name)
		for i := range f.idle.Notices {
			texts = append(texts, &f.idle.Notices[i].Message)
		}
	}
	c.mask(f.stored, texts)
	if len(f.tasks) == 0 {
		f.joinIdle()
	}
}

// joinIdle gives idle and idleTables each other's notices.
func (f *facts) joinIdle() {
	for _, notice := range f.idle.Notices {
		f.idleTables.Tables = append(f.idleTables.Tables, connect.TableReport{Name: notice.Table, Notices: []connect.Notice{notice}})
	}
	f.idleTables = taskreport.Merge(f.idleTables)
	var notices []connect.Notice
	for _, table := range f.idleTables.Tables {
		notices = append(notices, table.Notices...)
		if slices.ContainsFunc(table.Notices, func(n connect.Notice) bool { return n.Kind != connect.NoticeSetAside }) {
			f.idle.Tables.Suspect++
		}
	}
	f.idle.Notices = connect.FirstNotices(notices)
}

func (c *Console) kindOf(config connect.Props) consoleapi.Kind {
	kind := c.Spec.KindOf(config)
	if kind == plugins.Sink || kind == plugins.Unknown && config.Get(spec.TopicsKey)+config.Get(spec.TopicsRegexKey) != "" {
		return consoleapi.KindSink
	}
	return consoleapi.KindSource
}

// workerID returns the host:port by which the status topic names a worker.
func workerID(workerURL string) string {
	parsed, err := url.Parse(workerURL)
	if err != nil {
		return workerURL
	}
	return parsed.Host
}
