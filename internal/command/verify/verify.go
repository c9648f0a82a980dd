package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/internal/table"
)

// maxRounds is how often a table is compared if it is truncated, altered or reloaded each time.
const maxRounds = 3

// livePipeline is the pipeline as it goes on running.
type livePipeline interface {
	// tables returns the tables that the user has asked for as they are now, and the directories that are no tables.
	tables(ctx context.Context) ([]*table.Table, []*table.Failure, error)
	// awaitSources waits until Kafka has all that is in the binlogs now.
	awaitSources(ctx context.Context) error
	// awaitMends waits until Kafka has the rows of each mend that is due for the tables now.
	awaitMends(ctx context.Context, tables []*table.Table) error
	// awaitSink waits until all that Kafka has of the tables now has landed. Then it sets their floors, and returns the suspect shards.
	awaitSink(ctx context.Context, tables []*table.Table) ([]table.Suspect, error)
	// markChanges notes how far a mirror has committed, and returns the reader of the records from there on.
	markChanges(ctx context.Context, tables []*table.Table) (changeReader, error)
	// awaitColumns asks hasThem until a mirrored table has today's columns.
	awaitColumns(ctx context.Context, name string, hasThem func(context.Context) (bool, error)) error
}

// verifier is one run of the command.
type verifier struct {
	pipeline livePipeline
	scope    scope
	// repairs is nil without --repair.
	repairs  *repairer
	listAll  bool
	report   report
	progress *progress

	outcome outcome
	// compared are the tables that have a result.
	compared []*table.Table
}

// run fails unless every row was compared, and is right or has been repaired.
func (v *verifier) run(ctx context.Context) error {
	err := v.compareAll(ctx)
	if v.repairs != nil {
		err = v.finishRepairs(ctx, err)
	}
	if err != nil {
		return err
	}
	return v.verdict()
}

// end closes the report with the command's error, which may be nil, and returns that.
func (v *verifier) end(err error) error {
	v.progress.clear()
	v.outcome.OK = err == nil
	if err != nil {
		v.outcome.Error = err.Error()
	}
	if v.outcome.Tables == nil {
		v.outcome.Tables = []*tableResult{}
	}
	return errors.Join(err, v.report.end(&v.outcome))
}

func (v *verifier) compareAll(ctx context.Context) error {
	var again []string
	for round := range maxRounds {
		if err := v.pipeline.awaitSources(ctx); err != nil { // so that the schema history is today's
			return err
		}
		tables, failures, err := v.pipeline.tables(ctx)
		if err != nil {
			return err
		}
		if round == 0 {
			for _, failure := range failures {
				v.addResult(skippedTable(failure.Name, failure.Err.Error()))
			}
		} else {
			tables = slices.DeleteFunc(tables, func(t *table.Table) bool { return !slices.Contains(again, t.Name) })
		}
		again, err = v.compare(ctx, tables)
		if err != nil || len(again) == 0 {
			return err
		}
	}
	for _, name := range again {
		v.addResult(skippedTable(name, fmt.Sprintf("it was truncated, altered or reloaded during each of %d tries; "+
			"run this when it is quiet, or on a part of it with --from-key and --before-key", maxRounds)))
	}
	return nil
}

// compare is one round. It returns the tables that differ but have changed meanwhile in a way that could explain it.
func (v *verifier) compare(ctx context.Context, tables []*table.Table) (again []string, _ error) {
	c := newComparison(v.scope, v.progress)
	defer c.close()
	for _, t := range tables {
		if err := c.addTable(t); err != nil {
			v.addResult(skippedTable(t.Name, err.Error()))
		}
	}
	if len(c.tables) == 0 {
		return nil, nil
	}
	gather := c.gather
	if v.scope.mirror != nil {
		gather = c.gatherMirror
	}
	if err := gather(ctx, v.pipeline); err != nil {
		return nil, err
	}
	if err := c.differences(ctx, v.addDifference); err != nil {
		return nil, err
	}
	for _, t := range c.tables {
		if t.needsAnotherRound() {
			again = append(again, t.Name)
			continue
		}
		v.compared = append(v.compared, t.Table)
		v.addResult(t.result)
	}
	return again, nil
}

// listedByDefault is how many keys of each kind are printed for a table.
const listedByDefault = 10

func (v *verifier) addDifference(d *difference) error {
	t := d.shard.table
	t.result.count(d)
	if t.changed {
		return nil
	}
	if v.listAll || t.listed[d.kind] < listedByDefault {
		t.listed[d.kind]++
		v.report.difference(d)
	} else {
		t.result.Unlisted++
	}
	if v.repairs == nil {
		return nil
	}
	return v.repairs.add(d)
}

func (v *verifier) addResult(r *tableResult) {
	v.outcome.Tables = append(v.outcome.Tables, r)
	v.report.table(r)
}

// finishRepairs waits until the repairs have landed. If the comparison has failed, it only waits for the requests that are under way.
func (v *verifier) finishRepairs(ctx context.Context, compareErr error) error {
	if compareErr != nil {
		v.repairs.abandon()
		return compareErr
	}
	if err := v.repairs.finish(); err != nil {
		return err
	}
	v.outcome.Unrepaired = v.repairs.refused
	if v.repairs.sent == 0 {
		return nil
	}
	if _, err := v.pipeline.awaitSink(ctx, v.compared); err != nil {
		return err
	}
	v.outcome.Repaired = v.repairs.sent
	return nil
}

func (v *verifier) verdict() error {
	var failures []error
	switch {
	case v.repairs != nil:
		failures = v.repairs.refusals()
	case v.outcome.differs() && v.scope.mirror != nil:
		failures = append(failures, errors.New("the mirror differs from MySQL; --repair sends those keys again"))
	case v.outcome.differs():
		failures = append(failures, errors.New("the landed files differ from MySQL; --repair sends those keys again"))
	}
	if names := v.outcome.incomplete(); len(names) > 0 {
		failures = append(failures, fmt.Errorf("not all rows of %s were compared; the report says why, and --skip-table leaves a table out", strings.Join(names, ", ")))
	}
	return errors.Join(failures...)
}
