package stream

import (
	"context"
	"errors"
	"maps"
	"testing"
	"testing/synctest"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
)

func TestLockIsGrantedAtTheFirstBoundaryAfterAPosition(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newProgress(startAt(100), true)
		lock := newLock(Boundary{progress: p})
		p.enterTransaction(transactionAt(100, 1))
		granted := map[int64]int64{}
		canceledCtx, cancel := context.WithCancel(t.Context())
		for after, ctx := range map[int64]context.Context{0: t.Context(), 150: canceledCtx, 250: t.Context()} {
			go func() {
				err := lock.AtBoundary(ctx, position.Position{File: testFile, Pos: after}, func(b *Boundary) error {
					granted[after] = b.Position().Pos
					return nil
				})
				if !errors.Is(err, ctx.Err()) {
					t.Errorf("the wait for position %d ended with %v", after, err)
				}
			}()
		}
		lock.release() // The stream waits for the server, inside a transaction.
		synctest.Wait()
		lock.acquire()
		cancel()
		synctest.Wait()
		for start := int64(100); start < 400; start += 100 {
			tx := transactionAt(start, start)
			p.enterTransaction(tx)
			lock.serveWaiters()
			p.leaveTransaction(eventEndingAt(start+100), tx)
			lock.serveWaiters()
		}
		if want := map[int64]int64{0: 200, 250: 300}; !maps.Equal(granted, want) || len(lock.waiters) > 0 {
			t.Errorf("granted %v with %d waiters left, want %v", granted, len(lock.waiters), want)
		}
	})
}

func TestBoundaryIsUselessWithoutTheLock(t *testing.T) {
	lock := newLock(Boundary{progress: newProgress(startAt(100), true)})
	lock.release()
	var kept *Boundary
	err := lock.AtBoundary(t.Context(), position.Position{}, func(b *Boundary) error {
		kept = b
		return nil
	})
	if err != nil || kept == nil {
		t.Fatalf("an idle stream did not grant the lock: %v", err)
	}
	if *kept != (Boundary{}) {
		t.Error("a handle that was kept still reaches the stream")
	}
}
