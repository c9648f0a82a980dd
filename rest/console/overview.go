package console

import (
	"strings"

	"github.com/millrace-cdc/millrace/cluster"
	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/rest/internal/web"
)

// These keep an overview of 500 failed connectors small.
const maxProblems, maxProblemRunes = 3, 400

func (c *Console) overview(r *web.Request) (web.Reply, error) {
	s := c.startSurvey(r.Context())
	c.finishSurvey(r, s, cluster.FiguresQuery{})
	summaries, tasksOn := map[string]consoleapi.Summary{}, map[string]int{}
	for name, f := range s.connectors {
		c.prepare(f)
		summaries[name] = shortened(s.summarize(f))
		for id := range f.stored.Tasks {
			tasksOn[s.workerOf(f, id)]++
		}
	}
	for i := range s.workers {
		s.workers[i].Tasks = tasksOn[s.workers[i].ID]
	}
	return web.OK(consoleapi.Overview{
		Now: s.now, Group: c.Spec.GroupID, Caller: callerOf(r), Warning: c.Warning,
		KafkaDown: s.roster.KafkaDown, Rebalancing: s.isRebalancing(), Problems: s.clusterProblems(),
		Workers: s.workers, Pipelines: pipelinesOf(summaries, s.links()),
	}), nil
}

func shortened(summary consoleapi.Summary) consoleapi.Summary {
	summary.Problems = summary.Problems[:min(len(summary.Problems), maxProblems)]
	for i := range summary.Problems {
		summary.Problems[i].Text = oneLine(summary.Problems[i].Text)
	}
	if summary.Tables != nil {
		for _, table := range summary.Tables.Troubled {
			table.Problem.Text = oneLine(table.Problem.Text)
		}
	}
	return summary
}

// oneLine returns the first line of a text, with the next if the first only introduces it.
func oneLine(text string) string {
	line, _, _ := strings.Cut(strings.Replace(strings.TrimSpace(text), ":\n", ": ", 1), "\n")
	if runes := []rune(line); len(runes) > maxProblemRunes {
		return string(runes[:maxProblemRunes]) + "…"
	}
	return line
}
