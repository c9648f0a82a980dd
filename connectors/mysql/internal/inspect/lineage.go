package inspect

import (
	"reflect"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// lineageTracker follows each column through DDL, and gives it an id that it keeps when it is renamed.
type lineageTracker struct {
	// catalog holds the definitions after the statements so far.
	catalog  *tabledef.Catalog
	captures func(tabledef.TableID) bool
	// start is that of the last statement.
	start connect.VersionStart
	// period is the index of the settings that apply.
	period int
	// Both maps have their keys from catalog.Fold.
	captured map[tabledef.TableID]*tableVersions
	all      map[tabledef.TableID]ancestry
}

// tableVersions are the definitions that a captured table has had, oldest first.
type tableVersions struct {
	definitions  []definition
	nextColumnID int
}

type definition struct {
	table *tabledef.Table
	// columnIDs has an entry for each of the table's columns.
	columnIDs []int
	start     connect.VersionStart
	period    int
}

// ancestry is any table, captured or not, with the name that each column had when the table was created.
// Those names tell what became of a column when an altered copy replaces a table, as with gh-ost.
type ancestry struct {
	table *tabledef.Table
	// originalNames has "" for a column that was added later.
	originalNames []string
}

func newLineageTracker(catalog *tabledef.Catalog, captures func(tabledef.TableID) bool) *lineageTracker {
	return &lineageTracker{
		catalog: catalog, captures: captures,
		captured: map[tabledef.TableID]*tableVersions{}, all: map[tabledef.TableID]ancestry{},
	}
}

// follow takes the changes of one statement.
func (l *lineageTracker) follow(changes []ddl.Change, start connect.VersionStart) {
	l.start = start
	for _, c := range changes {
		l.addVersion(c.Table, l.formerNames(c))
	}
}

// correctTo adds today's definition of each table for which the statements gave other columns.
// A record's stored definition decides where its statement alone does not tell.
func (l *lineageTracker) correctTo(today *tabledef.Catalog) {
	for _, table := range today.Tables() {
		if replayed := l.catalog.Table(table.ID); replayed == nil || !slices.Equal(namesOf(replayed), namesOf(table)) {
			l.addVersion(table, namesOf(table))
		}
	}
}

// formerNames updates the table's ancestry. It returns what each column was called in the last version under the table's name.
func (l *lineageTracker) formerNames(c ddl.Change) []string {
	id := l.catalog.Fold(c.ID)
	previousID := id
	if c.Kind == ddl.RenameTable {
		previousID = l.catalog.Fold(c.PreviousID)
	}
	before, known := l.all[previousID]
	former := namesOf(c.Table)
	if !known || c.Kind == ddl.CreateTable {
		l.all[id] = ancestry{c.Table, former}
		return former
	}
	if c.FormerNames != nil {
		former = c.FormerNames
	}
	originalNames, earlier := make([]string, len(former)), indexNames(namesOf(before.table))
	for i, name := range former {
		if k, found := earlier.find(name); found {
			originalNames[i] = before.originalNames[k]
		}
	}
	l.all[id] = ancestry{c.Table, originalNames}
	if replaced := l.captured[id]; previousID != id && replaced != nil {
		return namesInReplaced(replaced.last().table, c.Table, originalNames)
	}
	return former
}

// namesInReplaced returns what the columns of a copy are called in the table that it replaces.
func namesInReplaced(replaced, replacement *tabledef.Table, originalNames []string) []string {
	if reflect.DeepEqual(replaced.Columns, replacement.Columns) { // as when it was only renamed, and renamed back
		return namesOf(replacement)
	}
	names := slices.Clone(originalNames)
	inOriginal, inReplaced := indexNames(originalNames), indexNames(namesOf(replaced))
	for i, name := range namesOf(replacement) {
		_, isKnown := inReplaced.find(originalNames[i])
		_, isTaken := inOriginal.find(name)
		if !isKnown && !isTaken {
			names[i] = name
		}
	}
	return names
}

// addVersion adds a version to a captured table, unless nothing has changed.
func (l *lineageTracker) addVersion(table *tabledef.Table, formerNames []string) {
	if !l.captures(table.ID) {
		return
	}
	id := l.catalog.Fold(table.ID)
	versions := l.captured[id]
	if versions == nil {
		versions = &tableVersions{}
	}
	last := versions.last()
	ids, earlier := make([]int, len(formerNames)), indexNames(namesOf(last.table))
	for i, name := range formerNames {
		if k, found := earlier.find(name); found {
			ids[i] = last.columnIDs[k]
		} else {
			ids[i] = versions.nextColumnID
			versions.nextColumnID++
		}
	}
	if slices.Equal(ids, last.columnIDs) && slices.Equal(table.Key, last.table.Key) && reflect.DeepEqual(table.Columns, last.table.Columns) {
		return
	}
	versions.definitions = append(versions.definitions, definition{table, ids, l.start, l.period})
	l.captured[id] = versions
}

// last returns a definition without columns if there is none yet.
func (v *tableVersions) last() definition {
	if len(v.definitions) == 0 {
		return definition{table: &tabledef.Table{}}
	}
	return v.definitions[len(v.definitions)-1]
}

func namesOf(t *tabledef.Table) []string {
	names := make([]string, len(t.Columns))
	for i := range t.Columns {
		names[i] = t.Columns[i].Name
	}
	return names
}

// nameIndex finds a name's position in a list, in any letter case.
type nameIndex map[string]int

func indexNames(names []string) nameIndex {
	index := make(nameIndex, len(names))
	for i, name := range names {
		index[strings.ToLower(name)] = i
	}
	return index
}

func (index nameIndex) find(name string) (position int, found bool) {
	position, found = index[strings.ToLower(name)]
	return position, found
}
