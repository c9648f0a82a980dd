package detect

import (
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/column"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/gaps"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/gaps/settings"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
	"github.com/millrace-cdc/millrace/internal/debezium"
)

// Move describes a start from anywhere but the offset that the last task left.
type Move struct {
	// From is where the last task stopped, or nil if that was not recorded.
	From *gaps.Stop
	To   position.Position
	// ServerID is the server that is read, and LogReplaced means that its binlog is not the one that was read last.
	ServerID    uint32
	LogReplaced bool
	// Executed holds the server's GTIDs. It is needed only if [Move.IsInAnotherLog].
	Executed position.GTIDSet
}

// IsInAnotherLog reports whether the two positions cannot be compared by their files.
func (m Move) IsInAnotherLog() bool {
	return m.From != nil && (m.LogReplaced || m.From.ServerID != m.ServerID)
}

// OfMove says why changes may be missing from every table, or "" if the move only repeats some.
func (r *Rules) OfMove(m Move) string {
	if m.From == nil {
		return fmt.Sprintf("the offset was set to %s, and it is not known how far the binlog had been read", m.To)
	}
	from := position.Position{File: m.From.File, Pos: m.From.Pos}
	read, err := position.ParseGTIDSet(m.From.GTIDs)
	hasGTIDs := err == nil && len(read) > 0 && len(m.To.GTIDs) > 0
	wanted := r.config.Filter.CapturesSource
	var isForward bool
	switch {
	case m.IsInAnotherLog() && !hasGTIDs:
		return fmt.Sprintf("the offset was moved from %s to %s in another binlog, and no GTIDs show that nothing lies between", from, m.To)
	case m.IsInAnotherLog() && len(read.From(wanted).Minus(m.Executed)) > 0:
		return fmt.Sprintf("a failover has lost the transactions %s, which were delivered", read.From(wanted).Minus(m.Executed))
	case hasGTIDs:
		isForward = len(m.To.GTIDs.From(wanted).Minus(read)) > 0
	default:
		isForward = from.Precedes(m.To.File, m.To.Pos)
	}
	if isForward {
		return fmt.Sprintf("the offset was moved forward from %s to %s", from, m.To)
	}
	return ""
}

// OfNewEpoch returns the tables in which a change that is read again in a new epoch looks like another change.
func (r *Rules) OfNewEpoch(tables []*tabledef.Table) []Finding {
	found := &findings{filter: &r.config.Filter}
	for _, t := range tables {
		if len(r.config.Filter.KeyColumns(t)) == 0 {
			found.stale(t.ID, "the table has no key, and changes that are read again in a new epoch of source.order would count twice")
		}
	}
	return found.list
}

// OfSettings returns the tables whose delivered rows are not what the present settings would give.
// undefined lists the server's tables that have no definition yet, and topicOf gives a table's topic.
func (r *Rules) OfSettings(earlier settings.Stored, tables []*tabledef.Table, undefined []tabledef.TableID, topicOf func(tabledef.TableID) string) []Finding {
	const added = "the table was added to the include lists after the connector's snapshot"
	found := &findings{filter: &r.config.Filter}
	present := settings.Of(r.config)
	if earlier.Equal(present) {
		return nil
	}
	old, err := earlier.Restore(r.config)
	if err != nil {
		for _, t := range tables {
			found.stale(t.ID, "the connector's earlier settings cannot be read, so values may be written differently")
		}
		return found.list
	}
	oldRules, stages := NewRules(old, r.mariaDB), settings.CompareStages(earlier, present)
	skipsLess := slices.ContainsFunc([]byte("cud"), func(op byte) bool { return old.Records.Skips(op) && !r.config.Records.Skips(op) })
	for _, t := range tables {
		switch {
		case !r.config.Filter.Captures(t.ID):
		case !old.Filter.Captures(t.ID):
			found.stale(t.ID, added)
		case skipsLess:
			found.stale(t.ID, "skipped.operations has left out changes that it lets through from here on")
		case !r.WritesLike(oldRules, t):
			found.stale(t.ID, "a setting has changed the table's key, columns, masks or value formats")
		case !stages.AgreeOn(topicOf(t.ID)):
			found.stale(t.ID, "the transforms or converters have changed")
		}
	}
	for _, id := range undefined {
		if !old.Filter.Captures(id) {
			found.stale(id, added)
		}
	}
	return found.list
}

// WritesLike reports whether two connectors' settings give a table the same key and values.
func (r *Rules) WritesLike(other *Rules, t *tabledef.Table) bool {
	ours, ourErr := r.outputs(t)
	theirs, theirErr := other.outputs(t)
	// Without a key, a row is told by the very text of its JSON.
	jsonDiffers := !r.mariaDB && r.config.Values.IsUniform() != other.config.Values.IsUniform() && len(t.Key)+len(r.config.Filter.KeyColumns(t)) == 0
	same := func(a, b column.Output) bool {
		isJSON := a.InRow() && a.Field.Schema.Name == debezium.JSON
		return a.InRow() == b.InRow() && a.Mask == b.Mask && a.Format == b.Format && (!isJSON || !jsonDiffers)
	}
	return (ourErr == nil) == (theirErr == nil) && slices.EqualFunc(ours, theirs, same) &&
		slices.Equal(r.config.Filter.KeyColumns(t), other.config.Filter.KeyColumns(t))
}
