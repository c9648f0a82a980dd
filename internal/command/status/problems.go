package status

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/internal/command/terminal"
	"github.com/millrace-cdc/millrace/internal/consoleapi"
)

// Problems says what is wrong with connectors, the failed ones first, and how to mend it. A cause that many share is given once.
func (p Printer) Problems(connectors []consoleapi.Summary, now time.Time) string {
	type shared struct {
		problem consoleapi.Problem
		names   []string
	}
	var all []*shared
	byCause := map[[2]string]*shared{}
	for _, connector := range connectors {
		for _, problem := range problemsOf(connector) {
			cause := [2]string{problem.Text, mend(problem.Remedy)}
			if byCause[cause] == nil {
				byCause[cause] = &shared{problem: problem}
				all = append(all, byCause[cause])
			}
			if names := &byCause[cause].names; !slices.Contains(*names, connector.Name) {
				*names = append(*names, connector.Name)
			}
		}
	}
	order := []consoleapi.Health{consoleapi.HealthWarning, consoleapi.HealthUnknown, consoleapi.HealthFailed}
	slices.SortStableFunc(all, func(a, b *shared) int {
		return slices.Index(order, b.problem.Health) - slices.Index(order, a.problem.Health)
	})
	var texts []string
	for _, s := range all {
		texts = append(texts, p.problem(terminal.List(s.names), s.problem, now))
	}
	return strings.Join(texts, "\n")
}

// problemsOf adds the problems of a connector's tables, since an overview has room for only a few of its own.
func problemsOf(connector consoleapi.Summary) []consoleapi.Problem {
	problems := slices.DeleteFunc(slices.Clone(connector.Problems), func(p consoleapi.Problem) bool { return p.Health == consoleapi.HealthStarting })
	if connector.Tables == nil {
		return problems
	}
	for _, table := range connector.Tables.Troubled {
		if table.Problem != nil && !slices.ContainsFunc(problems, func(p consoleapi.Problem) bool { return covers(p, *table.Problem) }) {
			problem := *table.Problem
			problem.Text = table.Name + ": " + problem.Text
			problems = append(problems, problem)
		}
	}
	return problems
}

// covers reports whether a connector's problem says what a table's does. An overview cuts their texts short at different places.
func covers(connector, table consoleapi.Problem) bool {
	const compared = 200
	return strings.Contains(connector.Text, table.Text[:min(len(table.Text), compared)])
}

func (p Printer) problem(subject string, problem consoleapi.Problem, now time.Time) string {
	text := subject + ": " + p.health(problem.Health)
	if problem.Health == consoleapi.HealthOK { // It passes by itself.
		text = subject + ": a note"
		problem.Remedy = nil
	}
	if problem.Since != nil {
		text += " for " + span(now.Sub(*problem.Since).Seconds())
	}
	if problem.Until != nil {
		text += ", until " + clock(*problem.Until)
	}
	text += "\n  " + terminal.Lines(problem.Text, "  ") + "\n"
	if problem.Remedy != nil {
		label := "To mend it"
		if problem.Remedy.Action.Kind == consoleapi.ActionRestart {
			label = "Once the cause is mended"
		}
		text += "  " + label + ": " + mend(problem.Remedy) + p.flags + "\n"
	}
	return text
}

// mend returns the command that carries out a remedy.
func mend(remedy *consoleapi.Remedy) string {
	if remedy == nil {
		return ""
	}
	action := remedy.Action
	words := append([]string{"millrace", string(action.Kind), action.Connector}, action.Tables...)
	switch to := action.Offset; {
	case to != nil:
		words = append(words, "--to", fmt.Sprintf("%s:%d:%d", to.Topic, to.Partition, to.Offset))
	case action.Time != nil:
		words = append(words, "--to", action.Time.Format(time.RFC3339))
	case action.Kind == consoleapi.ActionRewind:
		words = append(words, "--to", "TIME")
	}
	for i, word := range words {
		words[i] = terminal.Word(word)
	}
	return strings.Join(words, " ")
}
