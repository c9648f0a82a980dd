package incremental

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// keyLists holds the lists of databases and tables as JSON or, if they are long, the id of their attachment.
const keyLists = "millrace_lists"

// carryLists lets the next start tell which tables are new to the lists.
func (l *Loader) carryLists(ctx context.Context) (err error) {
	if !l.Config.Snapshot.NewTables {
		return nil
	}
	text := l.Config.Filter.Lists()
	carried := text
	if len(text) > maxInline {
		carried = capture.AttachmentID([]byte(text))
	}
	l.Out.Carry(keyLists, carried)
	l.listsChanged = l.inherited[keyLists] != carried
	if l.listsChanged && carried != text {
		_, err = l.Attach(ctx, []byte(text))
	}
	return err
}

// queueAdded returns the captured tables that the offset's lists left out, and queues their rows.
func (l *Loader) queueAdded(ctx context.Context, captured []tabledef.TableID) ([]tabledef.TableID, error) {
	if !l.listsChanged {
		return nil, nil
	}
	cfg := l.Config
	earlier, _ := l.inherited[keyLists].(string)
	if earlier != "" && !strings.HasPrefix(earlier, "{") {
		text, err := l.Attachment(ctx, earlier)
		if err != nil {
			return nil, err
		}
		earlier = string(text)
	}
	if earlier == "" {
		l.Report.Log.Info("the offset does not say which tables were captured before, so none counts as new this time; " +
			"request a snapshot of any that has just been added")
		return nil, nil
	}
	ids, err := cfg.Filter.AddedSince(earlier, captured)
	if err != nil {
		return nil, fmt.Errorf("the offset's %s is damaged: %w; remove that key", keyLists, err)
	}
	targets := targetsOf(slices.DeleteFunc(slices.Clone(ids), func(id tabledef.TableID) bool { return !cfg.Filter.Snapshots(id) }))
	for _, t := range targets {
		t.Stale = cfg.History.OnlyTables || cfg.History.OnlyDatabases
	}
	return ids, l.add(ctx, &request{ID: uuid.NewString(), Kind: added, Tables: targets})
}
