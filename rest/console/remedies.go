package console

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/consoleapi"
)

// firstRemedy returns the first remedy that an action can carry out, or nil.
func firstRemedy(remedies []connect.Remedy) *consoleapi.Remedy {
	for _, remedy := range remedies {
		if offered := offer(remedy); offered != nil {
			return offered
		}
	}
	return nil
}

func offer(remedy connect.Remedy) *consoleapi.Remedy {
	name := remedy.Connector
	as := func(kind consoleapi.ActionKind, label, effect string) *consoleapi.Remedy {
		action := consoleapi.Action{Kind: kind, Connector: name, Tables: remedy.Tables, Offset: (*consoleapi.SinkOffset)(remedy.Offset)}
		return &consoleapi.Remedy{Label: label, Effect: effect, Action: action}
	}
	tables := tablesText(remedy.Tables)
	switch {
	case remedy.Action == connect.ActionRestart:
		return as(consoleapi.ActionRestart, "Restart", name+" starts again from its last commit. Mend the cause first.")
	case remedy.Action == connect.ActionReload && tables != "":
		return as(consoleapi.ActionReload, "Reload "+tables, name+" reads all rows of "+tables+" again, while it goes on capturing changes.")
	case remedy.Action == connect.ActionRewind && remedy.Offset != nil:
		to := remedy.Offset
		return as(consoleapi.ActionRewind, "Rewind", fmt.Sprintf("%s stops, and reads partition %d of %s again from offset %d.", name, to.Partition, to.Topic, to.Offset))
	case remedy.Action == connect.ActionRewind:
		return as(consoleapi.ActionRewind, "Rewind", name+" stops, and delivers everything since the chosen time again.")
	case remedy.Action == connect.ActionReset:
		return as(consoleapi.ActionReset, "Start over", name+" loses its offsets, and delivers everything again from the beginning.")
	case remedy.Action == connect.ActionAcknowledge:
		return as(consoleapi.ActionAcknowledge, "Acknowledge", "This message goes away. That does not bring back the missed records.")
	}
	return nil
}

// reloadsForMissed offers to have each source reload the tables whose records a sink has missed. A source that the sink names does so unasked.
func (s *survey) reloadsForMissed(sink *facts, sources []string) (problems []consoleapi.Problem) {
	isMissed := func(topic string) bool { return slices.Contains(sink.recorded.MissedTopics, topic) }
	for _, source := range sources {
		reload := connect.Remedy{Action: connect.ActionReload, Connector: source}
		captured, _ := s.connectors[source].mergedTables()
		for _, table := range captured.Tables {
			if slices.ContainsFunc(table.Topics, isMissed) {
				reload.Tables = append(reload.Tables, table.Name)
			}
		}
		if len(reload.Tables) > 0 && !slices.Contains(namedSources(sink), source) {
			problems = append(problems, consoleapi.Problem{
				Health: consoleapi.HealthWarning, Remedy: offer(reload),
				Text: fmt.Sprintf("A reload by %s brings back the rows of %s that this sink has missed. "+
					"It does not remove the rows whose deletes were missed; millrace verify --repair does both.", source, tablesText(reload.Tables)),
			})
		}
	}
	return problems
}

func tablesText(tables []string) string {
	if len(tables) > 2 {
		return fmt.Sprint(len(tables), " tables")
	}
	return strings.Join(tables, " and ")
}
