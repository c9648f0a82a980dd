package server

import (
	"fmt"
	"strings"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// QuoteTable returns a table's name as SQL.
func QuoteTable(id tabledef.TableID) string { return Quote(id.Database) + "." + Quote(id.Name) }

// Tables lists the tables that the account can see.
func (c *Conn) Tables() ([]tabledef.TableID, error) {
	rows, err := c.Query("SELECT table_schema, table_name FROM information_schema.tables WHERE table_type IN ('BASE TABLE', 'SYSTEM VERSIONED')")
	ids := make([]tabledef.TableID, len(rows))
	for i, row := range rows {
		ids[i] = tabledef.TableID{Database: row[0], Name: row[1]}
	}
	return ids, err
}

// Pin takes a table's metadata lock, which blocks DDL on it until the transaction ends.
func (c *Conn) Pin(id tabledef.TableID) error {
	return c.Exec("SELECT 1 FROM " + QuoteTable(id) + " LIMIT 0")
}

// ShowCreate returns a table's definition.
func (c *Conn) ShowCreate(id tabledef.TableID) (string, error) {
	row, err := c.Row("SHOW CREATE TABLE "+QuoteTable(id), 2)
	if err != nil {
		return "", err
	}
	return strings.ToValidUTF8(row[1], "\ufffd"), nil
}

// EstimateRows returns the server's guess at a table's size.
func (c *Conn) EstimateRows(id tabledef.TableID) (int64, error) {
	return c.Number(fmt.Sprintf("SELECT COALESCE(MAX(table_rows), 0) FROM information_schema.tables "+
		"WHERE table_schema = _utf8 X'%x' AND table_name = _utf8 X'%x'", id.Database, id.Name))
}
