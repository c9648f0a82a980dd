package server

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Facts are the server's settings that matter to capture.
type Facts struct {
	ID uint32
	// Account is the one that the login matched, quoted for GRANT.
	Account string
	// Version is a number such as 80402.
	Version int
	MariaDB bool
	// GTIDs means that every transaction has one.
	GTIDs               bool
	Charset, Collation  string
	LowerCaseTableNames int

	variables map[string]string
}

func readFacts(conn *Conn) (Facts, error) {
	rows, err := conn.Query("SHOW GLOBAL VARIABLES WHERE Variable_name IN ('version', 'server_id', 'server_uuid', 'log_bin', " +
		"'binlog_format', 'binlog_row_image', 'gtid_mode', 'character_set_server', 'collation_server', " +
		"'lower_case_table_names', 'log_slave_updates', 'log_replica_updates', " +
		"'binlog_expire_logs_seconds', 'expire_logs_days', 'binlog_expire_logs_auto_purge', 'binlog_order_commits')")
	if err != nil {
		return Facts{}, err
	}
	v := map[string]string{}
	for _, row := range rows {
		v[strings.ToLower(row[0])] = row[len(row)-1]
	}
	account, err := conn.Row("SELECT CURRENT_USER()", 1)
	if err != nil {
		return Facts{}, err
	}
	at := max(strings.LastIndexByte(account[0], '@'), 0)
	f := Facts{
		Account: QuoteAccount(account[0][:at], strings.TrimPrefix(account[0][at:], "@")),
		MariaDB: strings.Contains(v["version"], "MariaDB"),
		Charset: v["character_set_server"], Collation: v["collation_server"], variables: v,
	}
	f.GTIDs = f.MariaDB || v["gtid_mode"] == "ON"
	var major, minor, patch int
	_, versionErr := fmt.Sscanf(v["version"], "%d.%d.%d", &major, &minor, &patch)
	id, idErr := strconv.ParseUint(v["server_id"], 10, 32)
	f.Version = major*10000 + minor*100 + patch
	f.ID = uint32(id)
	f.LowerCaseTableNames, err = strconv.Atoi(v["lower_case_table_names"])
	if err := errors.Join(err, versionErr, idErr); err != nil {
		return f, fmt.Errorf("%s does not describe itself as MySQL does; connect to the server and not a proxy: %w", conn.addr, err)
	}
	return f, nil
}

// QuoteAccount returns an account's name as SQL. In backticks, a backslash means the same under every sql_mode.
func QuoteAccount(user, host string) string {
	if strings.ContainsAny(user+host, `'\`) {
		return Quote(user) + "@" + Quote(host)
	}
	return "'" + user + "'@'" + host + "'"
}

// Retention returns for how many seconds the server keeps a binlog file after its last write.
func (f *Facts) Retention() float64 {
	const secondsPerDay = 24 * 60 * 60
	// A server has one of the settings, or both.
	seconds, _ := strconv.ParseFloat(f.variables["binlog_expire_logs_seconds"], 64)
	days, _ := strconv.ParseFloat(f.variables["expire_logs_days"], 64)
	switch {
	case f.variables["binlog_expire_logs_auto_purge"] == "OFF", seconds == 0 && days == 0:
		return math.Inf(1)
	case seconds > 0:
		return seconds
	}
	return days * secondsPerDay
}

// Identity differs between any two servers that could replace each other.
func (f *Facts) Identity() string { return fmt.Sprintf("%d/%s", f.ID, f.UUID()) }

// UUID is empty on MariaDB.
func (f *Facts) UUID() string { return f.variables["server_uuid"] }

// DatesByCommit reports whether source.ts_ms is a transaction's commit time. Otherwise it is when the statement began.
func (f *Facts) DatesByCommit() bool { return f.GTIDs && !f.MariaDB && f.Version >= 80000 }
