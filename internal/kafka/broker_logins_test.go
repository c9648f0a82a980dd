//go:build servers && long

package kafka_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/testkit/oauthtest"
	"github.com/millrace-cdc/millrace/internal/testkit/testcert"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// The subtests change the environment and stop the KDC, so they run one at a time.
func TestKerberosAndOAuth(t *testing.T) {
	kdc, issuer := testenv.StartKDC(t, "MILL.TEST"), oauthtest.Start(t, time.Hour)
	broker := testenv.StartLoginKafka(t, kdc, issuer)
	t.Setenv("KAFKA_OPTS", "")
	t.Setenv("KRB5CCNAME", "")
	t.Setenv("KRB5_CONFIG", kdc.Config)
	realm := kerberosRealm{kdc, cluster{"bootstrap.servers": broker.Kerberos, "security.protocol": "SASL_PLAINTEXT", "sasl.kerberos.service.name": "kafka"}}
	for name, test := range map[string]func(*testing.T){
		"Keytabs": realm.testKeytabs, "Files": realm.testFiles, "Refusals": realm.testRefusals, "Cache": realm.testCache,
		"Renewal": realm.testRenewal, "Outage": realm.testOutage, "Trust": realm.testTrust,
		"OAuth": func(t *testing.T) { testOAuth(t, broker, issuer) },
	} {
		t.Run(name, test)
	}
}

type kerberosRealm struct {
	kdc      *testenv.KDCServer
	listener cluster
}

func (r kerberosRealm) with(options string, args ...any) cluster {
	return r.listener.with("sasl.jaas.config", "com.sun.security.auth.module.Krb5LoginModule required "+fmt.Sprintf(options, args...)+";")
}

func (r kerberosRealm) withKeytab(keytab, principal string) cluster {
	return r.with("useKeyTab=true storeKey=true keyTab=%q principal=%q", keytab, principal)
}

// logIn makes one attempt on a new connection.
func logIn(t *testing.T, c cluster) error {
	_, err := c.client(t).MetadataOnce(testCtx(t), nil)
	return err
}

func expectOutage(t *testing.T, err error, remedy string) {
	t.Helper()
	if !kafka.IsTransient(err) || !strings.Contains(err.Error(), remedy) {
		t.Fatalf("got %v, want a transient error with %q", err, remedy)
	}
}

// expectRefusal checks both client libraries.
func expectRefusal(t *testing.T, c cluster, remedy string) {
	t.Helper()
	for _, err := range []error{logIn(t, c), c.producer(t).Write(testCtx(t), messageTo(connect.TopicPartition{Topic: nameOf(t)}, "never"))} {
		expectPermanent(t, err, remedy)
		if strings.Contains(err.Error(), "s3cret") || strings.Contains(err.Error(), "eyJ") {
			t.Errorf("the error holds a secret or a token: %v", err)
		}
	}
}

func (r kerberosRealm) testKeytabs(t *testing.T) {
	host, err := os.Hostname()
	check(t, err)
	add := func(name string, options ...string) string { return r.kdc.AddPrincipal(t, name, options...) }
	renumbered := add("renumbered")
	r.kdc.Admin(t, "modprinc", "-kvno", "7", "renumbered")
	for name, c := range map[string]cluster{
		"WithRealm":      r.withKeytab(add("shared"), "shared@MILL.TEST"),
		"NoRealm":        r.withKeytab("file:"+add("bare"), "bare"),
		"NoPrincipal":    r.with("useKeyTab=true keyTab=%q", add("only")),
		"Host":           r.withKeytab(add("connect/"+strings.ToLower(host)), "connect/_HOST@MILL.TEST"),
		"SHA384":         r.withKeytab(add("sha384", "-e", "aes256-sha2:normal"), "sha384"),
		"SHA256":         r.withKeytab(add("sha256", "-e", "aes128-sha2:normal"), "sha256"),
		"OtherVersion":   r.withKeytab(renumbered, "renumbered"),
		"CacheOrKeytab":  r.with("useTicketCache=true ticketCache=%q useKeyTab=true keyTab=%q", t.TempDir()+"/none", add("either")),
		"ServiceInJAAS":  r.with("useKeyTab=true keyTab=%q serviceName=kafka", add("named")).with("sasl.kerberos.service.name", ""),
		"BootstrapByIP4": r.withKeytab(add("ip"), "ip").with("bootstrap.servers", strings.Replace(r.listener["bootstrap.servers"], "localhost", "127.0.0.1", 1)),
	} {
		t.Run(name, func(t *testing.T) { expectRoundTrip(t, c) })
	}
	issued := 0
	for line := range strings.Lines(r.kdc.Log()) {
		if strings.Contains(line, "ISSUE") && strings.Contains(line, "shared@MILL.TEST for krbtgt") {
			issued++
		}
	}
	expect(t, "logins at the KDC by several clients", issued, 1)
}

// The files are as a Red Hat machine has them, with CRLF.
func (r kerberosRealm) testFiles(t *testing.T) {
	included := t.TempDir()
	check(t, os.WriteFile(filepath.Join(included, "realm"), []byte("[realms]\n MILL.TEST = {\n  kdc = "+r.kdc.Addr+"\n }\n"), 0o600))
	for i, types := range []string{"aes256-cts-hmac-sha384-192", "aes128-cts-hmac-sha256-128", "rc4-hmac"} {
		config := testcert.File(t, "includedir "+included+"/\r\n[libdefaults]\r\n dns_canonicalize_hostname = fallback\r\n dns_lookup_kdc = false\r\n"+
			" default_realm = MILL.TEST\r\n default_ccache_name = KEYRING:persistent:%{uid}\r\n permitted_enctypes = "+types+"\r\n[realms]\r\n# EXAMPLE.COM = {\r\n")
		name := fmt.Sprint("files", i)
		jaas := testcert.File(t, fmt.Sprintf("Client { x.Krb5LoginModule required useTicketCache=true; };\r\nKafkaClient {\r\n"+
			"  com.sun.security.auth.module.Krb5LoginModule required\r\n  useKeyTab=true\r\n  keyTab=%q\r\n  principal=%q;\r\n};\r\n", r.kdc.AddPrincipal(t, name), name))
		t.Setenv("KRB5_CONFIG", "")
		t.Setenv("KAFKA_OPTS", "-Xmx1g -Djava.security.krb5.conf="+config+" -Djava.security.auth.login.config="+jaas)
		check(t, logIn(t, r.listener))
	}
}

func (r kerberosRealm) testRefusals(t *testing.T) {
	add := func(name string, options ...string) string { return r.kdc.AddPrincipal(t, name, options...) }
	good, stale, removed := add("good"), add("stale"), add("removed")
	r.kdc.Admin(t, "cpw", "-randkey", "stale")
	r.kdc.Admin(t, "delprinc", "-force", "removed")
	add("other/localhost")
	for remedy, c := range map[string]cluster{
		"export the keytab again":        r.withKeytab(stale, "stale"),
		"does not know that principal":   r.withKeytab(removed, "removed"),
		"locked or has expired":          r.withKeytab(add("locked", "-allow_tix"), "locked"),
		"it has good@MILL.TEST":          r.withKeytab(good, "another"),
		"put it on every worker":         r.withKeytab(good+".missing", "good"),
		"does not know that service":     r.withKeytab(good, "good").with("sasl.kerberos.service.name", "unknown"),
		"its keytab has the current key": r.withKeytab(good, "good").with("sasl.kerberos.service.name", "other"),
		"KRB5CCNAME=FILE:":               r.with(`useTicketCache=true ticketCache="KCM:"`),
		"does not name the host":         r.withKeytab(good, "good").with("sasl.kerberos.service.name", "kafka/elsewhere"),
	} {
		t.Run(remedy, func(t *testing.T) { expectRefusal(t, c, remedy) })
	}
	t.Run("ClockSkew", func(t *testing.T) {
		// No clock is exact to the nanosecond.
		t.Setenv("KRB5_CONFIG", testcert.File(t, "[libdefaults]\nclockskew = 1ns\ninclude "+r.kdc.Config))
		expectOutage(t, logIn(t, r.withKeytab(add("skewed"), "skewed")), "clock differs")
	})
}

func (r kerberosRealm) testCache(t *testing.T) {
	keytab, cache := r.kdc.AddPrincipal(t, "cached"), filepath.Join(t.TempDir(), "cache")
	t.Setenv("KRB5CCNAME", "FILE:"+cache)
	c := r.with("useTicketCache=true")
	expectOutage(t, logIn(t, c), "run kinit")
	r.kdc.Kinit(t, cache, keytab, "cached", "-l", "8s")
	testenv.Eventually(t, func() error { return logIn(t, c) })
	expectPermanent(t, logIn(t, r.with("useTicketCache=true principal=another")), "belongs to cached@MILL.TEST")

	time.Sleep(8 * time.Second)
	expectOutage(t, logIn(t, c), "run kinit")
	r.kdc.Kinit(t, cache, keytab, "cached")
	testenv.Eventually(t, func() error { return logIn(t, c) })
	expectRoundTrip(t, c)
}

// Nobody runs kinit again, and no client connects while the ticket would expire.
func (r kerberosRealm) testRenewal(t *testing.T) {
	cache := filepath.Join(t.TempDir(), "cache")
	r.kdc.Kinit(t, cache, r.kdc.AddPrincipal(t, "renewed"), "renewed", "-l", "10s", "-r", "2m")
	c := r.with("useTicketCache=true renewTGT=true ticketCache=%q", cache)
	check(t, logIn(t, c))
	time.Sleep(16 * time.Second)
	check(t, logIn(t, c))
}

func (r kerberosRealm) testOutage(t *testing.T) {
	c := r.withKeytab(r.kdc.AddPrincipal(t, "patient"), "patient")
	tp := r.withKeytab(r.kdc.AddPrincipal(t, "creator"), "creator").topic(t, 1, nil)[0]
	r.kdc.Kill(t)
	expectOutage(t, logIn(t, c), "no KDC answers")
	producer, transactional := c.producer(t), c.transactional(t, nameOf(t))
	written, claimed := make(chan error, 1), make(chan error, 1)
	go func() { written <- producer.Write(testCtx(t), messageTo(tp, "waited")) }()
	go func() { claimed <- transactional.InitTransactions(testCtx(t)) }()
	time.Sleep(2 * time.Second)
	r.kdc.Restart(t)
	check(t, await(t, "the record", written))
	if err := await(t, "the transactional id", claimed); err != nil {
		expectOutage(t, err, "no KDC answers")
	}
	expect(t, "records", valuesOf(c.read(t, tp, 0)), "waited")
}

// The worker's account is in the company's realm, which the cluster's realm trusts.
func (r kerberosRealm) testTrust(t *testing.T) {
	company := testenv.StartKDC(t, "COMPANY.TEST")
	for _, kdc := range []*testenv.KDCServer{r.kdc, company} {
		kdc.Admin(t, "addprinc", "-pw", "shared by both", "krbtgt/MILL.TEST@COMPANY.TEST")
	}
	t.Setenv("KRB5_CONFIG", r.kdc.Config+string(os.PathListSeparator)+company.Config)
	expectRoundTrip(t, r.withKeytab(company.AddPrincipal(t, "visitor"), "visitor@COMPANY.TEST"))
}

func testOAuth(t *testing.T, broker *testenv.LoginKafka, issuer *oauthtest.Issuer) {
	const classes = "org.apache.kafka.common.security.oauthbearer."
	with := func(options string, args ...any) cluster {
		return cluster{
			"bootstrap.servers": broker.OAuth, "security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "OAUTHBEARER",
			"sasl.login.callback.handler.class": classes + "OAuthBearerLoginCallbackHandler", "sasl.oauthbearer.token.endpoint.url": issuer.URL,
			"sasl.jaas.config": classes + "OAuthBearerLoginModule required " + fmt.Sprintf(options, args...) + ";",
		}
	}
	strimzi := func(audience string) cluster {
		return with("oauth.token.endpoint.uri=%q oauth.client.id=worker oauth.client.secret=%q oauth.ssl.truststore.location=%q oauth.ssl.truststore.type=PEM oauth.audience=%q",
			issuer.URL, oauthtest.ClientSecret, issuer.Authority, audience).with("sasl.login.callback.handler.class", "io.strimzi.kafka.oauth.client.JaasClientOauthLoginCallbackHandler")
	}
	kafka3 := with("clientId=worker clientSecret=%q ssl.truststore.location=%q", oauthtest.ClientSecret, issuer.Authority)
	kafka4 := with("ssl.truststore.location=%q", issuer.Authority).with("sasl.oauthbearer.client.credentials.client.id", "worker",
		"sasl.oauthbearer.client.credentials.client.secret", oauthtest.ClientSecret)
	for name, c := range map[string]cluster{
		"Kafka3": kafka3, "Kafka4": kafka4, "Strimzi": strimzi("kafka"),
		"File": with("").with("sasl.oauthbearer.token.endpoint.url", "file://"+testcert.File(t, issuer.Token("kafka", time.Hour)+"\r\n")),
	} {
		t.Run(name, func(t *testing.T) { expectRoundTrip(t, c) })
	}
	expect(t, "tokens for two different requests", issuer.Issued.Load(), 2)
	t.Run("RefusedAfterWorking", func(t *testing.T) { testRefusedToken(t, with(""), issuer) })
	expectRefusal(t, strimzi("another"), "issuer, audience and scope")
	expectRefusal(t, kafka4.with("sasl.oauthbearer.client.credentials.client.secret", "wrong-s3cret"), "invalid_client")
	expectRefusal(t, with("clientId=worker clientSecret=s3cret"), "ssl.truststore.location")
}

// The broker refuses the token in a file for a while, when sessions are renewed and when connections are new.
func testRefusedToken(t *testing.T, c cluster, issuer *oauthtest.Issuer) {
	file := testcert.File(t, issuer.Token("kafka", time.Hour))
	c = c.with("sasl.oauthbearer.token.endpoint.url", "file:"+file)
	tp, producer := c.topic(t, 1, nil)[0], c.producer(t)
	check(t, producer.Write(testCtx(t), messageTo(tp, "before")))
	reading, ended := make(chan bool, 1), make(chan error, 1)
	go func() {
		fetcher := kafka.Fetcher{Config: c.consumerConfig(t), Logger: discardLogs}
		ended <- fetcher.Stream(testCtx(t), at(kafka.Offsets{tp: 0}), func(context.Context, []kafka.Fetched) error {
			reading <- true
			return nil
		})
	}()
	await(t, "a record", reading)

	check(t, os.WriteFile(file, []byte(issuer.Token("another", time.Hour)), 0o600))
	expectOutage(t, logIn(t, c), "the broker refuses the login")
	expectOutage(t, await(t, "the stream's end", ended), "the broker refuses the login")
	time.Sleep(3 * time.Second) // The producer's session ends.
	expectOutage(t, producer.Write(testCtx(t), messageTo(tp, "refused")), "the broker refuses the login")
	check(t, os.WriteFile(file, []byte(issuer.Token("kafka", time.Hour)), 0o600))
	testenv.Eventually(t, func() error { return producer.Write(testCtx(t), messageTo(tp, "after")) })
}
