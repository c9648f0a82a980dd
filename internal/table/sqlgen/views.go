package sqlgen

import (
	"fmt"
	"strings"
)

// Views creates the table over the files, the view of all changes and, if the rows allow it, the view of the latest rows.
func (g *Generator) Views() error {
	statements, err := g.sql.createFiles(g.tableName("files"), g.files)
	if err != nil {
		return err
	}
	g.add(statements...)
	if err := g.changesView(); err != nil {
		return err
	}
	g.latestView()
	return nil
}

func (g *Generator) changesView() error {
	var values []string
	for _, c := range g.columns {
		value, err := newColumnReader(g, c).value()
		if err != nil {
			return err
		}
		values = append(values, g.as(value, c))
	}
	for _, p := range g.files.partitions {
		values = append(values, g.sql.quote(p.name))
	}
	g.add(fmt.Sprintf("CREATE OR REPLACE VIEW %s AS\nSELECT\n  %s\nFROM %s", g.tableName("changes"), strings.Join(values, ",\n  "), g.tableName("files")))
	return nil
}

func (g *Generator) latestView() {
	if err := g.table.CheckLatest(); err != nil {
		g.note("there is no view of the latest rows, since %v", err)
		return
	}
	if g.table.Metadata.Order == "" {
		g.note("without source.order, rows are ranked by their position, which is wrong after a failover and within a compressed transaction")
	}
	marker := g.table.Metadata.Delete
	isLive := fmt.Sprintf("coalesce(CAST(%s AS %s), '') <> %s", g.sql.quote(marker.Field), g.sql.typeOf(text.Encoding), g.sql.literal(marker.Deleted))
	g.add(fmt.Sprintf("CREATE OR REPLACE VIEW %s AS\n%s AND %s", g.tableName("latest"), g.selectNewest(g.tableName("changes")), isLive))
}
