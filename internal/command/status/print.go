package status

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/millrace-cdc/millrace/internal/command/restclient"
	"github.com/millrace-cdc/millrace/internal/command/terminal"
	"github.com/millrace-cdc/millrace/internal/consoleapi"
)

// All colours have codes of one length, so that a table's columns stay in line.
const (
	red    = "\x1b[31m"
	green  = "\x1b[32m"
	yellow = "\x1b[33m"
	plain  = "\x1b[39m"
)

// Printer turns the state of a cluster into text.
type Printer struct {
	colour bool
	// flags end each command that it suggests.
	flags string
}

// NewPrinter uses colours only if out is a terminal.
func NewPrinter(out io.Writer, flags *restclient.Flags) Printer {
	return Printer{colour: terminal.HasCursor(out) && os.Getenv("NO_COLOR") == "", flags: flags.Repeat()}
}

func (p Printer) paint(health consoleapi.Health, text string) string {
	if !p.colour {
		return text
	}
	colour := plain
	switch {
	case health == consoleapi.HealthFailed:
		colour = red
	case health.IsTrouble():
		colour = yellow
	case health == consoleapi.HealthOK:
		colour = green
	}
	return colour + text + plain
}

func (p Printer) health(health consoleapi.Health) string {
	return p.paint(health, terminal.Line(string(health)))
}

func (p Printer) state(s state) string {
	now, connectors := s.Cluster.Now, s.connectors()
	sections := []string{headline(s)}
	for _, problem := range s.Cluster.Problems {
		sections = append(sections, p.problem("The cluster", problem, now))
	}
	sections = append(sections, p.Problems(connectors, now))
	switch {
	case s.Connector != nil:
		sections = append(sections, p.connector(*s.Connector), p.tasks(*s.Connector), p.tables(*s.Tables))
	case len(connectors) > 0:
		sections = append(sections, p.pipelines(*s.Cluster))
	case !s.Cluster.KafkaDown:
		sections = append(sections, "To set up a pipeline, run millrace init.\n")
	}
	return strings.Join(slices.DeleteFunc(sections, func(text string) bool { return text == "" }), "\n")
}

func headline(s state) string {
	count := map[consoleapi.Health]int{}
	for _, connector := range s.connectors() {
		count[connector.Health]++
	}
	var counts []string
	for _, health := range slices.Sorted(maps.Keys(count)) {
		counts = append(counts, fmt.Sprint(count[health], " ", health))
	}
	text := fmt.Sprintf("Cluster %s at %s: %s", s.Cluster.Group, clock(s.Cluster.Now), terminal.Count(len(s.Cluster.Workers), "worker"))
	if s.Connector == nil {
		text += ", " + terminal.Count(len(s.connectors()), "connector")
		if len(counts) > 0 {
			text += " (" + strings.Join(counts, ", ") + ")"
		}
	}
	return terminal.Line(text) + "\n"
}

func (p Printer) pipelines(overview consoleapi.Overview) string {
	rows := [][]string{{"PIPELINE", "CONNECTOR", "KIND", p.paint("", "STATE"), "TASKS", "LAG", "RECORDS/S", "NOTES"}}
	for _, pipeline := range overview.Pipelines {
		for _, c := range slices.Concat(pipeline.Sources, pipeline.Sinks) {
			rows = append(rows, []string{
				terminal.Line(pipeline.Name), terminal.Line(c.Name), terminal.Line(string(c.Kind)), p.health(c.Health), fmt.Sprintf("%d/%d", c.TasksRunning, c.Tasks),
				figure(c.LagSeconds, overview.Now, span), figure(c.Rate, overview.Now, rate), notes(c),
			})
		}
	}
	return table(rows)
}

func (p Printer) connector(c consoleapi.Connector) string {
	s := c.Summary
	rows := [][]string{
		{"Connector", terminal.Line(s.Name + ", a " + string(s.Kind))},
		{"State", p.health(s.Health)},
		{"Class", terminal.Line(s.Class)},
		{"Address", terminal.Line(s.Address)},
		{"Pipeline with", terminal.List(c.Related)},
		{"Lag", figure(s.LagSeconds, c.Now, span)},
		{"Records/s", figure(s.Rate, c.Now, rate)},
		{"Notes", notes(s)},
	}
	return table(slices.DeleteFunc(rows, func(row []string) bool { return row[1] == "" }))
}

func (p Printer) tasks(c consoleapi.Connector) string {
	if len(c.Tasks) == 0 {
		return ""
	}
	rows := [][]string{{"TASK", p.paint("", "STATE"), "LAG", "RECORDS/S", "WORKER"}}
	for _, t := range c.Tasks {
		rows = append(rows, []string{strconv.Itoa(t.ID), p.health(t.Health), figure(t.LagSeconds, c.Now, span), figure(t.Rate, c.Now, rate), terminal.Line(cmp.Or(t.Worker, "none"))})
	}
	return table(rows)
}

// tables lists the first tables, and all that are not simply well.
func (p Printer) tables(page consoleapi.Tables) (text string) {
	const first = 20
	rows := [][]string{{"TABLE", "STATE", "WAREHOUSE LAG", "NOTES"}}
	for i, t := range page.Tables {
		if i >= first && (t.State == consoleapi.TableOK || t.State == consoleapi.TableQueued) {
			break
		}
		note := progress(t.Snapshot)
		if t.Problem != nil {
			note = terminal.Line(t.Problem.Text)
		}
		rows = append(rows, []string{
			terminal.Line(t.Name), terminal.Line(strings.ReplaceAll(string(t.State), "_", " ")), figure(t.FreshnessSeconds, page.Now, span), note,
		})
	}
	if len(rows) > 1 {
		text = table(rows)
	}
	if hidden := page.Total - (len(rows) - 1); hidden > 0 {
		text += "… " + terminal.Count(hidden, "more table") + "\n"
	}
	if page.Problem != "" {
		text += terminal.Lines(page.Problem, "") + "\n"
	}
	return text
}

func table(rows [][]string) string {
	var aligned, text strings.Builder
	columns := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(columns, strings.Join(row, "\t"))
	}
	_ = columns.Flush() // A Builder cannot fail.
	for line := range strings.Lines(aligned.String()) {
		text.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return text.String()
}
