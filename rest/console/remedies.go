package console

import (
	"fmt"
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
	reloads := name + " reads all rows of " + tables + " again, while it goes on capturing changes."
	switch {
	case remedy.Action == connect.ActionRestart:
		return as(consoleapi.ActionRestart, "Restart", name+" starts again from its last commit. Mend the cause first.")
	case remedy.Action == connect.ActionReload && tables != "":
		return as(consoleapi.ActionReload, "Reload "+tables, reloads)
	case remedy.Action == connect.ActionRepair && tables != "":
		return as(consoleapi.ActionRepair, "Repair "+tables, reloads)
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

func tablesText(tables []string) string {
	if len(tables) > 2 {
		return fmt.Sprint(len(tables), " tables")
	}
	return strings.Join(tables, " and ")
}
