package capture

import (
	"context"
	"strings"
	"sync"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/gaps"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

const causeSetAside = "the table was set aside, and its changes were left out"

// skipRecorder records the gaps of changes that give no record. Any goroutine may use it.
type skipRecorder struct {
	source Source
	store  func(gaps.Record) error
	// dotted holds, by database.table, the tables whose database has a dot in its name.
	dotted sync.Map
}

// newSkipRecorder needs the task's context, since the worker gives none to a batch that it fills.
func newSkipRecorder(taskCtx context.Context, source Source) *skipRecorder {
	return &skipRecorder{source: source, store: func(r gaps.Record) error { return source.Gaps.Append(taskCtx, r) }}
}

// learn is called for each captured table, so that its name can be split again.
func (r *skipRecorder) learn(id tabledef.TableID) {
	if name := r.source.GapName(id); strings.Contains(id.Database, ".") {
		r.dotted.Store(name.String(), name)
	}
}

// record returns once Kafka has the gap, so that no offset can pass the change without it. table is database.table, or "" for any.
func (r *skipRecorder) record(table, cause string) error { return r.append(gaps.Skipped, table, cause) }

func (r *skipRecorder) append(kind gaps.Kind, table, cause string) error {
	if table == "" {
		return r.store(gaps.Record{Kind: kind, All: true, Cause: cause})
	}
	database, rest, _ := strings.Cut(table, ".")
	name := r.source.GapName(tabledef.TableID{Database: database, Name: rest})
	if known, found := r.dotted.Load(name.String()); found {
		name = known.(connect.TableName)
	}
	return r.store(gaps.Record{Kind: kind, Tables: []connect.TableName{name}, Cause: cause})
}
