package kerberos

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/keytab"

	"github.com/millrace-cdc/millrace/connect"
)

const maxFileBytes = 16 << 20

// readFile refuses what a connector's config could name to stall the worker, such as a pipe or a device.
func readFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxFileBytes {
		return nil, fmt.Errorf("%s is not a regular file of at most %d MiB", path, maxFileBytes>>20)
	}
	content, err := os.ReadFile(path)
	return slices.Clip(content), err
}

// pathOf removes the type from a name such as FILE:/etc/worker.keytab.
func pathOf(name string) string {
	if kind, path, _ := strings.Cut(name, ":"); strings.EqualFold(kind, "FILE") || strings.EqualFold(kind, "WRFILE") {
		return filepath.Clean(path)
	}
	return name
}

// readKeytab returns the newest keys of a principal. The zero principal stands for the only one in the keytab.
func readKeytab(path string, wanted principal) (*keytab.Keytab, principal, error) {
	content, err := readFile(path)
	if err != nil {
		return nil, wanted, fmt.Errorf("cannot read the keytab; put it on every worker, readable by the worker's user: %w", err)
	}
	all := keytab.New()
	if connect.Guard(func() error { return all.Unmarshal(content) }) != nil { // The library's error can quote the keys.
		return nil, wanted, fmt.Errorf("%s is not a keytab, or is damaged; check it with klist -k, and copy it as a binary file", path)
	}
	var names []string
	for _, entry := range all.Entries {
		names = union(names, []string{entry.Principal.String()})
	}
	if wanted == (principal{}) && len(names) == 1 {
		wanted = parsePrincipal(names[0])
	}
	keys := keytab.New()
	for _, entry := range all.Entries {
		_, unknownType := crypto.GetEtype(entry.Key.KeyType)
		switch {
		case entry.Principal.String() != wanted.String() || unknownType != nil:
		case len(keys.Entries) == 0 || entry.KVNO > keys.Entries[0].KVNO:
			keys.Entries = append(keys.Entries[:0], entry)
		case entry.KVNO == keys.Entries[0].KVNO:
			keys.Entries = append(keys.Entries, entry)
		}
	}
	if len(keys.Entries) == 0 {
		return nil, wanted, fmt.Errorf("the keytab %s has no AES key for the principal %q; name one that it has, or export new keys: it has %s",
			path, wanted, strings.Join(names[:min(len(names), 10)], ", "))
	}
	return keys, wanted, nil
}

// cachePath finds the file of a ticket cache as kinit does.
func cachePath(name string, p profile) (string, error) {
	uid := strconv.Itoa(os.Getuid())
	fallback := "/tmp/krb5cc_" + uid
	configured := p.setting("default_ccache_name")
	name = cmp.Or(name, os.Getenv("KRB5CCNAME"))
	if _, err := os.Stat(fallback); name == "" && err == nil && !strings.HasPrefix(pathOf(configured), "/") {
		return fallback, nil // Java reads this file whatever krb5.conf says, so a cron job may keep it.
	}
	name = strings.NewReplacer("%{uid}", uid, "%{euid}", uid, "%{USERID}", uid, "%{TEMP}", "/tmp").Replace(cmp.Or(name, configured, fallback))
	kind, rest, hasKind := strings.Cut(pathOf(name), ":")
	switch {
	case !hasKind || strings.Contains(kind, "/"):
		return pathOf(name), nil
	case kind == "DIR" && strings.HasPrefix(rest, ":"):
		return rest[1:], nil
	case kind == "DIR":
		primary, _ := readFile(filepath.Join(rest, "primary")) // Without it, the cache has the default name.
		if file := strings.TrimSpace(string(primary)); strings.HasPrefix(file, "tkt") {
			return filepath.Join(rest, file), nil
		}
		return filepath.Join(rest, "tkt"), nil
	}
	return "", fmt.Errorf("the ticket cache %s is of the type %s, and only files can be read; use a keytab, or set KRB5CCNAME=FILE:%s for both kinit and the worker",
		name, kind, fallback)
}

// readCache returns the ticket-granting ticket of a cache, which may have expired.
func readCache(path string) (*ticket, error) {
	content, err := readFile(path)
	if err != nil {
		return nil, err
	}
	var cache credentials.CCache
	if connect.Guard(func() error { return cache.Unmarshal(content) }) != nil { // The library panics if kinit is still writing.
		return nil, errors.New("it is not a ticket cache, or is incomplete")
	}
	owner := principal{cache.DefaultPrincipal.PrincipalName.PrincipalNameString(), cache.DefaultPrincipal.Realm}
	entry, found := cache.GetEntry(ticketGranter(owner.realm))
	if !found {
		return nil, errors.New("it holds no ticket-granting ticket")
	}
	t := &ticket{owner: owner, key: entry.Key, start: latest(entry.AuthTime, entry.StartTime), end: entry.EndTime, renewUntil: entry.RenewTill}
	return t, t.sealed.Unmarshal(entry.Ticket)
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
