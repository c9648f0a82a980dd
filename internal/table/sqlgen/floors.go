package sqlgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/internal/table"
)

// floorMembers are those of a [table.StoredFloor]: first the parts of a shard's name, then the floor.
var floorMembers = []string{"server_name", "database_name", "table_name", "floor_order", "floor_file", "floor_pos"}

// aboveFloors returns what follows FROM for those rows of a table or a named subquery that no floor makes dead.
func (g *Generator) aboveFloors(from string) string {
	var withFloors string
	switch {
	case g.options.FloorsLocation != "":
		withFloors = g.joinStoredFloors(from)
	case slices.ContainsFunc(g.table.Shards, func(s *table.Shard) bool { return s.Floor.Order != "" }):
		withFloors = g.addLiteralFloors(from)
	default:
		return from + " changes"
	}
	return fmt.Sprintf("(\n  SELECT * FROM (\n  %s\n  ) placed\n  WHERE %s\n  ) changes", withFloors, g.isAboveFloor())
}

// isAboveFloor is the opposite of [table.MetadataFields.IsBelow].
func (g *Generator) isAboveFloor() string {
	metadata, quote := &g.table.Metadata, g.sql.quote
	cases := "CASE WHEN coalesce(millrace_floor_order, '') = '' THEN 1"
	if metadata.Order != "" {
		cases += fmt.Sprintf("\n    WHEN coalesce(%[1]s, '') <> '' THEN %[2]s", quote(metadata.Order), ifElse(quote(metadata.Order)+" < millrace_floor_order", "0", "1"))
	}
	if metadata.HasPosition() {
		isBelow := isBefore(quote(metadata.File), "coalesce("+quote(metadata.Pos)+", 0)", "millrace_floor_file", "millrace_floor_pos")
		cases += fmt.Sprintf("\n    WHEN coalesce(%s, '') <> '' THEN %s", quote(metadata.File), ifElse("millrace_floor_file <> '' AND "+isBelow, "0", "1"))
	}
	return cases + "\n    ELSE 0 END = 1"
}

func (g *Generator) addLiteralFloors(from string) string {
	var orders, files, positions []string
	for _, s := range g.table.Shards {
		orders, files = append(orders, g.sql.literal(s.Floor.Order)), append(files, g.sql.literal(s.Floor.File))
		positions = append(positions, cast(fmt.Sprint(s.Floor.Pos), "BIGINT"))
	}
	byShard := func(values []string) string { return g.caseByShard(g.table.Shards, values, g.sql.quote) }
	return fmt.Sprintf("SELECT *,\n    %s AS millrace_floor_order,\n    %s AS millrace_floor_file,\n    %s AS millrace_floor_pos\n  FROM %s landed",
		byShard(orders), byShard(files), byShard(positions), from)
}

// joinStoredFloors takes each shard's highest floor, since each sink that feeds the table stores its own.
func (g *Generator) joinStoredFloors(from string) string {
	s, metadata := newSteps(), &g.table.Metadata
	line := s.start(g.sql.fromLines(g.tableName("floors"), directory{url: g.options.FloorsLocation, extension: ".json"}), lineColumn)[0]
	members := g.sql.addMembers(s, line, floorMembers)
	order, file, pos := members[3], members[4], members[5]
	tests := []string{"floors.millrace_floor_rank = 1"}
	var names []string
	for i, field := range []string{metadata.Server, metadata.Database, metadata.Table} {
		if field != "" {
			names = append(names, members[i])
			tests = append(tests, "landed."+g.sql.quote(field)+" = floors."+members[i])
		}
	}
	partition := ""
	if len(names) > 0 {
		partition = "PARTITION BY " + strings.Join(names, ", ") + " "
	}
	floors := s.selection(append(names, order+" AS millrace_floor_order", file+" AS millrace_floor_file", cast(pos, "BIGINT")+" AS millrace_floor_pos",
		"row_number() OVER ("+partition+"ORDER BY "+order+" DESC NULLS LAST) AS millrace_floor_rank"))
	return fmt.Sprintf("SELECT landed.*, millrace_floor_order, millrace_floor_file, millrace_floor_pos\n  FROM %s landed\n  LEFT JOIN (\n%s\n  ) floors ON %s",
		from, floors, strings.Join(tests, " AND "))
}
