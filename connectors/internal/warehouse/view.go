package warehouse

import (
	"maps"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/table"
)

// sourceView is what is known of one source. It never changes.
type sourceView struct {
	shards []*shard
	// gaps is nil until the source has been read.
	gaps *connect.Gaps
	// passed holds the order of each table's last reload that the sink has passed. gaps shows any loss among its rows.
	passed map[connect.TableName]string
	// version changes whenever one of the fields above, or err, may have.
	version int64
	// asOf is when the last round began that had no error, and err is the last round's error.
	asOf time.Time
	err  error
	// defined is a time up to which shards has every definition. undefined is why the last round could not advance it.
	defined   time.Time
	undefined error
	// completeUntil is the source's [connect.SourceProgress.CompleteUntil], from before gaps was read.
	completeUntil time.Time
}

func (v *sourceView) shardGaps(name connect.TableName, stored connect.Floor) table.ShardGaps {
	recorded := v.gaps.Of(name)
	return table.ShardGaps{Recorded: recorded, LogReplaced: v.gaps.LogReplaced, Stored: stored, ReloadLanded: v.passed[name] == recorded.Reloaded.Order}
}

// viewVersions holds the version of each source's view.
type viewVersions map[string]int64

func versionsOf(views map[string]*sourceView) viewVersions {
	versions := make(viewVersions, len(views))
	for connector, view := range views {
		versions[connector] = view.version
	}
	return versions
}

func (v viewVersions) match(views map[string]*sourceView) bool {
	return v != nil && maps.EqualFunc(v, views, func(version int64, view *sourceView) bool { return version == view.version })
}
