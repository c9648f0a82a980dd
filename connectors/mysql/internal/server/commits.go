package server

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/internal/backoff"
)

// AwaitVisible returns once queries see every transaction before a position of the binlog. The server
// writes a transaction to the binlog before it commits it, and may wait long in between for a disk or a
// replica. later returns how many transactions are known to follow the position; it is safe to return too few.
func (s *Server) AwaitVisible(ctx context.Context, conn *Conn, at position.Position, later func() (int64, error)) error {
	if s.MariaDB {
		return s.AwaitCommits(ctx, func() (bool, error) { return conn.hasCommitted(at) })
	}
	committing, err := conn.ownedGTIDs()
	if err != nil {
		return err
	}
	return s.AwaitCommits(ctx, func() (bool, error) {
		if len(committing) > 0 {
			owned, err := conn.ownedGTIDs()
			if err != nil || slices.ContainsFunc(committing, func(gtid string) bool { return slices.Contains(owned, gtid) }) {
				return false, err
			}
			committing = nil
		}
		return s.hasCommittedAnonymous(conn, later)
	})
}

// AwaitCommits polls areVisible until it returns true, and shows the wait in the task's status.
func (s *Server) AwaitCommits(ctx context.Context, areVisible func() (bool, error)) error {
	defer s.waiting("MySQL to finish a commit that is in its binlog, which may be waiting for a disk or a replica")()
	for pauses := (backoff.Backoff{Min: time.Millisecond, Max: 100 * time.Millisecond}); ; {
		if visible, err := areVisible(); visible || err != nil {
			return err
		}
		if err := pauses.Wait(ctx); err != nil {
			return err
		}
	}
}

// hasCommitted reports whether MariaDB's latest commit is at or after a position.
func (c *Conn) hasCommitted(at position.Position) (bool, error) {
	rows, err := c.Query("SHOW STATUS LIKE 'Binlog_snapshot_%'")
	var committed position.Position
	for _, row := range rows {
		switch row[0] {
		case "Binlog_snapshot_file":
			committed.File = row[1]
		case "Binlog_snapshot_position":
			committed.Pos, err = strconv.ParseInt(row[1], 10, 64)
		}
	}
	return !committed.Precedes(at.File, at.Pos), err
}

// ownedGTIDs lists the transactions that have a GTID and are not committed, as SOURCE:NUMBER#THREAD.
func (c *Conn) ownedGTIDs() (owned []string, err error) {
	row, err := c.Row("SELECT @@GLOBAL.gtid_owned", 1)
	if err != nil {
		return nil, err
	}
	for group := range strings.SplitSeq(row[0], ",") {
		source := ""
		for part := range strings.SplitSeq(strings.TrimSpace(group), ":") {
			if strings.Contains(part, "#") {
				owned = append(owned, source+part)
			} else {
				source += part + ":"
			}
		}
	}
	return owned, nil
}

// hasCommittedAnonymous checks the transactions that have no GTID. MySQL counts those that are in the binlog and
// not yet committed. They commit in order, so if no more are pending than follow the position, all before it are done.
func (s *Server) hasCommittedAnonymous(conn *Conn, later func() (int64, error)) (bool, error) {
	const query = "SHOW GLOBAL STATUS LIKE 'Ongoing_anonymous_transaction_count'"
	pending, err := conn.Number(query)
	if err != nil || pending == 0 || s.variables["binlog_order_commits"] != "ON" {
		return pending == 0, err
	}
	following, err := later()
	if err == nil {
		pending, err = conn.Number(query) // Read again, so that the count covers every transaction that later saw.
	}
	return pending <= following, err
}
