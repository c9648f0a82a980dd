package server

import (
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/millrace-cdc/millrace/internal/setup/survey"
)

// Replication is the state of a server as a replica.
type Replication struct {
	// Delay is how far the server is behind its sources, and 0 for a primary.
	Delay time.Duration
	// Unknown, unless "", says what must happen for the delay to be known.
	Unknown string
	// Received has an entry for each running channel: the source, and how far the channel has received the source's binlog.
	Received []string
	// Sources are the servers of the running channels.
	Sources []survey.Primary
	// Denied means that the account may not read MariaDB's replication status.
	Denied bool
}

// Replication asks about every channel, named or not.
func (s *Server) Replication(conn *Conn) (r Replication, err error) {
	const firstWithReplica = 80022
	query, reset := "SHOW REPLICA STATUS", "RESET REPLICA ALL"
	sourceHost, secondsBehind := 1, 32 // columns of the answer
	switch {
	case s.MariaDB: // Its plain form leaves out the named connections.
		query, reset = "SHOW ALL SLAVES STATUS", "RESET SLAVE 'NAME' ALL"
		sourceHost, secondsBehind = 3, 34
	case s.Version < firstWithReplica:
		query, reset = "SHOW SLAVE STATUS", "RESET SLAVE ALL"
	}
	channels, err := conn.Query(query)
	if IsDenied(err) && s.MariaDB { // The grants that Debezium documents do not allow this query on MariaDB, and a primary has no delay.
		applied, err := conn.Row("SELECT @@GLOBAL.gtid_slave_pos", 1)
		r.Denied = true
		if err == nil && applied[0] != "" {
			r.Unknown = "the right to see this replica's delay; run GRANT SLAVE MONITOR ON *.* TO " + s.Account
		}
		return r, err
	}
	for _, channel := range channels {
		if seconds, err := strconv.Atoi(channel[secondsBehind]); err == nil { // A stopped channel has NULL.
			r.Delay = max(r.Delay, time.Duration(seconds+1)*time.Second) // The figure is rounded down.
			const port, file, pos = 2, 4, 5                              // columns after the host
			source := channel[sourceHost:]
			r.Received = append(r.Received, fmt.Sprintf("%s:%s %s:%s", source[0], source[port], source[file], source[pos]))
			r.Sources = append(r.Sources, s.sourceOf(net.JoinHostPort(source[0], source[port]), channel))
		} else {
			r.Unknown = fmt.Sprintf("replication from %s to run; if this server has been promoted, run %s", channel[sourceHost], reset)
		}
	}
	return r, s.MissingGrant(err, "see a replica's delay", "REPLICATION CLIENT", "*.*")
}

func (s *Server) sourceOf(address string, channel []string) survey.Primary {
	const uuid = 40 // its column
	if s.MariaDB || len(channel) <= uuid {
		return survey.Primary{Address: address}
	}
	return survey.Primary{Address: address, UUID: channel[uuid]}
}

// ReplicaTimeout returns how long a replica waits for data before it treats the connection to its source as lost.
func (c *Conn) ReplicaTimeout() (time.Duration, error) {
	seconds, err := c.Number("SHOW GLOBAL VARIABLES WHERE Variable_name IN ('replica_net_timeout', 'slave_net_timeout')")
	return time.Duration(seconds) * time.Second, err
}
