package incremental

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/config"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// keyLists is the offset key for the include and exclude lists. It holds them as JSON or, if
// they are long, the id of their attachment.
const keyLists = "millrace_lists"

// storeLists puts the lists in later offsets, so that the next start can tell which tables are new to them.
func (l *Loader) storeLists(ctx context.Context) (err error) {
	cfg := l.source.Config
	if !cfg.Snapshot.NewTables {
		return nil
	}
	lists := cfg.Filter.Lists()
	stored, isLong := lists, len(lists) > maxInline
	if isLong {
		stored = capture.AttachmentID([]byte(lists))
	}
	l.state.out.SetOffsetKey(keyLists, stored)
	l.listsChanged = l.startOffset[keyLists] != stored
	if l.listsChanged && isLong {
		_, err = l.state.scheduler.attachments.Store(ctx, []byte(lists))
	}
	return err
}

// queueNewTables returns the captured tables that the offset's lists left out, and queues their rows.
func (l *Loader) queueNewTables(ctx context.Context, captured []tabledef.TableID) ([]tabledef.TableID, error) {
	if !l.listsChanged {
		return nil, nil
	}
	cfg, scheduler := l.source.Config, l.state.scheduler
	earlier, _ := l.startOffset[keyLists].(string)
	if earlier != "" && !strings.HasPrefix(earlier, "{") {
		text, err := scheduler.attachments.Load(ctx, earlier)
		if err != nil {
			return nil, err
		}
		earlier = string(text)
	}
	if earlier == "" {
		l.source.Report.Log.Info("the offset does not say which tables were captured before, so none counts as new this time; " +
			"load any that has just been added with millrace reload")
		return nil, nil
	}
	ids, err := cfg.Filter.AddedSince(earlier, captured)
	if err != nil {
		return nil, fmt.Errorf("the offset's %s is damaged: %w; remove that key", keyLists, err)
	}
	targets := snapshotTargets(cfg, ids)
	for _, t := range targets {
		t.Stale = hasPartialHistory(cfg)
	}
	return ids, scheduler.add(ctx, &request{ID: uuid.NewString(), Kind: kindAdded, Tables: targets})
}

// snapshotTargets applies snapshot.include.collection.list.
func snapshotTargets(cfg *config.Config, ids []tabledef.TableID) []*target {
	return targetsOf(slices.DeleteFunc(slices.Clone(ids), func(id tabledef.TableID) bool { return !cfg.Filter.Snapshots(id) }))
}
