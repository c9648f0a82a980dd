package testenv

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
)

// KDCServer is a Kerberos KDC.
type KDCServer struct {
	process
	// Config is the path of a krb5.conf for the realm.
	Realm, Addr, Config string

	server *servers.KDC
}

// StartKDC starts a KDC for this test alone.
func StartKDC(t testing.TB, realm string) *KDCServer {
	t.Helper()
	k, err := servers.StartKDC(t.Context(), realm)
	check(t, err)
	return &KDCServer{process: own(t, k.Process), Realm: realm, Addr: k.Addr, Config: k.Config, server: k}
}

// Admin runs a command of kadmin.
func (k *KDCServer) Admin(t testing.TB, command ...string) {
	t.Helper()
	check(t, k.server.Run(t.Context(), "sbin/kadmin.local", command...))
}

// AddPrincipal creates a principal with the given options of kadmin's addprinc, and returns its keytab.
func (k *KDCServer) AddPrincipal(t testing.TB, name string, options ...string) (keytab string) {
	t.Helper()
	keytab = filepath.Join(t.TempDir(), "keytab")
	k.Admin(t, slices.Concat([]string{"addprinc", "-randkey"}, options, []string{name})...)
	k.Admin(t, "ktadd", "-norandkey", "-k", keytab, name)
	return keytab
}

// Kinit fills a ticket cache from a keytab, with further options of kinit.
func (k *KDCServer) Kinit(t testing.TB, cache, keytab, principal string, options ...string) {
	t.Helper()
	check(t, k.server.Run(t.Context(), "bin/kinit", slices.Concat(options, []string{"-c", cache, "-k", "-t", keytab, principal})...))
}
