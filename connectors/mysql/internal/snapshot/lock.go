package snapshot

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/config"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
)

// writeLock blocks writes while a view opens, as snapshot.locking.mode says. It has a connection
// of its own, because releasing table locks would end the view's transaction.
type writeLock struct {
	source capture.Source
	// conn is nil unless the lock is held.
	conn *server.Conn
	// wasGlobal means that the lock covered the whole server, and so blocked all DDL.
	wasGlobal bool
}

// acquire takes the global lock, or else locks the captured tables, which it lists on viewConn.
func (l *writeLock) acquire(ctx context.Context, viewConn *server.Conn) (err error) {
	mode := l.source.Config.Snapshot.Locking
	if mode == config.LockNone {
		return nil
	}
	l.conn, err = l.source.Server.Dial(ctx)
	if err != nil {
		return err
	}
	statement := "FLUSH TABLES WITH READ LOCK"
	if mode.IsPercona() {
		statement = "LOCK TABLES FOR BACKUP"
	}
	err = l.conn.Exec(setLockTimeout(l.source.Config), statement)
	switch {
	case err == nil:
		l.wasGlobal = true
		l.source.Report.HoldingGlobalLock.Set(1)
		return nil
	case connect.IsRetriable(err):
		return fmt.Errorf("the snapshot did not get its lock; wait for long queries to end, or raise snapshot.lock.timeout.ms: %w", err)
	case mode == config.LockPerconaNoTableLocks:
		return fmt.Errorf("the server refused the backup lock: %w; grant RELOAD, or choose another snapshot.locking.mode", err)
	}
	l.source.Report.Log.Info("the server refused the global lock, so the captured tables are locked instead", "cause", err.Error())
	return l.lockTables(viewConn)
}

func (l *writeLock) lockTables(viewConn *server.Conn) error {
	listed, err := listTables(l.source, viewConn)
	if err != nil || len(listed.captured) == 0 {
		return err
	}
	locks := make([]string, len(listed.captured))
	for i, id := range listed.captured {
		locks[i] = server.QuoteTable(id) + " READ"
	}
	err = l.conn.Exec("LOCK TABLES " + strings.Join(locks, ", "))
	if server.IsDenied(err) {
		return fmt.Errorf("the account may lock neither the server nor the captured tables; run GRANT RELOAD ON *.* TO %s, "+
			"or grant it SELECT and LOCK TABLES, or set snapshot.locking.mode=none (%w)", l.source.Server.Account, err)
	}
	return retriableIfDropped(err)
}

// releaseUnlessExtended fails if the lock was lost with its connection, also where it keeps the lock.
func (l *writeLock) releaseUnlessExtended() error {
	if l.conn == nil {
		return nil
	}
	if l.source.Config.Snapshot.Locking == config.LockExtended {
		return l.conn.Exec("DO 0")
	}
	defer l.close()
	return l.conn.Exec("UNLOCK TABLES")
}

func (l *writeLock) close() {
	if l.conn != nil {
		l.conn.Close()
		l.conn = nil
		l.source.Report.HoldingGlobalLock.Set(0)
	}
}

func setLockTimeout(cfg *config.Config) string {
	const longest = 365 * 24 * time.Hour
	return fmt.Sprintf("SET SESSION lock_wait_timeout=%d", min(max(cfg.Snapshot.LockTimeout, time.Second), longest)/time.Second)
}
