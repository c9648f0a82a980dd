package kerberos

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/keytab"
)

func save(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// expect compares a result as it is printed, or looks for want in the error.
func expect(t *testing.T, got any, err error, want string) {
	t.Helper()
	if err == nil && fmt.Sprint(got) != want || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, %v; want %s", got, err, want)
	}
}

func TestKrb5ConfAsPeopleWriteIt(t *testing.T) {
	dir, included := t.TempDir(), t.TempDir()
	save(t, included, "10-realm.conf", "[realms]\nA.TEST =\n{\n kdc = one\n auth_to_local_names = {\n  kdc = nobody\n }\n kdc = [::1]\n}\n[libdefaults]\ndefault_realm = A.TEST")
	save(t, included, "realm.rpmsave", "[realms]\nA.TEST = {\nkdc = old\n}")
	more := save(t, dir, "more", "[domain_realm]\n.B.test = B.TEST\nc.test = C.TEST\nodd.b.test = A.TEST")
	t.Setenv("KAFKA_OPTS", "")
	t.Setenv("KRB5_CONFIG", dir+"/absent:"+save(t, dir, "krb5.conf", strings.ReplaceAll("\uFEFF# comment\nincludedir "+included+"/ \nincludedir "+dir+"/absent\n"+
		"[LibDefaults]\n default_realm = LATER.TEST\n dns_canonicalize_hostname = fallback\n dns_lookup_kdc = No\n clockskew = 2m\n"+
		" permitted_enctypes = rc4-hmac, aes128-cts DEFAULT\ninclude "+more+"\n[realms]\n A.TEST = {\n  kdc = tcp/three:750 # spare\n }\n", "\n", "\r\n")))
	p, err := loadProfile()
	check(t, err)
	c := p.forLibrary()
	expect(t, []any{p.setting("default_realm"), len(c.Realms), c.Realms[0].KDC}, nil, "[A.TEST 1 [one:88 [::1]:88 three:750]]")
	expect(t, []any{c.LibDefaults.DNSLookupKDC, c.LibDefaults.Clockskew, p.sessionTypes()}, nil, "[false 2m0s [17 18 20 19]]")
	for host, realm := range map[string]string{"x.y.b.test": "B.TEST", "odd.b.test": "A.TEST", "x.c.test": "C.TEST", "b.test": "", "other": ""} {
		expect(t, p.realmOf(host), nil, realm)
	}

	t.Setenv("KAFKA_OPTS", `-Xmx1g -Djava.security.krb5.conf="`+dir+`/absent"`)
	p, err = loadProfile()
	expect(t, p, err, "name krb5.conf in KRB5_CONFIG")
	t.Setenv("KAFKA_OPTS", "-Djava.security.krb5.conf="+save(t, dir, "loop", "include "+dir+"/loop"))
	p, err = loadProfile()
	expect(t, p, err, "levels deep")
}

func TestATicketGoesOnlyToTheHostThatItNames(t *testing.T) {
	t.Setenv("KAFKA_OPTS", "-Dmillrace.kerberos.allowed.principals=hive/shared@A.TEST,hive")
	p := profile{"libdefaults/default_realm": {"A.TEST"}, "domain_realm/.b.test": {"B.TEST"}}
	for service, want := range map[string]string{
		"hive/_HOST":         "[hive/hms.b.test@B.TEST hive/hms@A.TEST]",
		"hive/_HOST@C.TEST":  "[hive/hms.b.test@C.TEST hive/hms@C.TEST]",
		"hive/HMS.b.test":    "[hive/HMS.b.test@B.TEST]",
		"hive/shared@A.TEST": "[hive/shared@A.TEST]",
		"hive":               "[hive@A.TEST]",
		"kafka/broker":       "does not name the host hms.b.test",
		"kafka":              "does not name the host hms.b.test",
		"kafka/broker/_HOST": "does not name the host hms.b.test",
	} {
		got, err := servicePrincipals(service, []string{"hms.b.test", "hms"}, p)
		expect(t, got, err, want)
	}
}

func TestWhereTheTicketCacheIs(t *testing.T) {
	dir := t.TempDir()
	save(t, dir, "primary", "tktABC\n")
	for name, want := range map[string]string{
		"/run/cache": "/run/cache", "FILE:/run/cc_%{uid}": fmt.Sprint("/run/cc_", os.Getuid()), "DIR:" + dir: dir + "/tktABC", "DIR::/run/tkt1": "/run/tkt1",
		"KEYRING:persistent:%{uid}": "of the type KEYRING, and only files", "KCM:": "of the type KCM, and only files",
	} {
		t.Setenv("KRB5CCNAME", name)
		got, err := cachePath("", nil)
		expect(t, got, err, want)
	}
}

func TestDamagedFilesGiveErrorsWithoutKeys(t *testing.T) {
	keys, dir := keytab.New(), t.TempDir()
	for version := range uint8(2) {
		check(t, keys.AddEntry("worker", "A.TEST", "password", time.Now(), version+1, etypeID.AES128_CTS_HMAC_SHA1_96))
	}
	whole, err := keys.Marshal()
	check(t, err)
	newest, owner, err := readKeytab(save(t, dir, "file", string(whole)), principal{})
	check(t, err)
	expect(t, []any{owner, len(newest.Entries), newest.Entries[0].KVNO}, nil, "[worker@A.TEST 1 2]")

	_, _, err = readKeytab(save(t, dir, "file", string(whole[:len(whole)-1])), principal{})
	if err == nil || strings.Contains(err.Error(), string(keys.Entries[0].Key.KeyValue)) {
		t.Errorf("a truncated keytab gives %q", err)
	}
	_, _, err = readKeytab(dir, principal{})
	expect(t, nil, err, "not a regular file")
	for _, content := range []string{"", "\x05\x04\x00", "text"} {
		cached, err := readCache(save(t, dir, "file", content))
		expect(t, cached, err, "not a ticket cache")
	}
}
