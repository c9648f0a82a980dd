package server

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A session starts with the server's global settings, and with what init_connect sets.
// Those that could change an answer, cut it short or end the session are set here.

const (
	// unlimitedSession comes first, since a limit would also cut the list of the other settings short.
	unlimitedSession = "SET NAMES utf8mb4, SESSION sql_select_limit=18446744073709551615, max_join_size=18446744073709551615, sql_big_selects=1"
	// exactSession comes last, so that database.initial.statements cannot change what is read.
	exactSession = unlimitedSession + ", autocommit=1, completion_type='NO_CHAIN', sql_auto_is_null=0, sql_quote_show_create=1"
	plainSQL     = ", sql_mode=''"
)

// sessionDefaults are set on the servers that have them. database.initial.statements may override them.
var sessionDefaults = map[string]string{
	// A reader that waits for Kafka, or is paused, must not be dropped for it.
	"net_write_timeout":                 "2147483",
	"wait_timeout":                      "2147483",
	"idle_transaction_timeout":          "0",
	"idle_readonly_transaction_timeout": "0",
	"idle_write_transaction_timeout":    "0",
	"max_execution_time":                "0",
	"max_statement_time":                "0",
	"lock_wait_timeout":                 "31536000",

	"sql_buffer_result":               "0",       // would copy each table before its first row
	"information_schema_stats_expiry": "0",       // would give old estimates
	"system_versioning_asof":          "DEFAULT", // would give the rows of an earlier time
	"use_secondary_engine":            "OFF",     // would read a copy, outside the transaction's view

	"show_gipk_in_create_table_and_information_schema": "ON", // would hide a column that the binlog has
}

func (c *Conn) setUpSession(opts Options) error {
	if err := c.Exec(unlimitedSession); err != nil {
		return err
	}
	names := strings.Join(slices.Sorted(maps.Keys(sessionDefaults)), "', '")
	known, err := c.Query("SHOW SESSION VARIABLES WHERE Variable_name IN ('" + names + "')")
	if err != nil {
		return err
	}
	defaults := "SET SESSION autocommit=1"
	for _, row := range known {
		if name := strings.ToLower(row[0]); sessionDefaults[name] != "" {
			defaults += fmt.Sprintf(", %s=%s", name, sessionDefaults[name])
		}
	}
	last := exactSession
	if !opts.forUserSQL {
		last += plainSQL
	}
	return c.Exec(slices.Concat([]string{defaults}, opts.Statements, []string{last})...)
}
