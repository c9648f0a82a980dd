package inspect

import (
	"reflect"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// lineage is a table, captured or not, with the name that each column had when the table
// was created, or "" if it was added since. Those names tell what became of a column when
// an altered copy replaces a table, as with gh-ost.
type lineage struct {
	table   *tabledef.Table
	origins []string
}

func namesOf(t *tabledef.Table) []string {
	names := make([]string, len(t.Columns))
	for i := range t.Columns {
		names[i] = t.Columns[i].Name
	}
	return names
}

// places finds names in a list, in any letter case.
type places map[string]int

func placesOf(names []string) places {
	p := make(places, len(names))
	for i, name := range names {
		p[strings.ToLower(name)] = i
	}
	return p
}

func (p places) find(name string) (place int, found bool) {
	place, found = p[strings.ToLower(name)]
	return place, found
}

func (r *replay) follow(c ddl.Change) error {
	id, from := r.catalog.Fold(c.ID), r.catalog.Fold(c.ID)
	if c.Kind == ddl.RenameTable {
		from = r.catalog.Fold(c.PreviousID)
	}
	before, known := r.lineages[from]
	former := namesOf(c.Table)
	if !known || c.Kind == ddl.CreateTable {
		r.lineages[id] = lineage{c.Table, former}
		return r.note(c.Table, former)
	}
	if c.FormerNames != nil {
		former = c.FormerNames
	}
	origins, earlier := make([]string, len(former)), placesOf(namesOf(before.table))
	for i, name := range former {
		if k, found := earlier.find(name); found {
			origins[i] = before.origins[k]
		}
	}
	r.lineages[id] = lineage{c.Table, origins}
	if t := r.tables[id]; from != id && t != nil {
		former = namesInReplaced(t.Versions[len(t.Versions)-1].definition, c.Table, origins)
	}
	return r.note(c.Table, former)
}

// namesInReplaced returns what the columns of a copy are called in the table that it replaces.
func namesInReplaced(replaced, replacement *tabledef.Table, origins []string) []string {
	if reflect.DeepEqual(replaced.Columns, replacement.Columns) { // as when it was only renamed, and renamed back
		return namesOf(replacement)
	}
	names, inOrigins, inReplaced := slices.Clone(origins), placesOf(origins), placesOf(namesOf(replaced))
	for i, name := range namesOf(replacement) {
		_, taken := inOrigins.find(name)
		if _, known := inReplaced.find(origins[i]); !known && !taken {
			names[i] = name
		}
	}
	return names
}

// note adds a version to a captured table, unless nothing has changed. former names its columns as the last version does.
func (r *replay) note(definition *tabledef.Table, former []string) error {
	if !r.config.Filter.Captures(definition.ID) {
		return nil
	}
	id := r.catalog.Fold(definition.ID)
	t, last := r.tables[id], &Version{definition: &tabledef.Table{}}
	if t == nil {
		t = &Table{}
	} else {
		last = t.Versions[len(t.Versions)-1]
	}
	ids, earlier := make([]int, len(former)), placesOf(namesOf(last.definition))
	for i, name := range former {
		if k, found := earlier.find(name); found {
			ids[i] = last.ids[k]
		} else {
			ids[i], t.columnsEver = t.columnsEver, t.columnsEver+1
		}
	}
	if slices.Equal(ids, last.ids) && slices.Equal(definition.Key, last.definition.Key) && reflect.DeepEqual(definition.Columns, last.definition.Columns) {
		return nil
	}
	v, err := r.newVersion(definition, ids, r.at)
	if err == nil {
		t.Database, t.Name, t.Versions = v.planned.ID.Database, v.planned.ID.Name, append(t.Versions, v)
		r.tables[id] = t
	}
	return err
}
