package table

import (
	"slices"
	"strings"
)

// Column is a column of the warehouse table. It has today's name and type.
type Column struct {
	Name string
	// Type holds the values of every shard that has not been dropped.
	Type Type
	// Encoding holds the values of every version, as they landed.
	Encoding
	IsKey bool
	// fields identifies the column in each shard that has it.
	fields map[ShardID]FieldID
}

// IDIn returns the column's identity in a shard. It is the zero FieldID if the shard lacks the column.
func (c *Column) IDIn(s *Shard) FieldID { return c.fields[s.ID] }

// FieldIn returns the column's field in one version of a shard, or nil.
func (c *Column) FieldIn(s *Shard, v *Version) *Field { return v.byID[c.IDIn(s)] }

// CurrentField returns the column's field in a shard's newest version, or nil.
func (c *Column) CurrentField(s *Shard) *Field { return c.FieldIn(s, s.Current()) }

// FirstField returns the column's field in the version of a shard that added it, or nil.
func (c *Column) FirstField(s *Shard) *Field {
	for _, v := range s.Versions {
		if f := c.FieldIn(s, v); f != nil {
			return f
		}
	}
	return nil
}

// BackfillField returns the field whose Backfill is the column's value in a shard's older rows.
// It returns nil if those rows hold NULL.
func (c *Column) BackfillField(s *Shard) *Field {
	if f := c.FirstField(s); f != nil && f.Backfill != nil {
		return f
	}
	return nil
}

// mergeColumns joins the columns of a table's shards by name, in any letter case.
func mergeColumns(t *Table) (columns []*Column) {
	live := t.LiveShards()
	renames := renamesIn(live)
	byName := map[string]*Column{}
	// The live shards come first, since a dropped shard joins their columns but adds none.
	for _, s := range slices.Concat(live, t.Shards) {
		current := s.Current()
		// Other shards may have given two of this shard's names up for the same one.
		taken := map[string]bool{}
		for _, f := range current.Fields {
			name := f.RowName
			if renamed := renames[strings.ToLower(name)]; renamed != "" && !current.Has(renamed) && !taken[strings.ToLower(renamed)] {
				name, taken[strings.ToLower(renamed)] = renamed, true
			}
			c := byName[strings.ToLower(name)]
			if c == nil {
				if s.Dropped {
					continue
				}
				c = &Column{Name: name, fields: map[ShardID]FieldID{}}
				byName[strings.ToLower(name)] = c
				columns = append(columns, c)
			}
			c.fields[s.ID] = f.ID
			if !s.Dropped {
				c.IsKey, c.Type = c.IsKey || f.IsKey, c.Type.Widen(f.Type)
			}
		}
	}
	for _, c := range columns {
		c.Encoding = widestEncoding(c, t.Shards)
	}
	return columns
}

// renamesIn maps each name that a shard has given up, in lower case, to that column's name today.
// Shards are seldom altered at the same time, so the others may still use the old name.
func renamesIn(shards []*Shard) map[string]string {
	renames := map[string]string{}
	for _, s := range shards {
		current := s.Current()
		for _, v := range s.Versions {
			for _, f := range v.Fields {
				if now := current.byID[f.ID]; now != nil && !current.Has(f.RowName) {
					renames[strings.ToLower(f.RowName)] = now.RowName
				}
			}
		}
	}
	return renames
}

func widestEncoding(c *Column, shards []*Shard) (widest Encoding) {
	for _, s := range shards {
		for _, v := range s.Versions {
			if f := c.FieldIn(s, v); f != nil {
				widest = widest.Widen(f.Encoding)
			}
		}
	}
	return widest
}
