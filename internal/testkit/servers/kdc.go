package servers

import (
	"context"
	"errors"
	"net"
	"path/filepath"
	"slices"
	"strings"
)

// KDC is MIT Kerberos's key distribution centre for one realm. Its keys are AES, with SHA-1 or SHA-2.
type KDC struct {
	*Process
	Realm, Addr string
	// Config is a krb5.conf that names this KDC and asks DNS nothing.
	Config string

	programs string
}

// KinitProgram returns the path of kinit, which is installed with the KDC.
func KinitProgram(ctx context.Context) (string, error) { return condaProgram(ctx, "kinit", "krb5") }

// StartKDC starts a KDC whose realm has no users or services yet.
func StartKDC(ctx context.Context, realm string) (*KDC, error) {
	kinit, err := KinitProgram(ctx)
	if err != nil {
		return nil, err
	}
	ports, err := FreePorts(ctx, 1)
	if err != nil {
		return nil, err
	}
	k := &KDC{Realm: realm, Addr: address(ports[0]), programs: filepath.Dir(filepath.Dir(kinit))}
	_, err = launch(ctx, "kdc", func(p *Process) error {
		k.Process, k.Config = p, filepath.Join(p.Dir, "krb5.conf")
		p.command = []string{filepath.Join(k.programs, "sbin/krb5kdc"), "-n"}
		p.env = []string{"KRB5_CONFIG=" + k.Config, "KRB5_KDC_PROFILE=" + filepath.Join(p.Dir, "kdc.conf")}
		p.ready = func(ctx context.Context) error { return dialOnce(ctx, k.Addr) }
		fill := strings.NewReplacer("$REALM", realm, "$ADDR", k.Addr, "$DIR", p.Dir)
		if err := errors.Join(writeFile(k.Config, fill.Replace(krb5Config)), writeFile(filepath.Join(p.Dir, "kdc.conf"), fill.Replace(kdcConfig))); err != nil {
			return err
		}
		return k.Run(ctx, "sbin/kdb5_util", "create", "-s", "-P", "master")
	})
	if err != nil {
		return nil, err
	}
	return k, nil
}

const krb5Config = `[libdefaults]
default_realm = $REALM
dns_lookup_kdc = false
dns_lookup_realm = false
dns_canonicalize_hostname = false
rdns = false
udp_preference_limit = 1
[realms]
$REALM = {
kdc = $ADDR
}
`

const kdcConfig = `[kdcdefaults]
kdc_listen = $ADDR
kdc_tcp_listen = $ADDR
[realms]
$REALM = {
database_name = $DIR/principal
key_stash_file = $DIR/stash
max_renewable_life = 1d
default_principal_flags = +preauth
supported_enctypes = aes256-sha1:normal aes128-sha1:normal aes256-sha2:normal aes128-sha2:normal
}
[logging]
kdc = STDERR
`

// Run runs one of MIT's programs for this realm, such as bin/kinit or sbin/kadmin.local.
func (k *KDC) Run(ctx context.Context, program string, args ...string) error {
	return run(ctx, "env", slices.Concat(k.env, []string{filepath.Join(k.programs, program)}, args)...)
}

func dialOnce(ctx context.Context, address string) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	return conn.Close()
}
