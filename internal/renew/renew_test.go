package renew_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/renew"
)

// issuer numbers its leases, which last 100 seconds.
type issuer struct {
	cache renew.Cache[string, int64]
	calls atomic.Int64
	delay time.Duration
	err   error
}

func (i *issuer) get(ctx context.Context) (int64, error) {
	return i.cache.Get(ctx, "key", func(context.Context) (renew.Lease[int64], error) {
		call := i.calls.Add(1)
		time.Sleep(i.delay)
		return renew.Lease[int64]{Value: call, Start: time.Now(), End: time.Now().Add(100 * time.Second)}, i.err
	})
}

func (i *issuer) expect(t *testing.T, after time.Duration, want, calls int64) {
	t.Helper()
	time.Sleep(after)
	if got, err := i.get(t.Context()); got != want || (err == nil) != (want != 0) || i.calls.Load() != calls {
		t.Errorf("got %d, %v after %d fetches; want %d after %d", got, err, i.calls.Load(), want, calls)
	}
}

func TestCallersShareAValueAndRenewItEarly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		i := &issuer{delay: time.Second}
		var callers sync.WaitGroup
		for range 20 {
			callers.Go(func() { i.expect(t, 0, 1, 1) })
		}
		callers.Wait()
		i.expect(t, 79*time.Second, 1, 1)
		i.expect(t, 2*time.Second, 2, 2)

		i.cache.Forget(func(string) bool { return true })
		i.expect(t, 2*time.Second, 2, 2) // It was too new to forget.
		i.cache.Forget(func(string) bool { return true })
		i.expect(t, 0, 3, 3)
	})
}

func TestAnOldValueServesThroughAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		i := new(issuer)
		i.expect(t, 0, 1, 1)
		i.err = connect.Retriable(errors.New("down"))
		i.expect(t, 90*time.Second, 1, 2)
		i.expect(t, 0, 1, 2)
		i.expect(t, 6*time.Second, 0, 3)
		i.err = nil
		i.expect(t, 0, 0, 3)
		i.expect(t, 2*time.Second, 4, 4)
	})
}

func TestASlowIssuerHoldsUpOnlyCallersWithoutAValue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		i := &issuer{delay: 20 * time.Second}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := i.get(ctx); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
		i.expect(t, 0, 1, 1)
		i.expect(t, 85*time.Second, 1, 2)
		i.expect(t, 7*time.Second, 2, 2) // The old value runs out during this wait.
	})
}

func TestARefusalIsFinalOnlyIfTheKeyHasNeverWorked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		refusal := errors.New("wrong key")
		i := &issuer{err: refusal}
		if _, err := i.get(t.Context()); !errors.Is(err, refusal) || connect.IsRetriable(err) {
			t.Errorf("at first: %v", err)
		}
		i.err = nil
		i.expect(t, 2*time.Second, 2, 2)
		i.err = refusal
		i.expect(t, time.Hour, 0, 3)
		i.expect(t, 20*time.Second, 0, 3)
		if _, err := i.get(t.Context()); !errors.Is(err, refusal) || !connect.IsRetriable(err) {
			t.Errorf("later: %v", err)
		}
	})
}
