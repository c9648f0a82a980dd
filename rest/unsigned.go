package rest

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
	// addressesLifetime is short, since workers come and go, and it keeps a flood of requests away from Kafka.
	addressesLifetime = time.Second
	lookupTimeout     = 5 * time.Second
)

// unsignedWorkers knows the addresses of the group's workers that cannot sign their requests.
type unsignedWorkers struct {
	worker *cluster.Worker
	logger *slog.Logger

	// turn holds a value while a request uses the fields below.
	turn       chan struct{}
	addresses  []netip.Addr
	generation int32
	expires    time.Time
}

// has waits for a rebalance to end, as the request would anyway.
func (u *unsignedWorkers) has(ctx context.Context, peer netip.Addr) bool {
	select {
	case u.turn <- struct{}{}:
		defer func() { <-u.turn }()
	case <-ctx.Done():
		return false
	}
	if generation := u.worker.Generation(); generation != u.generation || time.Now().After(u.expires) {
		members, err := u.worker.Members(ctx)
		if err != nil {
			u.logger.Warn("cannot tell whether a caller is a worker of the group", "address", peer, "error", err)
			return false
		}
		u.addresses = u.resolve(ctx, members)
		u.generation, u.expires = generation, time.Now().Add(addressesLifetime)
	}
	return slices.Contains(u.addresses, peer)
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
