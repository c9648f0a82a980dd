package rest

import (
	"fmt"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/rest/console"
	"github.com/millrace-cdc/millrace/rest/internal/access"
	"github.com/millrace-cdc/millrace/rest/internal/web"
)

// Every worker keeps the recorded changes in memory, so a long one is cut short.
const maxDifferences, maxTextRunes = 30, 200

// recordedAs has the requests of a route count as changes of a connector.
func recordedAs(action consoleapi.ActionKind, handle web.Handler) web.Handler {
	return func(r *web.Request) (web.Reply, error) {
		r.Change = &consoleapi.Change{Action: string(action)}
		return handle(r)
	}
}

// noteEdit has a request count as the creation or the edit of a connector, unless it changes nothing. This
// worker applies the edit too, since the config that is stored afterwards may be that of another caller.
func (a *api) noteEdit(r *web.Request, edit func(stored connect.Props) (connect.Props, []connect.ConfigProblem)) {
	if r.FromWorker { // The first worker has recorded it.
		return
	}
	r.Change = nil
	before := a.cluster.Configs.Connectors(r.Context())[r.Connector()].Config
	if before == nil {
		r.Change = &consoleapi.Change{Action: "create"}
		return
	}
	after, _ := edit(before) // A request with problems is refused.
	if differences := console.Differences(a.spec.Masker(), before, after); len(differences) > 0 {
		r.Change = &consoleapi.Change{Action: "edit", Differences: differences}
	}
}

// record stores the change that a request has made.
func (d *dispatcher) record(r *web.Request) {
	change := *r.Change
	change.At, change.User, change.Address = time.Now().UTC(), r.User, access.RemoteAddress(r.Request).String()
	change.Detail = *shortened(&change.Detail)
	if more := len(change.Differences) - maxDifferences; more > 0 {
		change.Differences, change.Detail = change.Differences[:maxDifferences], fmt.Sprintf("and %d more settings", more)
	}
	for i, whole := range change.Differences {
		change.Differences[i] = consoleapi.Difference{Key: *shortened(&whole.Key), Before: shortened(whole.Before), After: shortened(whole.After)}
	}
	d.reports.RecordChange(r.Subject(), change)
}

func shortened(text *string) *string {
	if text == nil || len([]rune(*text)) <= maxTextRunes {
		return text
	}
	return new(string([]rune(*text)[:maxTextRunes]) + "…")
}
