package capture

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/report"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

const (
	// defaultRecordLimit is the default of a producer's max.request.size, and about that of a topic's max.message.bytes.
	defaultRecordLimit = 1 << 20
	// recordSlack allows for a request's framing, and for the schema in a schema-change record.
	recordSlack = 1 << 10
	schemaSlack = 16 << 10
)

// withoutOversized drops each table whose history record is too large for Kafka. For a captured table that is a fault.
func (s *Schema) withoutOversized(changes []ddl.Change, at connect.SourceOffset, place report.Place) (kept []ddl.Change, err error) {
	cfg := s.source.Config
	limit, err := strconv.Atoi(strings.TrimSpace(cfg.History.Producer["max.request.size"]))
	if err != nil {
		limit = defaultRecordLimit
	}
	for _, c := range changes {
		captured := c.Table != nil && cfg.Filter.Captures(c.ID)
		room := limit - recordSlack
		if !captured {
			room = min(limit, defaultRecordLimit) - schemaSlack
		}
		size := s.history.SizeAbove(room, at, c)
		if size == 0 || !isPublished(cfg, c) {
			kept = append(kept, c)
			continue
		}
		if captured {
			cause := fmt.Errorf("its definition makes a record of %d bytes for the schema history. Raise "+
				"schema.history.internal.producer.max.request.size and the max.message.bytes of the topic %s above that, and do the same for "+
				"producer.override.max.request.size and the topic %s unless include.schema.changes=false", size, cfg.History.Topic, cfg.Records.Prefix)
			if err := s.out.Fault(Fault{Table: c.ID.String(), At: place, Cause: cause}); err != nil {
				return nil, err
			}
		}
		s.source.Report.Log.Info("leaving DDL out of the schema history, as its record is too large", "table", c.ID.String(), "bytes", size)
		kept = append(kept, s.dropTables(c.PreviousID, c.ID)...)
	}
	return kept, nil
}

// dropTables removes tables from the catalog, and returns the changes by which a recovery does the same.
func (s *Schema) dropTables(ids ...tabledef.TableID) (changes []ddl.Change) {
	for _, id := range ids {
		if id.Name != "" {
			s.catalog.Remove(id)
			changes = append(changes, ddl.Change{
				Kind: ddl.DropTable, Database: id.Database, ID: id, SQL: "DROP TABLE IF EXISTS " + server.QuoteTable(id), Unpublished: true,
			})
		}
	}
	return changes
}
