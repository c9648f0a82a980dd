// Package preflight surveys a server for a new pipeline. It tries what the source would do, and does not read SHOW GRANTS,
// so a right counts however the account has got it.
package preflight

import (
	"context"
	"fmt"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/config"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
	"github.com/millrace-cdc/millrace/internal/setup/survey"
)

// surveyor fills in a survey through one session.
type surveyor struct {
	config *config.Config
	server *server.Server
	conn   *server.Conn
	found  *survey.Server
}

// Survey looks at the server that a config names.
func Survey(ctx context.Context, cfg *config.Config) (*survey.Server, error) {
	opts, err := cfg.Connection.Options()
	if err != nil {
		return nil, err
	}
	opts.Statements = append(opts.Statements, "SET SESSION lock_wait_timeout=10") // DDL may hold a table for hours.
	srv, conn, err := server.Open(ctx, opts)
	if code := server.Code(err); code == mysql.ER_ACCESS_DENIED_ERROR || code == mysql.ER_HOST_NOT_PRIVILEGED {
		return &survey.Server{Faults: []survey.Fault{loginFault(opts.User)}}, nil
	}
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	s := surveyor{config: cfg, server: srv, conn: conn, found: &survey.Server{
		Version: versionText(&srv.Facts), UUID: srv.UUID(), Account: srv.Account, Faults: settingFaults(srv),
	}}
	if err := s.identify(); err != nil {
		return nil, err
	}
	filter, err := s.checkReplication(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.checkWatermark(); err != nil {
		return nil, err
	}
	return s.found, s.readDatabases(filter)
}

func versionText(facts *server.Facts) string {
	product := "MySQL"
	if facts.MariaDB {
		product = "MariaDB"
	}
	return fmt.Sprintf("%s %d.%d.%d", product, facts.Version/10000, facts.Version/100%100, facts.Version%100)
}

func (s *surveyor) identify() error {
	minutesAhead := func(day string) string {
		return fmt.Sprintf("TIMESTAMPDIFF(MINUTE, '%d-%s', CONVERT_TZ('%[1]d-%[2]s', '+00:00', 'SYSTEM'))", time.Now().Year(), day)
	}
	row, err := s.conn.Row("SELECT @@hostname, @@port, @@datadir, @@GLOBAL.time_zone, "+minutesAhead("01-15")+", "+minutesAhead("07-15"), 6)
	if err != nil {
		return err
	}
	revokes, err := s.conn.Query("SHOW GLOBAL VARIABLES WHERE Variable_name = 'partial_revokes' AND Value = 'ON'")
	s.found.LiteralGrants = len(revokes) > 0
	s.found.Identity = fmt.Sprint(s.server.Identity(), row[:3]) // Clones share their ids, and MariaDB has no UUID.
	s.found.TimeZone = timeZone(row[3], row[4], row[5])
	return err
}

// timeZone takes the setting, and the minutes by which the system's zone is ahead of UTC in January and in July.
// The server knows only an abbreviation of that zone, which is ambiguous, so a zone with summer time stays unknown.
func timeZone(setting, january, july string) string {
	if setting != "SYSTEM" {
		return setting
	}
	ahead, err := time.ParseDuration(january + "m")
	if err != nil || january != july {
		return ""
	}
	return time.Time{}.In(time.FixedZone("", int(ahead.Seconds()))).Format("-07:00")
}
