// Package survey is what a source tells about its server before a pipeline exists.
package survey

import (
	"context"
	"strings"
)

// MaxTables is the most tables that a survey reads on one server.
const MaxTables = 50_000

// Surveyor is a source connector that can look at its server without changing or locking anything there.
type Surveyor interface {
	// Survey is called on an instance filled in from a config.
	Survey(ctx context.Context) (*Server, error)
}

// Server is what a survey has found. If the login was refused, it has only a fault.
type Server struct {
	// Version is such as "MySQL 8.4.2".
	Version string
	// Identity is the same for two addresses of one server.
	Identity string
	// UUID is the server's own, or "". Primaries are the servers that it replicates.
	UUID      string
	Primaries []Primary
	// TimeZone is the name or the offset of the zone in which the server shows times. It is "" if it has no known name.
	TimeZone string
	Faults   []Fault

	// Account is the one that the login matched, as SQL.
	Account string
	// ReadsAll means that the account may read databases that it was not granted by name.
	ReadsAll bool
	// LiteralGrants means that _ and % are no wildcards in a GRANT.
	LiteralGrants bool
	// Databases are those that the account sees, without the server's own.
	Databases []Database
	// Tables are those that the config captures, in the databases that the account may read.
	Tables []Table
}

// Primary is a server as its replica knows it. Address is HOST:PORT, and UUID may be "".
type Primary struct{ Address, UUID string }

// Fault is a setting or a missing grant that gets in the way of capture.
type Fault struct {
	Text       string
	Statements []string
	// Tolerable means that capture works anyway.
	Tolerable bool
	// IsLogin means that the server has refused the account or its password.
	IsLogin bool
}

// Database is one database of a server.
type Database struct {
	Name     string
	Readable bool
	// LeftOutBy is the server's option that keeps the database out of the binlog, or "".
	LeftOutBy string
}

// Table is a table's present definition.
type Table struct {
	Database, Name, Topic string
	// Columns has the name and type of each column, and Key the names of the key's columns. All are in lower case.
	Columns, Key []string
	// Cascades means that a foreign key changes its rows.
	Cascades bool
	// Fault says why the source could not capture the table, or is "".
	Fault string
}

// GrantSelect returns the statement that lets the account read the databases that match a name, in which * stands for any text.
func (s *Server) GrantSelect(name string) string {
	on := "*"
	switch {
	case name == "*", s.LiteralGrants && strings.Contains(name, "*"):
	case s.LiteralGrants:
		on = "`" + strings.ReplaceAll(name, "`", "``") + "`"
	default:
		on = "`" + strings.NewReplacer("`", "``", `\`, `\\`, "_", `\_`, "%", `\%`, "*", "%").Replace(name) + "`"
	}
	return "GRANT SELECT ON " + on + ".* TO " + s.Account
}
