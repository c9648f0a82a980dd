package register

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/internal/catalog"
)

// These parameters mark a table or view as one that a sink has made.
const (
	connectorParameter = "millrace.connector"
	// directoryParameter holds BUCKET/DIRECTORY. It tells apart two sinks of the same name in different
	// clusters, and two topics whose names are the same in SQL.
	directoryParameter = "millrace.directory"
)

// sparkSchemaPrefix starts the parameters in which Spark may keep a copy of the columns, which it prefers to the catalog's.
const sparkSchemaPrefix = "spark.sql.sources.schema"

// errClash means that a name is taken by something that the sink may not change.
var errClash = errors.New("the sink leaves it as it is")

type action int

const (
	keep action = iota
	create
	alter
)

// compare says how to get from the existing table or view, which may be nil, to the wanted one.
// It returns the table that the catalog holds afterwards.
func compare(wanted, existing *catalog.Table) (action, *catalog.Table, error) {
	if existing == nil {
		return create, wanted, nil
	}
	if err := checkOwner(wanted.Parameters, existing); err != nil {
		return keep, nil, err
	}
	switch {
	case existing.IsView() != wanted.IsView():
		return keep, nil, clash(existing, "should be a "+kindOf(wanted), dropRemedy)
	case !slices.Equal(existing.PartitionKeys, wanted.PartitionKeys):
		return keep, nil, clash(existing, "has other partition columns than the sink's directories", dropRemedy+"; the older directories then stay out of it")
	}
	altered := *existing
	altered.Columns, altered.Format, altered.Query = wanted.Columns, wanted.Format, wanted.Query
	if !wanted.IsView() {
		altered.Columns = inOrderOf(existing.Columns, wanted.Columns)
	}
	altered.Parameters = maps.Clone(existing.Parameters)
	maps.Copy(altered.Parameters, wanted.Parameters)
	if slices.Equal(altered.Columns, existing.Columns) && altered.Format == existing.Format && altered.Query == existing.Query &&
		maps.Equal(altered.Parameters, existing.Parameters) {
		return keep, existing, nil
	}
	maps.DeleteFunc(altered.Parameters, func(name, _ string) bool { return strings.HasPrefix(name, sparkSchemaPrefix) })
	return alter, &altered, nil
}

const dropRemedy = "drop it, which deletes no file if it is external, and the sink creates its own"

// checkOwner fails unless a table or view has the given mark.
func checkOwner(mark map[string]string, existing *catalog.Table) error {
	const remedy = "rename it or drop it, or give the sink another " + databaseSetting
	connector, directory := existing.Parameters[connectorParameter], existing.Parameters[directoryParameter]
	switch {
	case connector == "":
		return clash(existing, "was not made by a sink", remedy)
	case connector != mark[connectorParameter]:
		return clash(existing, "belongs to the sink "+connector, "if that sink is gone, "+dropRemedy+"; otherwise give this sink another "+databaseSetting)
	case directory != mark[directoryParameter]:
		return clash(existing, fmt.Sprintf("was made for the directory %s, not for %s", directory, mark[directoryParameter]),
			"if the sink has moved, "+dropRemedy+"; if both are in use, route one of them to another name")
	}
	return nil
}

func clash(existing *catalog.Table, cause, remedy string) error {
	return fmt.Errorf("the %s %s %s, so %w; %s", kindOf(existing), existing.Name, cause, errClash, remedy)
}

func kindOf(t *catalog.Table) string {
	if t.IsView() {
		return "view"
	}
	return "table"
}

// inOrderOf puts new columns last, since a metastore may compare the old and the new types by position.
func inOrderOf(existing, wanted []catalog.Column) []catalog.Column {
	fromEnd := make(map[string]int, len(existing))
	for i, c := range existing {
		fromEnd[c.Name] = len(existing) - i
	}
	return slices.SortedStableFunc(slices.Values(wanted), func(a, b catalog.Column) int { return cmp.Compare(fromEnd[b.Name], fromEnd[a.Name]) })
}

// missingPartitions returns those of wanted whose values are not among existing.
func missingPartitions(wanted []catalog.Partition, existing [][]string) []catalog.Partition {
	has := make(map[string]bool, len(existing))
	for _, values := range existing {
		has[strings.Join(values, "/")] = true
	}
	return slices.DeleteFunc(slices.Clone(wanted), func(p catalog.Partition) bool { return has[strings.Join(p.Values, "/")] })
}
