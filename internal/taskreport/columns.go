package taskreport

import (
	"fmt"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/connect"
)

// Definition is one version of a source's table.
type Definition struct {
	// Since is about when the version took effect. It is zero if unknown.
	Since time.Time `json:"since,omitzero"`
	// Position is that place in the server's log, or "".
	Position string   `json:"position,omitempty"`
	Columns  []Column `json:"columns"`
	// Changes says how the columns differ from the version before, such as "renamed a to b".
	Changes []string `json:"changes,omitempty"`
}

// Column is a column of a [Definition].
type Column struct {
	// ID stays the same through renames and changes of type.
	ID      int    `json:"id"`
	Name    string `json:"name"`
	Type    string `json:"type"`
	Key     bool   `json:"key,omitempty"`
	NotNull bool   `json:"not_null,omitempty"`
	Masked  bool   `json:"masked,omitempty"`
	Comment string `json:"comment,omitempty"`
}

// Definitions returns a table's versions, oldest first.
func Definitions(table *connect.Table) []Definition {
	all := make([]Definition, len(table.Versions))
	for i, version := range table.Versions {
		d := &all[i]
		d.Since = version.Start.Ran
		if d.Since.IsZero() {
			d.Since = version.Start.Recorded
		}
		if version.Start.File != "" {
			d.Position = fmt.Sprintf("%s:%d", version.Start.File, version.Start.Pos)
		}
		for _, c := range version.Columns {
			d.Columns = append(d.Columns, Column{
				ID: c.ID, Name: c.SQLName, Type: typeText(c.SQLType), Key: slices.Contains(version.Key, c.Name),
				NotNull: c.NotNull, Masked: c.Masked, Comment: c.Comment,
			})
		}
		if i > 0 {
			d.Changes = changes(all[i-1].Columns, d.Columns)
		}
	}
	return all
}

func typeText(t connect.SQLType) string {
	text := t.Name
	if t.Name == "decimal" {
		text = fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	} else if t.Length > 0 {
		text = fmt.Sprintf("%s(%d)", t.Name, t.Length)
	}
	if t.Unsigned {
		text += " unsigned"
	}
	return text
}

func changes(before, after []Column) (lines []string) {
	dropped := make(map[int]Column, len(before))
	for _, c := range before {
		dropped[c.ID] = c
	}
	for _, c := range after {
		old, existed := dropped[c.ID]
		delete(dropped, c.ID)
		if !existed {
			lines = append(lines, fmt.Sprintf("added %s (%s)", c.Name, c.Type))
			continue
		}
		if old.Name != c.Name {
			lines = append(lines, fmt.Sprintf("renamed %s to %s", old.Name, c.Name))
		}
		if old.Type != c.Type {
			lines = append(lines, fmt.Sprintf("changed %s from %s to %s", c.Name, old.Type, c.Type))
		}
		if old.NotNull && !c.NotNull {
			lines = append(lines, "allowed NULL in "+c.Name)
		} else if !old.NotNull && c.NotNull {
			lines = append(lines, "made "+c.Name+" NOT NULL")
		}
	}
	for _, c := range before {
		if _, isDropped := dropped[c.ID]; isDropped {
			lines = append(lines, "dropped "+c.Name)
		}
	}
	return lines
}
