package register

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/store"
	"github.com/millrace-cdc/millrace/internal/catalog"
	"github.com/millrace-cdc/millrace/internal/table/sqlgen"
)

// manyPartitions is the number above which it pays to ask which ones exist, as most of those from a listing do.
const manyPartitions = 20

// updater brings the catalog up to date with an entry. It alters tables and views in place, so that none is ever missing.
type updater struct {
	catalog catalog.Catalog
	bucket  store.Store
	env     *connect.TaskEnv
}

// step is what one table or view needs, and what it is afterwards.
type step struct {
	action action
	table  *catalog.Table
}

// update reads each table anew, since someone may have replaced it.
// The views come last, so that a new view never lacks a column, or the rows of older partitions.
// If a table is not the sink's, update keeps up those that are, but creates nothing and leaves the views alone.
func (u *updater) update(ctx context.Context, e *entry) error {
	var steps []step
	var clashErr error
	for _, wanted := range e.definition.tables {
		s, err := u.plan(ctx, wanted)
		switch {
		case errors.Is(err, errClash):
			clashErr = cmp.Or(clashErr, err)
		case err != nil:
			return err
		default:
			steps = append(steps, s)
		}
	}
	var partitioned []*catalog.Table
	for _, s := range steps {
		if s.action == create && clashErr != nil {
			continue
		}
		e.needsListing = e.needsListing || s.action == create
		if err := u.perform(ctx, s); err != nil {
			return err
		}
		if len(s.table.PartitionKeys) > 0 {
			partitioned = append(partitioned, s.table)
		}
	}
	if err := u.addPartitions(ctx, e, partitioned); err != nil {
		return err
	}
	if clashErr != nil {
		return clashErr
	}
	return u.updateViews(ctx, e.definition)
}

func (u *updater) plan(ctx context.Context, wanted *catalog.Table) (s step, _ error) {
	existing, err := u.catalog.Table(ctx, wanted.Name)
	if err != nil {
		return s, err
	}
	s.action, s.table, err = compare(wanted, existing)
	return s, err
}

func (u *updater) perform(ctx context.Context, s step) error {
	change, done := u.catalog.AlterTable, "Altered"
	switch s.action {
	case keep:
		return nil
	case create:
		change, done = u.catalog.CreateTable, "Created"
	case alter:
	}
	if err := change(ctx, s.table); err != nil {
		return err
	}
	u.env.Logger.Info(done+" a "+kindOf(s.table)+" in the catalog", "name", s.table.Name)
	return nil
}

func (u *updater) addPartitions(ctx context.Context, e *entry, tables []*catalog.Table) error {
	if e.needsListing && len(tables) > 0 {
		if err := u.list(ctx, e); err != nil {
			return err
		}
		e.needsListing = false
	}
	partitions, unfit := e.definition.partitions(slices.Sorted(maps.Keys(e.pending)))
	for _, t := range tables {
		missing := partitions
		if len(partitions) > manyPartitions {
			existing, err := u.catalog.Partitions(ctx, t.Name)
			if err != nil {
				return err
			}
			missing = missingPartitions(partitions, existing)
		}
		if err := u.catalog.AddPartitions(ctx, t, missing); err != nil {
			return err
		}
	}
	if len(unfit) > 0 {
		u.env.Logger.Warn("Some directories do not fit their table's partition columns, so queries do not read them",
			"table", e.name, "directories", len(unfit), "example", e.directory+unfit[0])
	}
	e.pending = map[string]bool{}
	return nil
}

// list makes each path pending that holds an object.
func (u *updater) list(ctx context.Context, e *entry) error {
	return u.bucket.List(ctx, e.directory, func(key string) {
		// Hadoop stands in for an empty directory with a key that ends in a slash.
		if below, name := path.Split(strings.TrimPrefix(key, e.directory)); below != "" && name != "" {
			e.pending[strings.TrimSuffix(below, "/")] = true
		}
	})
}

// updateViews stops at a view that is not the sink's, since the later ones read it.
// It drops what is unwanted last, when no view reads it.
func (u *updater) updateViews(ctx context.Context, d *definition) error {
	for _, wanted := range d.views {
		s, err := u.plan(ctx, wanted)
		if err != nil {
			return err
		}
		if err := u.perform(ctx, s); err != nil {
			return err
		}
	}
	for _, name := range d.unwanted {
		if err := u.drop(ctx, name, d.mark); err != nil {
			return err
		}
	}
	return nil
}

// dropOutdatedViews drops the sink's own views of a table, unless they are the wanted ones.
// They would read new rows by an old definition, such as milliseconds as microseconds.
func (u *updater) dropOutdatedViews(ctx context.Context, e *entry, mark map[string]string) error {
	wanted := map[string]string{}
	if e.definition != nil {
		for _, view := range e.definition.views {
			wanted[view.Name] = view.Query
		}
	}
	outdated := false
	for _, suffix := range []string{"_changes", "_latest"} { // The second reads the first.
		name := sqlgen.PlainName(e.name) + suffix
		existing, err := u.catalog.Table(ctx, name)
		if err != nil {
			return err
		}
		outdated = outdated || existing != nil && existing.Query != wanted[name] && checkOwner(mark, existing) == nil
		if !outdated {
			continue
		}
		if err := u.drop(ctx, name, mark); err != nil {
			return err
		}
	}
	return nil
}

// drop does nothing unless the table or view has the mark.
func (u *updater) drop(ctx context.Context, name string, mark map[string]string) error {
	existing, err := u.catalog.Table(ctx, name)
	if err != nil {
		return err
	}
	isOurs := existing != nil && checkOwner(mark, existing) == nil
	if !isOurs {
		return nil
	}
	u.env.Logger.Warn("Dropping a "+kindOf(existing)+" from the catalog, since it does not fit the records that land", "name", name)
	return u.catalog.DropTable(ctx, name)
}
