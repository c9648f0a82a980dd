package warehouse

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/table"
)

// unknown is the kind of suspicion for all tables of a source that cannot be read.
const unknown table.SuspicionKind = "unknown"

// sourceTable names a MySQL table by its source connector, and as database.table.
type sourceTable struct{ source, table string }

// Suspect is an entry of the sink's route.
type Suspect struct {
	// Table is the sink's table. It is empty if that is not known.
	Table  string `json:"table"`
	Source string `json:"source"`
	// SourceTable is empty if the entry is about all of the source's tables.
	SourceTable string              `json:"source_table"`
	Kind        table.SuspicionKind `json:"kind"`
	Cause       string              `json:"cause"`

	// needsReload means that Cause advises a reload, and isStarting that the source has not been read yet.
	needsReload, isStarting bool
}

// report is the outcome of one round. It does not change once it is published.
type report struct {
	tables   []connect.TableReport
	suspects []Suspect
	// stale are the tables that their source holds to be stale, whether or not that concerns this sink.
	stale []sourceTable
	// asOf is a time up to which all sources have been read.
	asOf time.Time
	// awaited is the earliest recorded floor whose reload has not landed, and awaitedBy its table or "".
	awaited   time.Time
	awaitedBy string
	// unstored counts the floor files that are not as they should be.
	unstored int
	// sourceErr and storeErr are one error each of the sources and of the floor files.
	sourceErr, storeErr error
}

func (r *report) addSources(views map[string]*sourceView) {
	for _, connector := range slices.Sorted(maps.Keys(views)) {
		view := views[connector]
		err := view.err
		if err == nil && view.gaps == nil {
			err = errors.New("it has not been read yet")
		}
		if err != nil {
			r.suspects = append(r.suspects, Suspect{
				Source: connector, Kind: unknown, Cause: "the sink cannot follow this source: " + err.Error(), isStarting: view.err == nil,
			})
			r.sourceErr = cmp.Or(r.sourceErr, fmt.Errorf("%s: %w", connector, err))
		}
	}
}

// addFailure passes over records that are not meant to be rows, such as an outbox's.
func (r *report) addFailure(tableName string, s *shard, err error) {
	if !s.captured.Dropped && !errors.Is(err, table.ErrNoRows) {
		r.suspects = append(r.suspects, Suspect{
			Table: tableName, Source: s.source.Connector, SourceTable: s.id.QualifiedName(),
			Kind: table.Blocked, Cause: fmt.Sprint("the sink cannot make a table of it: ", err),
		})
	}
}

func (r *report) addDecision(tableName string, s *table.Shard, recorded connect.TableGaps, d table.GapDecision) {
	if len(recorded.Stale) > 0 {
		r.stale = append(r.stale, sourceTable{s.Source.Connector, s.ID.QualifiedName()})
	}
	if at := recorded.Reloaded.Recorded; d.AwaitsReload && (r.awaitedBy == "" || at.Before(r.awaited)) {
		r.awaited, r.awaitedBy = at, tableName
	}
	if d.Suspicion.Kind != "" {
		r.suspects = append(r.suspects, Suspect{
			Table: tableName, Source: s.Source.Connector, SourceTable: s.ID.QualifiedName(), Kind: d.Suspicion.Kind, Cause: d.Suspicion.Cause,
			needsReload: d.Suspicion.Kind == table.Blocked || d.Suspicion.Kind == table.Refused,
		})
	}
}

// addFloorFile follows the round's writes.
func (r *report) addFloorFile(t *sinkTable) {
	if err := t.floors.err; err != nil && r.storeErr == nil {
		r.storeErr = fmt.Errorf("the floors of %s: %w", t.name, err)
	}
	if t.floors.isCurrent() {
		return
	}
	r.unstored++
	cause := "its floor is not stored yet"
	if t.floors.err != nil {
		cause += ": " + t.floors.err.Error()
	}
	for _, s := range t.shards {
		if t.floors.wanted[s.id] != t.floors.stored[s.id] {
			r.suspects = append(r.suspects, Suspect{Table: t.name, Source: s.source.Connector, SourceTable: s.id.QualifiedName(), Kind: table.Landing, Cause: cause})
		}
	}
}

// checkFloors returns nil if all floors are stored that the sources had recorded by asked, apart from those of reloads after watermark.
func (r *report) checkFloors(asked, watermark time.Time) error {
	switch {
	case r.asOf.Before(asked):
		return cmp.Or(r.sourceErr, errors.New("the sources' gaps have not been read yet"))
	case r.unstored > 0:
		return cmp.Or(r.storeErr, fmt.Errorf("the floors of %d tables are not stored yet", r.unstored))
	case r.awaitedBy != "" && !r.awaited.After(watermark):
		return fmt.Errorf("the last reload of %s has not landed yet", r.awaitedBy)
	}
	return nil
}
