package sqlgen

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/internal/debezium"
	"github.com/millrace-cdc/millrace/internal/table"
)

// Views creates the tables over the files, the view of all changes and, if the rows allow it, the view of the latest rows.
func (g *Generator) Views() error {
	statements, err := g.sql.createTables(g)
	if err != nil {
		return err
	}
	g.add(statements...)
	views, err := g.views()
	for _, v := range views {
		g.add("CREATE OR REPLACE VIEW " + g.qualified(v.Name) + " AS\n" + v.Query)
	}
	return err
}

func (g *Generator) views() ([]View, error) {
	changes, err := g.changesView()
	if err != nil {
		return nil, err
	}
	check, selectLatest := g.table.CheckLatest, g.selectLatestByKey
	if g.table.CountsRows() {
		check, selectLatest = g.table.CheckChanges, g.selectLatestByCount
	}
	switch err := check(); {
	case errors.Is(err, table.ErrNoKey):
		g.note("there is no view of the latest rows, since %v, or remove ExtractNewRecordState so that whole envelopes land", err)
	case err != nil:
		g.note("there is no view of the latest rows, since %v", err)
	default:
		if g.table.Metadata.Order == "" {
			g.note("without source.order, rows are ranked by their position, which is wrong after a failover and within a compressed transaction; " +
				"set millrace.source.order=true on the source")
		}
		return []View{changes, {Name: g.plainName("latest"), Columns: g.rowColumns(), Query: selectLatest()}}, nil
	}
	return []View{changes}, nil
}

func (g *Generator) changesView() (View, error) {
	rows := newLandedRows(g)
	convert := &converter{sql: g.sql, steps: rows.steps, zone: g.options.Zone}
	if g.files.format != table.JSON {
		convert.files = g.files
	}
	reader := columnReader{g, convert, func(field string) string { return rows.texts[g.files.field(field)] }}
	row := typedRow{g: g, convert: convert}
	for _, c := range g.columns {
		text, err := reader.value(c)
		if err != nil {
			return View{}, err
		}
		row.add(c, text)
	}
	values, columns := row.finish(), g.rowColumns()
	for i, p := range g.files.location.partitions {
		values = append(values, rows.partitions[i]+" AS "+g.sql.quote(p.name))
		columns = append(columns, Column{p.name, "STRING"})
	}
	return View{Name: g.plainName("changes"), Columns: columns, Query: rows.steps.selection(values)}, nil
}

// isLive ignores letter case, since Hive writes a boolean as TRUE.
func (g *Generator) isLive() string {
	marker := g.table.Metadata.Delete
	return fmt.Sprintf("coalesce(lower(%s), '') <> %s", asText(g.sql.quote(marker.Field)), g.sql.literal(marker.Deleted))
}

func (g *Generator) selectLatestByKey() string {
	return g.selectNewest(g.tableName("changes")) + " AND " + g.isLive()
}

// selectNewest selects the highest-ranking row of each key and shard, above the floors.
// tieBreakers rank the rows that the metadata does not.
func (g *Generator) selectNewest(from string, tieBreakers ...string) string {
	groups := g.groups(func(c *table.Column) bool { return c.IsKey })
	if g.timesInKey() > 0 {
		groups += ", " + keyColumn
	}
	return fmt.Sprintf("SELECT %s\nFROM (\n  SELECT *, row_number() OVER (\n    PARTITION BY %s\n    ORDER BY %s\n  ) AS millrace_rank\n  FROM %s\n) ranked\nWHERE millrace_rank = 1",
		g.columnList(), groups, g.newestFirst(tieBreakers...), g.aboveFloors(from))
}

// selectLatestByCount keeps as many additions of each distinct row as there are more additions than removals.
func (g *Generator) selectLatestByCount() string {
	metadata := &g.table.Metadata
	content := g.groups(func(c *table.Column) bool {
		return slices.ContainsFunc(g.table.Shards, func(s *table.Shard) bool { return c.CurrentField(s) != nil && c.CurrentField(s).Column != nil })
	})
	change := []string{content, g.sql.quote(metadata.Delete.Field)}
	for _, name := range metadata.Ranking() {
		change = append(change, g.sql.quote(name))
	}
	// A snapshot's rows all have one position, so only source.order tells a second row from a second delivery.
	isSnapshotRow := g.sql.quote(table.OperationField) + " = " + g.sql.literal(debezium.OpRead)
	if metadata.Order != "" {
		isSnapshotRow += " AND " + g.sql.quote(metadata.Order) + " IS NULL"
	} else {
		g.note("without source.order, the rows of a snapshot that was interrupted and begun again may be counted twice")
	}
	return fmt.Sprintf(`SELECT %[1]s
FROM (
  SELECT *,
    sum(CASE WHEN %[2]s THEN 1 ELSE -1 END) OVER (PARTITION BY %[3]s) AS millrace_count,
    row_number() OVER (PARTITION BY %[3]s ORDER BY %[4]s, %[5]s) AS millrace_rank
  FROM (
    SELECT *, row_number() OVER (PARTITION BY %[6]s ORDER BY %[4]s) AS millrace_delivery
    FROM %[7]s
  ) delivered
  WHERE millrace_delivery = 1 OR %[8]s
) counted
WHERE millrace_rank <= millrace_count`,
		g.columnList(), g.isLive(), content, g.sql.quote(metadata.Delete.Field), g.newestFirst(), strings.Join(change, ", "),
		g.aboveFloors(g.tableName("changes")), isSnapshotRow)
}

// groups lists the shard's name and some columns, in a form by which every engine can partition.
func (g *Generator) groups(includes func(*table.Column) bool) string {
	var groups []string
	for _, c := range g.columns {
		if !includes(c) && !g.table.Metadata.NamesShard(c.Name) {
			continue
		}
		value := g.sql.quote(c.Name)
		switch sqlType := g.sql.typeOf(c.Type); {
		case c.Type.Kind == table.AsJSON: // A snapshot writes spaces that the binlog does not.
			value = "replace(" + value + ", ' ', '')"
		case c.Type.Kind == table.AsBinary:
			value = "hex(" + value + ")"
		case sqlType == hiveGeometry:
			value += "['wkb']"
		case sqlType == hiveVector:
			value = "concat_ws(',', " + value + ")"
		}
		groups = append(groups, value)
	}
	return strings.Join(groups, ", ")
}

func (g *Generator) newestFirst(tieBreakers ...string) string {
	var ranks []string
	for _, name := range slices.Concat(g.table.Metadata.Ranking(), tieBreakers) {
		if name == g.table.Metadata.File { // binlog.1000000 follows binlog.999999
			ranks = append(ranks, "length("+g.sql.quote(name)+") DESC NULLS LAST")
		}
		ranks = append(ranks, g.sql.quote(name)+" DESC NULLS LAST")
	}
	return strings.Join(ranks, ", ")
}
