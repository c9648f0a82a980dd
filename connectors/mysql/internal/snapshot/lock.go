package snapshot

import (
	"context"
	"fmt"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/config"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
)

// lockOutWrites uses a session of its own, because releasing table locks would end
// the view's transaction.
func (s *Snapshot) lockOutWrites(ctx context.Context) (err error) {
	mode := s.task.Config.Snapshot.Locking
	if mode == config.LockNone {
		return nil
	}
	s.lock, err = s.task.Server.Dial(ctx)
	if err != nil {
		return err
	}
	statements := []string{s.lockTimeout(), "FLUSH TABLES WITH READ LOCK"}
	if mode.IsPercona() {
		statements[1] = "LOCK TABLES FOR BACKUP"
	}
	refusal := s.lock.Exec(statements...)
	switch {
	case refusal == nil:
		s.keepsDDLOut = true
		s.task.Report.HoldingGlobalLock.Set(1)
		return nil
	case connect.IsRetriable(refusal):
		return fmt.Errorf("the snapshot did not get its lock; wait for long queries to end, or raise snapshot.lock.timeout.ms: %w", refusal)
	case mode == config.LockPerconaNoTableLocks:
		return fmt.Errorf("the server refused the backup lock: %w; grant RELOAD, or choose another snapshot.locking.mode", refusal)
	}
	s.task.Report.Log.Info("the server refused the global lock, so the captured tables are locked instead", "cause", refusal.Error())
	return s.lockTables()
}

func (s *Snapshot) lockTables() error {
	if err := s.listTables(); err != nil || len(s.captured) == 0 {
		return err
	}
	locks := make([]string, len(s.captured))
	for i, id := range s.captured {
		locks[i] = server.QuoteTable(id) + " READ"
	}
	err := s.lock.Exec("LOCK TABLES " + strings.Join(locks, ", "))
	if server.IsDenied(err) {
		return fmt.Errorf("the account may lock neither the server nor the captured tables; run GRANT RELOAD ON *.* TO %s, "+
			"or grant it SELECT and LOCK TABLES, or set snapshot.locking.mode=none (%w)", s.task.Server.Account, err)
	}
	return changedMeanwhile(err)
}

// releaseLock first makes sure that the lock has been held until now.
func (s *Snapshot) releaseLock() error {
	if s.lock == nil {
		return nil
	}
	if s.task.Config.Snapshot.Locking == config.LockExtended {
		return s.lock.Exec("DO 0")
	}
	defer s.unlock()
	return s.lock.Exec("UNLOCK TABLES")
}

func (s *Snapshot) unlock() {
	if s.lock != nil {
		s.lock.Close()
		s.lock = nil
		s.task.Report.HoldingGlobalLock.Set(0)
	}
}
