package detect

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/gaps"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// addRenames judges each name by the table that has it after all of a statement's renames.
func (r *Rules) addRenames(found *findings, renames []ddl.Change, catalog *tabledef.Catalog) {
	var names []tabledef.TableID
	// holders has, for each of the names, what its table was called before the statement, or zero if it has none.
	holders := map[tabledef.TableID]tabledef.TableID{}
	for _, c := range renames {
		if c.Conditional && c.Before == nil {
			continue
		}
		for _, id := range []tabledef.TableID{c.PreviousID, c.ID} {
			if _, seen := holders[catalog.Fold(id)]; !seen {
				names = append(names, id)
				holders[catalog.Fold(id)] = id
			}
		}
		moved := holders[catalog.Fold(c.PreviousID)]
		holders[catalog.Fold(c.PreviousID)] = tabledef.TableID{}
		holders[catalog.Fold(c.ID)] = moved
	}
	for _, id := range names {
		switch holder := holders[catalog.Fold(id)]; {
		case holder == id:
		case holder.Name == "":
			found.add(Finding{Kind: gaps.Dropped, Table: id})
		case isCutOver(renames) && id == renames[0].PreviousID:
			r.addCutOver(found, renames[0].Before, renames[1].Table)
		default:
			found.stale(id, fmt.Sprintf("a rename gave this name to the table %s", holder))
		}
	}
}

// gh-ost and pt-online-schema-change name the altered copy and the replaced table after the table itself.
var (
	copyName     = regexp.MustCompile(`^_+(.+)_(gho|new)$`)
	replacedName = regexp.MustCompile(`^_.*_(del|old)$`)
)

// isCutOver recognizes the statement with which those tools put an altered copy in a table's place.
func isCutOver(renames []ddl.Change) bool {
	if len(renames) != 2 {
		return false
	}
	away, into := renames[0], renames[1]
	match := copyName.FindStringSubmatch(into.PreviousID.Name)
	return match != nil && match[1] == strings.TrimLeft(into.ID.Name, "_") && replacedName.MatchString(away.ID.Name) &&
		away.PreviousID == into.ID && into.PreviousID.Database == into.ID.Database && away.Before != nil && into.Table != nil
}

func (r *Rules) addCutOver(found *findings, before, after *tabledef.Table) {
	if effect := r.effectOfCutOver(before, after); effect != "" {
		found.stale(after.ID, "an online schema change "+effect)
	}
}

// effectOfCutOver has only the two definitions, so it must allow for each ALTER that could lie between them.
func (r *Rules) effectOfCutOver(before, after *tabledef.Table) string {
	var names []string
	for i := range after.Columns {
		names = append(names, after.Columns[i].Name)
	}
	byName := newAlteration(before, after, names, names)
	if effect := r.effectOf(byName); effect != "" {
		return effect
	}
	// A column that is gone may have been renamed to any that is new.
	byPosition := newAlteration(before, after, names, names)
	for gone := range before.Columns {
		if slices.Contains(byName.origins, gone) || !slices.Contains(byName.origins, -1) {
			continue
		}
		// Without the copy's DDL in the history, readers cannot follow the rename.
		if gone >= len(names) || byName.origins[gone] >= 0 || r.config.History.OnlyTables {
			return "may have renamed the column " + before.Columns[gone].Name
		}
		byPosition.origins[gone] = gone
	}
	if addsUniqueKey(byPosition) { // The tools copy with INSERT IGNORE.
		return "added a unique key, which removes duplicate rows"
	}
	return r.effectOf(byPosition)
}

func addsUniqueKey(a alteration) bool {
	return slices.ContainsFunc(a.after.Indexes, func(index tabledef.Index) bool {
		var formerNames []string
		for _, name := range index.Columns {
			if i := a.after.ColumnIndex(name); i >= 0 && a.origins[i] >= 0 {
				formerNames = append(formerNames, a.before.Columns[a.origins[i]].Name)
			}
		}
		implies := func(earlier tabledef.Index) bool {
			return earlier.Unique && (earlier.Prefixed || !index.Prefixed) &&
				!slices.ContainsFunc(earlier.Columns, func(name string) bool { return !containsFold(formerNames, name) })
		}
		return index.Unique && !slices.ContainsFunc(a.before.Indexes, implies)
	})
}
