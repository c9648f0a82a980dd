// Package record builds Debezium's records: change events, tombstones, schema
// changes, heartbeats and transaction markers.
package record

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf16"

	"github.com/google/uuid"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/column"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/config"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
	"github.com/millrace-cdc/millrace/internal/debezium"
)

const maxTopicLength = 249

// Format holds what all of a task's records share. The parts that writers read never change, but for a counter.
type Format struct {
	config  *config.Config
	server  *server.Facts
	headers []connect.Header
	planner column.Planner
	// HiddenLabels must be set before a table is planned whose binlog rows are to be decoded.
	HiddenLabels *column.HiddenLabels
	// keylessRows counts the rows that snapshots have read from tables without a key.
	keylessRows atomic.Uint64
	// requiredSchemas maps each schema that admits zero dates to the table's usual one.
	requiredSchemas sync.Map
	schemas
}

// NewFormat returns the format of one run of a task.
func NewFormat(cfg *config.Config, task int, facts *server.Facts) *Format {
	f := &Format{config: cfg, server: facts, planner: column.Planner{Options: &cfg.Values}, schemas: newSchemas(cfg.Flavor, cfg.Records.Order)}
	if cfg.Records.ContextHeaders {
		header := func(name, value string) connect.Header {
			return connect.Header{Key: "__debezium.context." + name, Schema: f.text, Value: connect.String(value)}
		}
		f.headers = []connect.Header{
			header("connectorLogicalName", cfg.Records.Prefix), header("taskId", strconv.Itoa(task)),
			header("connectorName", string(cfg.Flavor)), header("runId", uuid.Must(uuid.NewV7()).String()),
		}
	}
	return f
}

// Table holds the topic, the schemas and the decoding plan for one version of a table. It never changes.
type Table struct {
	ID tabledef.TableID
	// Name is database.table.
	Name string
	Plan *column.Plan
	// RowsRead is shared by all versions of the table.
	RowsRead *atomic.Int64

	topic string
	tableSchemas
	// withZeroDates makes the schemas of a record that holds a zero date in a NOT NULL column. Few tables ever need them.
	withZeroDates func() tableSchemas
}

type tableSchemas struct {
	// key is nil for a table without one.
	key, row, envelope *connect.Schema
}

// TableName returns the table's name in the journal of gaps.
func (t *Table) TableName() connect.TableName {
	return connect.TableName{Database: t.ID.Database, Table: t.ID.Name}
}

// HasKey reports whether the table's records have a key.
func (t *Table) HasKey() bool { return t.key != nil }

// Table plans a table's records. One goroutine at a time may call it.
func (f *Format) Table(definition *tabledef.Table) (*Table, error) {
	plan, err := f.planner.Plan(column.Source{
		Table: definition, Key: f.config.Filter.KeyColumns(definition), MariaDB: f.server.MariaDB, HiddenLabels: f.HiddenLabels,
	})
	if err != nil {
		return nil, err
	}
	id := definition.ID
	if f.server.LowerCaseTableNames == 1 { // As in Debezium, only the topic keeps the DDL's spelling of the table.
		id = tabledef.TableID{Database: strings.ToLower(id.Database), Name: strings.ToLower(id.Name)}
	}
	t := &Table{ID: id, Name: id.String(), Plan: plan, topic: f.TopicOf(definition.ID)}
	names := f.config.Records.SchemaNames
	if len(plan.KeyFields) > 0 {
		t.key = &connect.Schema{Type: connect.TypeStruct, Name: names.Schema(t.topic + debezium.KeySuffix), Fields: plan.KeyFields}
	}
	t.row = &connect.Schema{Type: connect.TypeStruct, Optional: true, Name: names.Schema(t.topic + debezium.RowSuffix), Fields: plan.ValueFields}
	t.envelope = f.envelopeOf(names.Schema(t.topic+debezium.EnvelopeSuffix), t.row)
	if len(plan.ValueDates)+len(plan.KeyDates) > 0 {
		t.withZeroDates = sync.OnceValue(func() tableSchemas { return f.zeroDateSchemas(t) })
	}
	return t, nil
}

// TopicOf returns the topic of a table's records.
func (f *Format) TopicOf(id tabledef.TableID) string {
	if f.server.LowerCaseTableNames == 1 {
		id.Database = strings.ToLower(id.Database)
	}
	r := &f.config.Records
	if r.EscapeNames {
		id = tabledef.TableID{Database: escapeName(id.Database), Name: escapeName(id.Name)}
	}
	var topic []byte
	for _, unit := range utf16.Encode([]rune(r.Prefix + r.Delimiter + id.Database + r.Delimiter + id.Name)) {
		if !config.IsTopicRune(rune(unit)) {
			unit = '_'
		}
		topic = append(topic, byte(unit))
	}
	return string(topic[:min(len(topic), maxTopicLength)])
}

// escapeName also escapes dots, which would hide where the database's name ends.
func escapeName(name string) string {
	var escaped []byte
	for _, c := range name {
		switch {
		case config.IsTopicRune(c) && c != '.':
			escaped = append(escaped, byte(c))
		case len(escaped) == 0: // Hadoop skips a directory whose name starts with an underscore.
			escaped = fmt.Appendf(escaped, "u%04x", c)
		default:
			escaped = fmt.Appendf(escaped, "_u%04x", c)
		}
	}
	return string(escaped)
}
