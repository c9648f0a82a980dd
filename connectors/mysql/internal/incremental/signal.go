package incremental

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
	"github.com/millrace-cdc/millrace/internal/debezium"
	"github.com/millrace-cdc/millrace/internal/java/javaregex"
)

// maxSignalSize bounds a signal, and the body of any request.
const maxSignalSize = 256 << 10

// signal is Debezium's, from whichever channel.
type signal struct {
	ID   string          `json:"id"`
	Type string          `json:"type"`
	Data json.RawMessage `json:"data"`
}

type signalData struct {
	Type       string   `json:"type"`
	Tables     []string `json:"data-collections"`
	Conditions []struct {
		Table  string `json:"data-collection"`
		Filter string `json:"filter"`
	} `json:"additional-conditions"`
	// Condition is the form before Debezium 2.4, for all tables.
	Condition string `json:"additional-condition"`
	Message   string `json:"message"`
}

// obey carries out a signal, or says why not. It needs the turn.
func (l *Loader) obey(ctx context.Context, s signal) error {
	var data signalData
	if len(s.Data) > maxSignalSize {
		return fmt.Errorf("its data is longer than %d KiB", maxSignalSize>>10)
	}
	if len(s.Data) > 0 {
		if err := json.Unmarshal(s.Data, &data); err != nil {
			return fmt.Errorf("its data cannot be read: %w", err)
		}
	}
	switch name := strings.ToLower(strings.TrimSpace(s.Type)); name {
	case debezium.SignalExecuteSnapshot:
		return l.execute(ctx, cmp.Or(s.ID, uuid.NewString()), data)
	case debezium.SignalStopSnapshot:
		return l.stop(ctx, data)
	case debezium.SignalPauseSnapshot, debezium.SignalResumeSnapshot:
		l.pause(name == debezium.SignalPauseSnapshot)
	case debezium.SignalLog:
		l.Report.Log.Info("a signal asks for a log line", "id", s.ID, "message", data.Message)
	case debezium.SignalWindowOpen, debezium.SignalWindowClose: // Debezium writes these for itself.
	default:
		return fmt.Errorf("its type, %q, is none of execute-snapshot, stop-snapshot, pause-snapshot, resume-snapshot and log", s.Type)
	}
	return nil
}

func (l *Loader) execute(ctx context.Context, id string, data signalData) error {
	r := &request{ID: id, Kind: kind(cmp.Or(strings.ToLower(data.Type), string(incremental)))}
	if r.Kind != incremental && r.Kind != blocking {
		return fmt.Errorf(`its data's "type", %q, is neither incremental nor blocking`, data.Type)
	}
	captured, err := l.capturedTables(ctx)
	if err != nil {
		return fatal{err}
	}
	chosen, err := matching(captured, data.Tables...)
	if err != nil {
		return err
	}
	r.Tables = targetsOf(chosen)
	if len(chosen) == 0 {
		return fmt.Errorf(`its "data-collections", %q, match no captured table; give regexes of database.table`, data.Tables)
	}
	targets := map[tabledef.TableID]*target{}
	for _, t := range r.Tables {
		t.Condition, targets[t.id()] = strings.TrimRight(data.Condition, "; "), t
	}
	for _, condition := range slices.Backward(data.Conditions) { // The first that matches counts.
		ids, err := matching(chosen, condition.Table)
		if err != nil {
			return err
		}
		if len(ids) == 0 {
			return fmt.Errorf(`its condition for %q matches none of its tables`, condition.Table)
		}
		for _, id := range ids {
			targets[id].Condition = strings.TrimRight(condition.Filter, "; ")
		}
	}
	return l.add(ctx, r)
}

// matching returns the tables that regexes match, in the order of the regexes.
func matching(ids []tabledef.TableID, expressions ...string) (matched []tabledef.TableID, err error) {
	seen := map[tabledef.TableID]bool{}
	for _, expression := range expressions {
		expression = strings.TrimSpace(expression)
		re, err := javaregex.CompileRegexFold(expression)
		if err != nil {
			return nil, err
		}
		for _, id := range ids {
			matches, err := re.Matches(id.String())
			if err != nil {
				return nil, err
			}
			if !seen[id] && (matches || strings.ReplaceAll(expression, `"`, "") == id.String()) {
				matched, seen[id] = append(matched, id), true
			}
		}
	}
	return matched, nil
}

// stop ends the snapshots that signals asked for. A first load goes on, or its rows would be missing unnoticed.
func (l *Loader) stop(ctx context.Context, data signalData) error {
	if len(data.Tables) == 0 {
		data.Tables = []string{".*"}
	}
	for _, r := range slices.Clone(l.queue.Requests) {
		if r.Kind.isFirstLoad() {
			continue
		}
		stopped, err := matching(r.ids(), data.Tables...)
		if err != nil {
			return err
		}
		if len(stopped) > 0 {
			l.Report.Log.Info("stopped the snapshot of some tables", "id", r.ID, "tables", fmt.Sprint(stopped))
			notify := l.notifier(r)
			notify.Tables = stopped
			notify.Step("ABORTED")
			isStopped := map[tabledef.TableID]bool{}
			for _, id := range stopped {
				isStopped[id] = true
			}
			l.drop(r, func(t *target) bool { return isStopped[t.id()] })
		}
	}
	l.pause(l.queue.Paused)
	return l.attachAll(ctx)
}

// pause has no effect while there is nothing to pause.
func (l *Loader) pause(paused bool) {
	paused = paused && len(l.queue.Requests) > 0
	if paused != l.queue.Paused {
		l.queue.Paused = paused
		l.Report.Log.Info("a signal paused or resumed the snapshots", "paused", paused)
		if requests := l.queue.Requests; len(requests) > 0 {
			l.notifier(requests[0]).Step(map[bool]string{true: "PAUSED", false: "RESUMED"}[paused])
		}
		l.save()
	}
}

// takeOver reads the tables of Debezium's incremental snapshot from their start, since
// its place in the first is a serialized Java object.
func (l *Loader) takeOver(ctx context.Context, offset connect.SourceOffset, captured []tabledef.TableID) error {
	text, _ := offset[keyDebezium].(string)
	if text == "" {
		return nil
	}
	var collections []struct {
		Table     string `json:"incremental_snapshot_collections_id"`
		Condition string `json:"incremental_snapshot_collections_additional_condition"`
	}
	if err := json.Unmarshal([]byte(text), &collections); err != nil {
		return errors.New("the offset's " + keyDebezium + " cannot be read; remove that key, and request that snapshot again")
	}
	id, _ := offset["incremental_snapshot_correlation_id"].(string)
	r := &request{ID: cmp.Or(id, uuid.NewString()), Kind: incremental}
	for _, c := range collections {
		if i := slices.IndexFunc(captured, func(id tabledef.TableID) bool { return id.String() == c.Table }); i >= 0 {
			r.Tables = append(r.Tables, &target{Database: captured[i].Database, Name: captured[i].Name, Condition: c.Condition})
		}
	}
	return l.add(ctx, r)
}
