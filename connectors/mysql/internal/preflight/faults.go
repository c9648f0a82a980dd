package preflight

import (
	"context"
	"fmt"
	"time"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
	"github.com/millrace-cdc/millrace/internal/setup/survey"
)

func loginFault(user string) survey.Fault {
	account := server.QuoteAccount(user, "%")
	return survey.Fault{
		IsLogin: true,
		Text: "The server refused the login of " + user + ". Check the password, and that the account may connect from this host. " +
			"To create the account, run these statements, with a password in quotes in place of <password>.",
		Statements: []string{
			"CREATE USER " + account + " IDENTIFIED BY <password>",
			"GRANT SELECT, REPLICATION SLAVE, REPLICATION CLIENT, PROCESS ON *.* TO " + account,
		},
	}
}

func settingFaults(srv *server.Server) (faults []survey.Fault) {
	const managed = " A managed server takes such a setting only in its parameter group or flags."
	set, andKeep := "SET PERSIST ", ""
	if srv.MariaDB || srv.Version < 80000 {
		set, andKeep = "SET GLOBAL ", " Put the new value in the option file too, so that it outlasts a restart."
	}
	if !srv.KeepsBinlog() {
		faults = append(faults, survey.Fault{
			Text: "The server keeps no binlog. Put log_bin and a server_id in its option file, and restart it. On a managed server, turn on backups or binary logging.",
		})
	}
	for _, wrong := range srv.WrongSettings() {
		faults = append(faults, survey.Fault{
			Text:       wrong.String() + ". Change it, and then reconnect the server's clients." + andKeep + managed,
			Statements: []string{fmt.Sprintf("%s%s = '%s'", set, wrong.Name, wrong.Wanted)},
		})
	}
	if kept := srv.Retention(); srv.KeepsBinlog() && kept < (24*time.Hour).Seconds() {
		faults = append(faults, survey.Fault{
			Text: fmt.Sprintf("The server keeps its binlog for only %v. After a longer outage, every table is loaded again.",
				time.Duration(kept)*time.Second) + andKeep + managed,
			Statements: []string{set + "binlog_expire_logs_seconds = 604800"}, Tolerable: true,
		})
	}
	return faults
}

// checkReplication checks the grants that concern the binlog, and returns the server's filter of it.
func (s *surveyor) checkReplication(ctx context.Context) (filter server.BinlogFilter, err error) {
	if err := s.needs("REPLICATION SLAVE", "read the binlog.", false, binlog.CheckAccess(ctx, s.server)); err != nil {
		return filter, err
	}
	if s.server.KeepsBinlog() {
		filter, err = s.server.BinlogFilter(s.conn)
	}
	var replication server.Replication
	if err == nil {
		replication, err = s.server.Replication(s.conn)
	}
	if err != nil {
		return filter, s.needs("REPLICATION CLIENT", "see the binlog's position.", false, err)
	}
	s.found.Primaries = replication.Sources
	if replication.Denied && replication.Unknown != "" {
		s.lacks("SLAVE MONITOR", "see this replica's delay, so no table or hour would ever count as complete.", false)
	}
	if err := s.server.CheckLogsReplication(s.conn); err != nil {
		s.found.Faults = append(s.found.Faults, survey.Fault{Text: err.Error() + "."})
	}
	return filter, nil
}

// checkWatermark checks the grant that the watermark needs on a server which dates a change by its statement.
func (s *surveyor) checkWatermark() error {
	if s.server.DatesByCommit() {
		return nil
	}
	return s.needs("PROCESS", "see open transactions, so the rows of a long one may be dated too late.", true,
		s.conn.Exec("SELECT COUNT(*) FROM information_schema.innodb_trx"))
}

// needs notes a missing grant if the server has denied an attempt, and returns any other error of it.
func (s *surveyor) needs(grant, purpose string, tolerable bool, attempt error) error {
	if !server.IsDenied(attempt) {
		return attempt
	}
	s.lacks(grant, purpose, tolerable)
	return nil
}

func (s *surveyor) lacks(grant, purpose string, tolerable bool) {
	s.found.Faults = append(s.found.Faults, survey.Fault{
		Text: "The account may not " + purpose, Statements: []string{"GRANT " + grant + " ON *.* TO " + s.server.Account}, Tolerable: tolerable,
	})
}
