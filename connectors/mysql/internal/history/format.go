package history

import (
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// record is one entry of the topic, as any version of Debezium or Millrace writes it.
type record struct {
	Server   string
	Position connect.SourceOffset
	// Millis is when the connector read the statement, or 0.
	Millis            int64
	DatabaseName, DDL string
	// TableChanges is nil in the records of early versions of Debezium.
	TableChanges []tableChange
	Millrace     extension
}

// extension holds what Debezium's format has no place for. It is written only
// when it is not zero, and Debezium ignores it.
type extension struct {
	SQLMode       ddl.SQLMode `json:"sqlMode,omitempty"`
	ServerCharset string      `json:"serverCharset,omitempty"`
	// Repeat counts the statement's earlier records with the same text and table, as a RENAME TABLE that swaps tables can have.
	Repeat int `json:"repeat,omitempty"`
	// LiteralCharsets holds the session's charsets, if they replaced a character of a label with "?".
	LiteralCharsets [2]string `json:"literalCharsets"`
	// Details is set if the table came from one whose statements may not be stored.
	Details *details `json:"details,omitempty"`
}

type tableChange struct {
	Type, ID, PreviousID, Comment string
	// Table is the JSON of a storedTable. Most are superseded before they need decoding.
	Table []byte
}

type storedTable struct {
	DefaultCharsetName    string         `json:"defaultCharsetName"`
	Comment               string         `json:"comment"`
	PrimaryKeyColumnNames []string       `json:"primaryKeyColumnNames"`
	Columns               []storedColumn `json:"columns"`
}

type storedColumn struct {
	Name                   string            `json:"name"`
	JDBCType               tabledef.JDBCType `json:"jdbcType"`
	TypeName               string            `json:"typeName"`
	CharsetName            string            `json:"charsetName"`
	Length                 *int              `json:"length"`
	Scale                  *int              `json:"scale"`
	Optional               bool              `json:"optional"`
	AutoIncremented        bool              `json:"autoIncremented"`
	Comment                string            `json:"comment"`
	DefaultValueExpression *string           `json:"defaultValueExpression"`
	// EnumValues is nil before Debezium 1.8, which stored no defaults either.
	EnumValues []string `json:"enumValues"`
}

// The types of table change.
const (
	typeCreate = "CREATE"
	typeAlter  = "ALTER"
	typeDrop   = "DROP"
)

// changeType returns "" for a change that has no tableChanges.
func changeType(c ddl.Change) string {
	switch {
	case c.Kind == ddl.DropTable:
		return typeDrop
	case c.Table == nil, c.Kind == ddl.TruncateTable:
		return ""
	case c.Kind == ddl.CreateTable:
		return typeCreate
	}
	return typeAlter
}

// formatID returns "db"."table".
func formatID(id tabledef.TableID) string {
	quote := func(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
	if id.Database == "" {
		return quote(id.Name)
	}
	return quote(id.Database) + "." + quote(id.Name)
}

// parseID also reads db.table, which early versions of Debezium wrote.
func parseID(text string) tabledef.TableID {
	quoted := false
	for i, c := range text {
		if c == '"' {
			quoted = !quoted
		} else if c == '.' && !quoted {
			return tabledef.TableID{Database: unquoteName(text[:i]), Name: unquoteName(text[i+1:])}
		}
	}
	return tabledef.TableID{Name: unquoteName(text)}
}

func unquoteName(name string) string { return ddl.Unquote(name, ddl.NoBackslashEscapes) }
