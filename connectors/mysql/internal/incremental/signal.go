package incremental

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/mend"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
	"github.com/millrace-cdc/millrace/internal/debezium"
	"github.com/millrace-cdc/millrace/internal/java/javaregex"
)

// maxSignalSize bounds a signal from any channel.
const maxSignalSize = 256 << 10

// signal is a signal in Debezium's format, from any channel.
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

// handleSignal carries out a signal, or says why it cannot.
func (s *scheduler) handleSignal(ctx context.Context, received signal) error {
	var data signalData
	if len(received.Data) > maxSignalSize {
		return fmt.Errorf("its data is longer than %d KiB", maxSignalSize>>10)
	}
	if len(received.Data) > 0 {
		if err := json.Unmarshal(received.Data, &data); err != nil {
			return fmt.Errorf("its data cannot be read: %w", err)
		}
	}
	switch strings.ToLower(strings.TrimSpace(received.Type)) {
	case debezium.SignalExecuteSnapshot:
		return s.execute(ctx, cmp.Or(received.ID, uuid.NewString()), data)
	case debezium.SignalStopSnapshot:
		return s.stop(ctx, data)
	case debezium.SignalPauseSnapshot:
		s.setPaused(true)
	case debezium.SignalResumeSnapshot:
		s.setPaused(false)
	case debezium.SignalLog:
		s.source.Report.Log.Info("a signal asks for a log line", "id", received.ID, "message", data.Message)
	case debezium.SignalWindowOpen, debezium.SignalWindowClose: // Debezium writes these to mark its own windows.
	default:
		return fmt.Errorf("its type, %q, is none of execute-snapshot, stop-snapshot, pause-snapshot, resume-snapshot and log", received.Type)
	}
	return nil
}

func (s *scheduler) execute(ctx context.Context, id string, data signalData) error {
	r := &request{ID: id, Kind: cmp.Or(kind(strings.ToLower(data.Type)), kindIncremental)}
	if r.Kind != kindIncremental && r.Kind != kindBlocking {
		return fmt.Errorf(`its data's "type", %q, is neither incremental nor blocking`, data.Type)
	}
	captured, err := capturedTables(ctx, s.source)
	if err != nil {
		return fatal(err)
	}
	r.Tables, err = data.targets(captured)
	if err != nil {
		return err
	}
	return s.add(ctx, r)
}

// targets returns the captured tables that an execute-snapshot signal names, with their conditions.
func (data signalData) targets(captured []tabledef.TableID) ([]*target, error) {
	chosen, err := matching(captured, data.Tables...)
	if err != nil {
		return nil, err
	}
	if len(chosen) == 0 {
		return nil, fmt.Errorf(`its "data-collections", %q, match no captured table; give regexes of database.table`, data.Tables)
	}
	targets := targetsOf(chosen)
	byID := map[tabledef.TableID]*target{}
	for _, t := range targets {
		t.Condition = strings.TrimRight(data.Condition, "; ")
		byID[t.id()] = t
	}
	for _, condition := range slices.Backward(data.Conditions) { // Backward, so that the first that matches wins.
		ids, err := matching(chosen, condition.Table)
		if err != nil {
			return nil, err
		}
		if len(ids) == 0 {
			return nil, fmt.Errorf(`its condition for %q matches none of its tables`, condition.Table)
		}
		for _, id := range ids {
			byID[id].Condition = strings.TrimRight(condition.Filter, "; ")
		}
	}
	return targets, nil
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
				matched = append(matched, id)
				seen[id] = true
			}
		}
	}
	return matched, nil
}

// stop ends the snapshots that signals asked for, and mends, which begin again later.
// A first load goes on, or its rows would be missing unnoticed.
func (s *scheduler) stop(ctx context.Context, data signalData) error {
	if len(data.Tables) == 0 {
		data.Tables = []string{".*"}
	}
	for _, r := range slices.Clone(s.queue.Requests) {
		if r.Kind.isFirstLoad() {
			continue
		}
		stopped, err := matching(r.ids(), data.Tables...)
		if err != nil {
			return err
		}
		if len(stopped) > 0 {
			s.source.Report.Log.Info("stopped the snapshot of some tables", "id", r.ID, "tables", fmt.Sprint(stopped))
			notify := s.notifier(r)
			notify.Tables = stopped
			notify.Step("ABORTED")
			s.recordOutcome(r, mend.Interrupted)
			r.remove(stopped)
			s.save()
		}
	}
	if len(s.queue.Requests) == 0 {
		s.setPaused(false)
	}
	return s.attachLongLists(ctx)
}

// setPaused cannot pause an empty queue.
func (s *scheduler) setPaused(paused bool) {
	isEmpty := len(s.queue.Requests) == 0
	paused = paused && !isEmpty
	if paused == s.queue.Paused {
		return
	}
	s.queue.Paused = paused
	s.source.Report.Log.Info("a signal paused or resumed the snapshots", "paused", paused)
	switch {
	case isEmpty:
	case paused:
		s.notifier(s.queue.Requests[0]).Step("PAUSED")
	default:
		s.notifier(s.queue.Requests[0]).Step("RESUMED")
	}
	s.save()
}
