//go:build servers

package mysql_test

import (
	"maps"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/testkit/testcert"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestTLS(t *testing.T) {
	t.Parallel()
	authority := testcert.NewAuthority(t, "database")
	identity := authority.Issue(t, testcert.Request{Name: "mysql", Hosts: []string{"127.0.0.1"}})
	db := startServer(t, testenv.MySQLFlags("--ssl-ca="+testcert.File(t, authority.ChainPEM()),
		"--ssl-cert="+testcert.File(t, identity.ChainPEM()), "--ssl-key="+testcert.File(t, identity.KeyPEM(t))))
	const trust, keys = "database.ssl.truststore", "database.ssl.keystore"
	trusting := connect.Props{trust: authority.TrustStore(t, "JKS", "store-word"), trust + ".password": "store-word"}
	wrongAuthority := connect.Props{trust: testcert.File(t, testcert.NewAuthority(t, "other").ChainPEM())}
	otherName := connect.Props{"database.hostname": "localhost"}
	client := connect.Props{keys: authority.Issue(t, testcert.Request{Name: "cdc"}).PEMStore(t)}

	for name, c := range map[string]struct {
		mode, requirement string
		props             connect.Props
		failure           string
	}{
		"disabled":                  {"disabled", "SSL", nil, "whether it requires TLS"},
		"preferred":                 {"preferred", "SSL", nil, ""},
		"required":                  {"REQUIRED", "SSL", nil, ""},
		"trusted authority":         {"verify_ca", "SSL", trusting.With(otherName), ""},
		"unknown authority":         {"verify_ca", "NONE", wrongAuthority, trust},
		"no fallback for distrust":  {"preferred", "NONE", wrongAuthority, trust},
		"right name":                {"verify_identity", "SSL", trusting, ""},
		"wrong name":                {"verify_identity", "NONE", trusting.With(otherName), "a name in its certificate"},
		"wrong store password":      {"verify_ca", "NONE", trusting.With(connect.Props{trust + ".password": "other"}), "cannot read " + trust},
		"client certificate":        {"required", "X509", client, ""},
		"client certificate absent": {"required", "X509", nil, "whether it requires TLS"},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t, db)
			h.UseAccount(captureGrants)
			h.Exec("ALTER USER limited REQUIRE " + c.requirement)
			maps.Copy(h.Props, c.props.With(connect.Props{"database.ssl.mode": c.mode}))
			if c.failure != "" {
				h.Launch()
				h.ExpectFailure(c.failure)
				return
			}
			h.Start()
			h.Exec("INSERT INTO items VALUES (1, 'pen')")
			h.Expect("c items id=1 name=pen")
		})
	}

	t.Run("server without TLS", func(t *testing.T) {
		h := newHarness(t, db)
		h.Exec("SET GLOBAL ssl_key = 'absent'", "ALTER INSTANCE RELOAD TLS NO ROLLBACK ON ERROR")
		h.Props["database.ssl.mode"] = "required"
		h.Launch()
		h.ExpectFailure("lower database.ssl.mode")
		h.Props["database.ssl.mode"] = "preferred"
		h.Start()
		h.Stop()
		maps.Copy(h.Props, trusting)
		h.Launch()
		h.ExpectFailure("remove any " + trust)
	})
}
