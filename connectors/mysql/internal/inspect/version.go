package inspect

import (
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/column"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/record"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
	"github.com/millrace-cdc/millrace/internal/debezium"
)

// version is a [connect.TableVersion] with what it takes to read its rows.
type version struct {
	*connect.TableVersion
	planned *record.Table
	// definitions has an entry for each of the Columns.
	definitions []*tabledef.Column
}

func (d *database) newTable(definitions []definition, periods []*period) (*connect.Table, error) {
	t := &connect.Table{}
	for _, definition := range withSettings(definitions, periods) {
		v, err := newVersion(definition, periods[definition.period], d.server.MariaDB)
		if err != nil {
			return nil, err
		}
		t.Versions = append(t.Versions, v.TableVersion)
		t.Database, t.Name = v.planned.ID.Database, v.planned.ID.Name
		t.Rows = &rowReader{server: d.server, id: definition.table.ID, version: v}
	}
	return t, nil
}

func newVersion(definition definition, p *period, mariaDB bool) (*version, error) {
	table := definition.table
	planned, err := p.format.Table(table)
	if err != nil {
		return nil, err
	}
	outputs, err := p.planner.Outputs(column.Source{Table: table, MariaDB: mariaDB})
	if err != nil {
		return nil, err
	}
	v := &version{TableVersion: &connect.TableVersion{Start: definition.start, Template: templateOf(p.format, planned)}, planned: planned}
	for _, field := range planned.Plan.KeyFields {
		v.Key = append(v.Key, field.Name)
	}
	for i, output := range outputs {
		if !output.InRow() {
			continue
		}
		output.Field = planned.Plan.ValueFields[len(v.Columns)] // The same field, with the very schema that scanned rows have.
		c := newColumn(table, &table.Columns[i], output)
		c.ID, c.BytesAs = definition.columnIDs[i], p.planner.BytesAs()
		c.CompactJSON = table.Columns[i].Type == tabledef.JSON && !mariaDB && !p.planner.IsUniform()
		v.Columns = append(v.Columns, c)
		v.definitions = append(v.definitions, &table.Columns[i])
	}
	return v, nil
}

// templateTime has milliseconds and a date, so that a transform which drops either changes it.
var templateTime = time.Date(2001, 2, 3, 4, 5, 6, 7e6, time.UTC)

// templateOf starts from a truncate, which is the change event that has no row.
func templateOf(format *record.Format, planned *record.Table) connect.Record {
	var batch connect.SourceBatch
	writer := format.NewWriter(nil)
	writer.Use(&batch)
	writer.Truncate(planned, &record.Origin{Micros: templateTime.UnixMicro(), File: "binlog.000001", Pos: 4, Row: 1})
	template := batch.Records[0]
	template.Value, template.Timestamp = template.Value.Clone(), templateTime.UnixMilli()
	if fields := planned.Plan.KeyFields; len(fields) > 0 {
		template.KeySchema = &connect.Schema{Type: connect.TypeStruct, Name: template.Topic + debezium.KeySuffix, Fields: fields}
	}
	return template
}
