package catalog

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	hms "github.com/beltran/gohive/hive_metastore"
	"github.com/google/uuid"

	"github.com/millrace-cdc/millrace/connect"
)

const (
	ourAgent, javaAgent = "Millrace-", "Iceberg-"
	// lockedCallTimeout bounds all that follows a heartbeat. It is well below ourLockLifetime, so that
	// a writer which was frozen does not send its change once another may have taken the lock.
	lockedCallTimeout = 30 * time.Second
	// A lock whose last heartbeat is older than this belongs to a dead writer. Java's writers send one every four minutes.
	ourLockLifetime, javaLockLifetime = time.Minute, 5 * time.Minute
	lockWait                          = 3 * time.Minute
	longestLockPause                  = time.Second
)

// hiveLock is a request for the exclusive lock of a table, which Iceberg's writers hold while they change its metadata location.
type hiveLock struct {
	metastore       metastorePool
	database, table string
	// agent tells this request from all others.
	agent string
	id    int64
}

// lockTable returns once the lock is held.
func lockTable(ctx context.Context, metastore metastorePool, database, table string) (*hiveLock, error) {
	l := &hiveLock{metastore: metastore, database: database, table: table, agent: ourAgent + uuid.NewString()}
	held, err := l.request(ctx)
	if err != nil {
		return nil, err
	}
	deadline := time.Now().Add(lockWait)
	for pause := 20 * time.Millisecond; !held && err == nil; pause = min(2*pause, longestLockPause) {
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case <-time.After(pause):
			held, err = l.check(ctx, time.Now().After(deadline))
		}
	}
	if err != nil {
		l.release(ctx)
		return nil, err
	}
	return l, nil
}

func (l *hiveLock) request(ctx context.Context) (held bool, err error) {
	component := hms.NewLockComponent()
	component.Type, component.Level, component.Dbname, component.Tablename = hms.LockType_EXCLUSIVE, hms.LockLevel_TABLE, l.database, &l.table
	host, _ := os.Hostname() // It only helps people to find the writer.
	request := &hms.LockRequest{Component: []*hms.LockComponent{component}, User: tableOwner, Hostname: cmp.Or(host, "unknown"), AgentInfo: l.agent}
	err = l.metastore.call(ctx, "lock "+l.table+", for which its database needs Hive's tables for transactions", callTimeout, func(c *thriftClient) error {
		reply, err := c.Lock(ctx, request)
		if err == nil {
			l.id, held = reply.Lockid, reply.State == hms.LockState_ACQUIRED
		}
		return err
	})
	return held, err
}

// check asks whether the request's turn has come, which counts as a heartbeat, and removes the dead locks before it.
func (l *hiveLock) check(ctx context.Context, isLast bool) (held bool, err error) {
	var lost bool
	err = l.metastore.call(ctx, "check the lock of "+l.table, callTimeout, func(c *thriftClient) error {
		reply, err := c.CheckLock(ctx, &hms.CheckLockRequest{Lockid: l.id})
		if err != nil {
			lost = is[*hms.NoSuchLockException](err)
			return err
		}
		held = reply.State == hms.LockState_ACQUIRED
		if held {
			return nil
		}
		return l.removeDeadLocks(ctx, c)
	})
	if lost || err == nil && !held && isLast {
		err = connect.Retriable(fmt.Errorf("cannot get the lock of %s.%s; SHOW LOCKS in Hive tells who has it", l.database, l.table))
	}
	return held, err
}

// removeDeadLocks is needed since a metastore removes none unless it runs the housekeeping for Hive's transactions.
func (l *hiveLock) removeDeadLocks(ctx context.Context, c *thriftClient) error {
	listed, err := c.ShowLocks(ctx, &hms.ShowLocksRequest{Dbname: &l.database, Tablename: &l.table})
	if err != nil {
		return err
	}
	for _, id := range deadLocks(listed.Locks, l.id, l.agent) {
		err := c.Unlock(ctx, &hms.UnlockRequest{Lockid: id})
		if err != nil && !is[*hms.NoSuchLockException](err) {
			return err
		}
	}
	return nil
}

// deadLocks returns the locks of Iceberg writers that have gone silent, and any that a repeated request has left behind.
// It takes the present from the caller's own heartbeat, so only the metastore's clock counts.
func deadLocks(locks []*hms.ShowLocksResponseElement, ownID int64, ownAgent string) (dead []int64) {
	var now int64
	for _, lock := range locks {
		if lock.Lockid == ownID {
			now = lock.Lastheartbeat
		}
	}
	for _, lock := range locks {
		agent, silence := lock.GetAgentInfo(), time.Duration(now-lock.Lastheartbeat)*time.Millisecond
		if agent == ownAgent && lock.Lockid != ownID ||
			strings.HasPrefix(agent, ourAgent) && silence > ourLockLifetime || strings.HasPrefix(agent, javaAgent) && silence > javaLockLifetime {
			dead = append(dead, lock.Lockid)
		}
	}
	return dead
}

// heartbeat fails if the lock has been taken away.
func (l *hiveLock) heartbeat(ctx context.Context, c *thriftClient) error {
	return c.Heartbeat(ctx, &hms.HeartbeatRequest{Lockid: &l.id})
}

// release outlives ctx. If it fails, the next writer removes the lock.
func (l *hiveLock) release(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), dialTimeout)
	defer cancel()
	_ = l.metastore.call(ctx, "unlock "+l.table, callTimeout, func(c *thriftClient) error {
		return c.Unlock(ctx, &hms.UnlockRequest{Lockid: l.id})
	})
}
