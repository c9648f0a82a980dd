package server

import (
	"fmt"
	"strconv"
	"time"
)

// Replication is how a server stands to its sources.
type Replication struct {
	// Delay is how far it is behind them, and 0 for a primary.
	Delay time.Duration
	// Unknown, unless "", says what must happen for the delay to be known.
	Unknown string
	// Received names, for each channel that runs, its source and the place there that it has received up to.
	Received []string
	// Denied means that the account may not ask MariaDB.
	Denied bool
}

// Replication asks about every channel, named or not.
func (s *Server) Replication(conn *Conn) (r Replication, err error) {
	const firstWithReplica = 80022
	query, reset, sourceHost, secondsBehind := "SHOW REPLICA STATUS", "RESET REPLICA ALL", 1, 32
	switch {
	case s.MariaDB: // Its plain form leaves out the named connections.
		query, reset, sourceHost, secondsBehind = "SHOW ALL SLAVES STATUS", "RESET SLAVE 'NAME' ALL", 3, 34
	case s.Version < firstWithReplica:
		query, reset = "SHOW SLAVE STATUS", "RESET SLAVE ALL"
	}
	channels, err := conn.Query(query)
	if IsDenied(err) && s.MariaDB { // Debezium's grants do not cover it there, and a primary needs none.
		applied, err := conn.Row("SELECT @@GLOBAL.gtid_slave_pos", 1)
		r.Denied = true
		if err == nil && applied[0] != "" {
			r.Unknown = "the right to see this replica's delay; run GRANT SLAVE MONITOR ON *.* TO " + s.Account
		}
		return r, err
	}
	for _, channel := range channels {
		if seconds, stopped := strconv.Atoi(channel[secondsBehind]); stopped == nil {
			r.Delay = max(r.Delay, time.Duration(seconds+1)*time.Second) // The figure is rounded down.
			const port, file, pos = 2, 4, 5                              // columns after the host
			source := channel[sourceHost:]
			r.Received = append(r.Received, fmt.Sprintf("%s:%s %s:%s", source[0], source[port], source[file], source[pos]))
		} else {
			r.Unknown = fmt.Sprintf("replication from %s to run; if this server has been promoted, run %s", channel[sourceHost], reset)
		}
	}
	return r, s.MissingGrant(err, "see a replica's delay", "REPLICATION CLIENT", "*.*")
}

// ReplicaTimeout returns the silence after which a replica takes its link to a source for dead.
func (c *Conn) ReplicaTimeout() (time.Duration, error) {
	seconds, err := c.Number("SHOW GLOBAL VARIABLES WHERE Variable_name IN ('replica_net_timeout', 'slave_net_timeout')")
	return time.Duration(seconds) * time.Second, err
}
