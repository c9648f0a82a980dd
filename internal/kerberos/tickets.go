package kerberos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/renew"
)

// Credentials say who logs in, and with what. If both sources are on, the ticket cache is tried first.
type Credentials struct {
	// Principal may lack its realm, and may have _HOST for this machine's name. If it is empty, the source must have only one.
	Principal           string
	UseKeytab, UseCache bool
	// Keytab and Cache are paths. If they are empty, the environment and krb5.conf name them.
	Keytab, Cache string
}

type ticket struct {
	owner                  principal
	sealed                 messages.Ticket
	key                    types.EncryptionKey
	start, end, renewUntil time.Time
}

func (t *ticket) lease() renew.Lease[*ticket] {
	return renew.Lease[*ticket]{Value: t, Start: t.start, End: t.end}
}

func (t *ticket) isRenewable(now time.Time) bool {
	return now.Before(t.end) && t.end.Before(t.renewUntil)
}

type serviceKey struct {
	credentials   Credentials
	service, host string
}

// The tickets of this process.
var (
	grantingTickets renew.Cache[Credentials, *ticket]
	serviceTickets  renew.Cache[serviceKey, *ticket]
	// renewable holds, by their Credentials, the tickets that keepRenewed looks after.
	renewable sync.Map
)

// Forget drops the tickets for services after one was refused. The service may have a new key.
func (c Credentials) Forget() {
	serviceTickets.Forget(func(key serviceKey) bool { return key.credentials == c })
}

func (c Credentials) serviceTicket(ctx context.Context, service, host string) (*ticket, error) {
	return serviceTickets.Get(ctx, serviceKey{c, service, host}, func(ctx context.Context) (none renew.Lease[*ticket], _ error) {
		p, err := loadProfile()
		if err != nil {
			return none, err
		}
		candidates, err := servicePrincipals(service, hostNames(ctx, host, p), p)
		if err != nil {
			return none, err
		}
		granting, err := grantingTickets.Get(ctx, c, c.fetchGrantingTicket)
		if err != nil {
			return none, err
		}
		t, err := requestServiceTicket(p, granting, candidates)
		if err != nil {
			// The KDC may have revoked the ticket, or kinit may have replaced it.
			if !connect.IsRetriable(err) {
				grantingTickets.Forget(func(key Credentials) bool { return key == c })
			}
			return none, err
		}
		return t.lease(), nil
	})
}

func (c Credentials) fetchGrantingTicket(ctx context.Context) (none renew.Lease[*ticket], _ error) {
	p, err := loadProfile()
	if err != nil {
		return none, err
	}
	client, err := clientPrincipal(ctx, c.Principal, p)
	if err != nil {
		return none, err
	}
	var t *ticket
	if c.UseCache {
		t, err = c.cachedTicket(ctx, p, client)
	}
	if t == nil && c.UseKeytab {
		t, err = requestGrantingTicket(p, pathOf(cmp.Or(c.Keytab, os.Getenv("KRB5_KTNAME"), p.setting("default_keytab_name"), "/etc/krb5.keytab")), client)
	}
	if t == nil {
		return none, cmp.Or(err, errors.New("the login has neither a keytab nor a ticket cache"))
	}
	return t.lease(), nil
}

// cachedTicket returns the ticket of the cache, or a renewal of it. Renewals stay in memory: the cache belongs to kinit.
func (c Credentials) cachedTicket(ctx context.Context, p profile, client principal) (*ticket, error) {
	path, err := cachePath(c.Cache, p)
	if err != nil {
		return nil, err
	}
	t, err := readCache(path)
	if err == nil && client != (principal{}) && t.owner != client {
		return nil, fmt.Errorf("the ticket cache %s belongs to %s, not to %s; run kinit for that principal, or name the other", path, t.owner, client)
	}
	if renewed, ok := renewable.Load(c); ok && (err != nil || renewed.(*ticket).end.After(t.end)) {
		t, err = renewed.(*ticket), nil
	}
	if err != nil {
		return nil, connect.Retriable(fmt.Errorf("cannot use the ticket cache %s; run kinit as the worker's user, or use a keytab: %w", path, err))
	}
	if now := time.Now(); t.isRenewable(now) {
		if now.Sub(t.start) > t.end.Sub(now) {
			t, err = requestRenewal(p, t)
		}
		_, isKept := renewable.Swap(c, t)
		if !isKept {
			go c.keepRenewed(context.WithoutCancel(ctx))
		}
	}
	if lease := t.lease(); !lease.IsUsable(time.Now()) {
		return nil, connect.Retriable(cmp.Or(err, fmt.Errorf("the ticket of %s in the cache %s has expired (it ends at %s); run kinit, or use a keytab",
			t.owner, path, t.end.UTC().Format(time.RFC3339))))
	}
	return t, nil
}

// keepRenewed ends with the ticket's last renewal. Without it, a ticket would expire while no client connects.
func (c Credentials) keepRenewed(ctx context.Context) {
	for {
		kept, _ := renewable.Load(c)
		t := kept.(*ticket)
		if time.Now().After(t.end) && renewable.CompareAndDelete(c, t) {
			return
		}
		time.Sleep(max(time.Until(t.end)/4, time.Second/4))
		_, _ = grantingTickets.Get(ctx, c, c.fetchGrantingTicket) // The next login reports a failure.
	}
}
