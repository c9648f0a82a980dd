package access

import (
	"context"
	"log/slog"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/cluster"
)

const (
	// addressesLifetime is how long the addresses are cached: briefly, since workers come and go,
	// but long enough that a flood of requests does not reach Kafka.
	addressesLifetime = time.Second
	lookupTimeout     = 5 * time.Second
)

// unsignedWorkers caches the addresses of the group's workers that do not sign the requests they forward, such as Java's.
type unsignedWorkers struct {
	group  Group
	logger *slog.Logger

	// lock guards the fields below. It is a channel so that a request can stop waiting for it.
	lock       chan struct{}
	addresses  []netip.Addr
	generation int32
	expires    time.Time
}

// has reports whether such a worker has the address. It waits for a rebalance to end, as the request would anyway.
func (u *unsignedWorkers) has(ctx context.Context, caller netip.Addr) bool {
	select {
	case u.lock <- struct{}{}:
		defer func() { <-u.lock }()
	case <-ctx.Done():
		return false
	}
	if generation := u.group.Generation(); generation != u.generation || time.Now().After(u.expires) {
		members, err := u.group.Members(ctx)
		if err != nil {
			u.logger.Warn("cannot tell whether a caller is a worker of the group", "address", caller, "error", err)
			return false
		}
		u.addresses = u.resolve(ctx, members)
		u.generation, u.expires = generation, time.Now().Add(addressesLifetime)
	}
	return slices.Contains(u.addresses, caller)
}

func (u *unsignedWorkers) resolve(ctx context.Context, members []cluster.Member) (addresses []netip.Addr) {
	for _, member := range members {
		advertised, err := url.Parse(member.URL)
		if member.Signs || err != nil {
			continue
		}
		lookup, cancel := context.WithTimeout(ctx, lookupTimeout)
		found, err := net.DefaultResolver.LookupNetIP(lookup, "ip", advertised.Hostname())
		cancel()
		if err != nil {
			u.logger.Warn("cannot find a worker's address; check its rest.advertised.host.name", "worker", member.URL, "error", err)
		}
		for _, address := range found {
			addresses = append(addresses, address.Unmap().WithZone(""))
		}
	}
	return addresses
}
