//go:build servers && long

package chaos

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// fault breaks something, calls wait, and repairs it. which picks one of three workers or brokers.
type fault struct {
	name string
	// part is what it breaks. Faults of one part take turns; all others overlap.
	part   string
	inject func(ctx context.Context, which int, wait func()) error
}

const workerPart = "worker"

func (r *run) faults() []fault {
	all := []fault{
		{"kill a worker", workerPart, func(ctx context.Context, which int, wait func()) error {
			r.workers[which].Kill()
			wait()
			return r.workers[which].Restart(ctx)
		}},
		{"stop a worker", workerPart, func(ctx context.Context, which int, wait func()) error {
			err := r.workers[which].Terminate()
			wait()
			return errors.Join(err, r.workers[which].Restart(ctx))
		}},
		{"freeze a worker", workerPart, func(_ context.Context, which int, wait func()) error {
			err := syscall.Kill(r.workers[which].PID(), syscall.SIGSTOP)
			wait()
			return errors.Join(err, syscall.Kill(r.workers[which].PID(), syscall.SIGCONT))
		}},
		{"change a config", workerPart, r.reconfigure},
		{"kill a broker", "brokers", func(ctx context.Context, which int, wait func()) error {
			r.brokers[which].Kill()
			wait()
			return errors.Join(r.brokers[which].Restart(ctx), r.awaitReplicas(ctx))
		}},
		{"restart MySQL", "mysql", func(ctx context.Context, _ int, _ func()) error { return r.changePrimary(ctx, r.primary.Restart) }},
		{"fail MySQL over", "mysql", func(ctx context.Context, _ int, _ func()) error { return r.changePrimary(ctx, r.promote) }},
		{"deny every topic", "metadata", r.staleMetadata},
		{"add partitions to the state topics", "state", r.growStateTopics},
		{"fail an ALTER", "alter", r.failAlter},
	}
	return slices.Concat(all, r.events.faults(), proxyFaults("S3", &r.storeFault), proxyFaults("the catalog", &r.catalogFault),
		linkFaults("Kafka", r.brokerLinks...), linkFaults("MySQL", r.mysqlLink), linkFaults("S3", r.storeLink), linkFaults("the catalog", r.catalogLink))
}

// reconfigure gives the broker's log cleaner records to compact. The request may be lost to another fault, and need not succeed.
func (r *run) reconfigure(ctx context.Context, which int, _ func()) error {
	for _, name := range connectors {
		_, _ = r.workers[which].Do(ctx, http.MethodPatch, "/connectors/"+name+"/config", map[string]int64{"touched": time.Now().UnixNano()})
	}
	return nil
}

func (r *run) growStateTopics(ctx context.Context, which int, _ func()) error {
	r.statePartitions += 1 + which
	props := servers.WorkerProperties("", r.name)
	return errors.Join(r.addPartitions(ctx, props["offset.storage.topic"], r.statePartitions), r.addPartitions(ctx, props["status.storage.topic"], r.statePartitions))
}

func (r *run) changePrimary(ctx context.Context, change func(context.Context) error) error {
	r.writing.Lock()
	defer r.writing.Unlock()
	if err := change(ctx); err != nil {
		return err
	}
	return r.shop.Reconnect(ctx, r.primary)
}

func proxyFaults(service string, current *atomic.Int32) []fault {
	fails := func(name string, how int32) fault {
		return fault{service + name, service, func(_ context.Context, _ int, wait func()) error {
			current.Store(how)
			wait()
			current.Store(proxyWorks)
			return nil
		}}
	}
	return []fault{fails(" errors", proxyErrs), fails(" loses replies", proxyLosesReplies)}
}

func linkFaults(service string, links ...*testenv.Relay) (faults []fault) {
	const cut, stall, hold = "cut the link to ", "stall replies from ", "hold requests to "
	for _, how := range []string{cut, stall, hold} {
		faults = append(faults, fault{how + service, service + " link", func(_ context.Context, which int, wait func()) error {
			chosen := links[which%len(links):] // from all of them down to one
			for _, link := range chosen {
				map[string]func(){cut: link.Cut, stall: func() { link.StallAfter(0) }, hold: link.HoldRequests}[how]()
			}
			wait()
			for _, link := range chosen {
				link.Release()
			}
			return nil
		}})
	}
	return faults
}

// injectFaults begins a fault every few seconds, going through the kinds in a shuffled order, and returns when all are repaired.
func (r *run) injectFaults(t *testing.T, kinds []fault, count int, longest time.Duration) {
	t.Helper()
	random := rand.New(rand.NewPCG(r.seed, 1))
	start := time.Now()
	locks := map[string]*sync.Mutex{}
	var (
		faults errgroup.Group
		order  []int
	)
	for range count {
		if len(order) == 0 {
			order = random.Perm(len(kinds))
		}
		f := kinds[order[0]]
		which := random.IntN(3)
		lasts := time.Duration(random.Int64N(int64(longest)))
		order = order[1:]
		part := f.part
		if part == workerPart {
			part += fmt.Sprint(which)
		}
		if locks[part] == nil {
			locks[part] = new(sync.Mutex)
		}
		lock := locks[part]
		lock.Lock()
		t.Logf("%5.1f s  %s (%d) for %.1f s", time.Since(start).Seconds(), f.name, which, lasts.Seconds())
		faults.Go(func() error {
			defer lock.Unlock()
			if err := f.inject(t.Context(), which, func() { time.Sleep(lasts) }); err != nil {
				return fmt.Errorf("%s: %w", f.name, err)
			}
			return nil
		})
		time.Sleep(time.Duration(random.Int64N(int64(longest / 2))))
	}
	check(t, faults.Wait())
}

func (r *run) configTopicWasCompacted(ctx context.Context) (bool, error) {
	records, err := servers.ReadTopic(ctx, r.brokers[0].Addr, r.name+"-configs")
	return len(records) > 0 && records[0].Offset > 0, err
}
