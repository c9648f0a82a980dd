//go:build servers

package kafka_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/testkit/testcert"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func listener(broker *testenv.SecureKafka, name, protocol string) cluster {
	return cluster{"bootstrap.servers": broker.Listeners[name], "security.protocol": protocol}
}

func (c cluster) trusting(authority *testcert.Identity) cluster {
	return c.with("ssl.truststore.type", "PEM", "ssl.truststore.certificates", authority.ChainPEM())
}

func (c cluster) as(mechanism, user, password string) cluster {
	return c.with("sasl.mechanism", mechanism, "sasl.jaas.config",
		fmt.Sprintf("org.apache.kafka.common.security.scram.ScramLoginModule required username=%q password=%q;", user, password))
}

// expectRoundTrip writes and reads with franz-go, and creates the topic with sarama.
func expectRoundTrip(t *testing.T, c cluster) {
	t.Helper()
	tp := c.topic(t, 1, nil)[0]
	check(t, c.producer(t).Write(testCtx(t), messageTo(tp, "hello")))
	expect(t, "records", valuesOf(c.read(t, tp, 0)), "hello")
}

func testStores(t *testing.T, broker *testenv.SecureKafka) {
	const storePassword, keyPassword = "store-s3cret", "key-s3cret"
	authority := broker.Authority
	client := authority.Issue(t, testcert.Request{Name: "issuing", IsAuthority: true}).Issue(t, testcert.Request{Name: "worker"})
	ssl, mutual := listener(broker, "SSL", "SSL").trusting(authority), listener(broker, "MTLS", "SSL")
	for name, c := range map[string]cluster{
		"ServerOnly":  ssl,
		"TLS1.2":      ssl.with("ssl.enabled.protocols", "TLSv1.2,TLSv1.1,TLSv1"),
		"AnyHostName": listener(broker, "MISNAMED", "SSL").trusting(authority).with("ssl.endpoint.identification.algorithm", ""),
		"InlinePEM":   mutual.trusting(authority).with("ssl.keystore.key", client.KeyPEM(t), "ssl.keystore.certificate.chain", client.ChainPEM()),
		"PEM":         mutual.with("ssl.keystore.location", client.PEMStore(t), "ssl.truststore.location", testcert.File(t, authority.ChainPEM())),
		"JKS": mutual.with("ssl.keystore.location", client.KeyStore(t, "JKS", storePassword, keyPassword),
			"ssl.keystore.password", storePassword, "ssl.key.password", keyPassword,
			"ssl.truststore.location", authority.TrustStore(t, "JKS", storePassword), "ssl.truststore.password", storePassword),
		"PKCS12": mutual.with("ssl.keystore.location", client.KeyStore(t, "PKCS12", storePassword, storePassword),
			"ssl.keystore.password", storePassword, "ssl.keystore.type", "PKCS12",
			"ssl.truststore.location", authority.TrustStore(t, "PKCS12", storePassword), "ssl.truststore.password", storePassword),
	} {
		t.Run(name, func(t *testing.T) { expectRoundTrip(t, c) })
	}
}

func testLogins(t *testing.T, broker *testenv.SecureKafka) {
	for _, protocol := range []string{"SASL_PLAINTEXT", "SASL_SSL"} {
		for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
			t.Run(protocol+"/"+mechanism, func(t *testing.T) {
				expectRoundTrip(t, listener(broker, protocol, protocol).trusting(broker.Authority).
					with("sasl.mechanism", mechanism, "sasl.jaas.config", testenv.KafkaJAAS))
			})
		}
	}
	t.Run("DelegationToken", func(t *testing.T) {
		owner := broker.Client(t, kgo.SeedBrokers(broker.Listeners["SASL_PLAINTEXT"]),
			kgo.SASL(plain.Auth{User: testenv.KafkaUser, Pass: testenv.KafkaPassword}.AsMechanism()))
		token, err := kadm.NewClient(owner).CreateDelegationToken(testCtx(t), kadm.CreateDelegationToken{})
		check(t, err)
		broker.AwaitMetadata(t)
		expectRoundTrip(t, listener(broker, "SASL_PLAINTEXT", "SASL_PLAINTEXT").with("sasl.mechanism", "SCRAM-SHA-256", "sasl.jaas.config",
			fmt.Sprintf(`ScramLoginModule required username=%q password=%q tokenauth="true";`, token.TokenID, base64.StdEncoding.EncodeToString(token.HMAC))))
	})
}

func testRefusals(t *testing.T, broker *testenv.SecureKafka) {
	const wrong = "wrong-s3cret"
	authority, untrusted := broker.Authority, testcert.NewAuthority(t, "untrusted")
	on := func(name, protocol string) cluster { return listener(broker, name, protocol).trusting(authority) }
	holding := func(issuer *testcert.Identity, expired bool) cluster {
		return on("MTLS", "SSL").with("ssl.keystore.location", issuer.Issue(t, testcert.Request{Name: "worker", HasExpired: expired}).PEMStore(t))
	}
	user, password := testenv.KafkaUser, testenv.KafkaPassword
	for name, c := range map[string]struct {
		cluster
		remedy string
	}{
		"PlainPassword":     {on("SASL_SSL", "SASL_SSL").as("PLAIN", user, wrong), "password in sasl.jaas.config"},
		"SCRAMPassword":     {on("SASL_PLAINTEXT", "SASL_PLAINTEXT").as("SCRAM-SHA-256", user, wrong), "password in sasl.jaas.config"},
		"SwappedLogin":      {on("SASL_SSL", "SASL_SSL").as("SCRAM-SHA-512", password, user), "password in sasl.jaas.config"},
		"Mechanism":         {on("BRIEF", "SASL_PLAINTEXT").as("SCRAM-SHA-512", user, password), "set sasl.mechanism"},
		"NeedlessLogin":     {on("SSL", "SASL_SSL").as("PLAIN", user, password), "set security.protocol=SSL"},
		"NoLogin":           {on("BRIEF", "PLAINTEXT"), "login with PLAIN; set security.protocol=SASL_PLAINTEXT"},
		"NoLoginOverTLS":    {on("SASL_SSL", "SSL"), "set security.protocol=SASL_SSL"},
		"NoTLS":             {on("SASL_SSL", "PLAINTEXT"), "the listener wants TLS"},
		"NeedlessTLS":       {on("BRIEF", "SASL_SSL").as("PLAIN", user, password), "set security.protocol=SASL_PLAINTEXT"},
		"UntrustedBroker":   {on("SSL", "SSL").trusting(untrusted), "ssl.truststore.location"},
		"UntrustedAnyHost":  {on("SSL", "SSL").trusting(untrusted).with("ssl.endpoint.identification.algorithm", ""), "ssl.truststore.location"},
		"HostName":          {on("MISNAMED", "SSL"), "ssl.endpoint.identification.algorithm"},
		"CipherSuite":       {on("SSL", "SSL").with("ssl.cipher.suites", "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384"), "ssl.cipher.suites"},
		"NoCertificate":     {on("MTLS", "SSL"), "ssl.keystore.location"},
		"NoCertificate1.2":  {on("MTLS", "SSL").with("ssl.enabled.protocols", "TLSv1.2"), "ssl.keystore.location"},
		"UntrustedClient":   {holding(untrusted, false), "ssl.keystore.location"},
		"ExpiredClient":     {holding(authority, true), "ssl.keystore.location"},
		"NeedlessTLSAtOpen": {on("SSL", "SSL").with("bootstrap.servers", broker.Addr), "set security.protocol=PLAINTEXT"},
	} {
		t.Run(name, func(t *testing.T) {
			message := func() *kafka.Message { return messageTo(connect.TopicPartition{Topic: nameOf(t)}, "never") }
			_, clientErr := c.client(t).Metadata(testCtx(t), nil)
			sender, sent := c.producer(t), make(chan error, 1)
			sender.Send(message(), func(m *kafka.Message, err error) { sent <- sender.Explain(m, err) })
			for _, err := range []error{
				clientErr,
				await(t, "the record to fail", sent),
				c.producer(t).Write(testCtx(t), message()),
				c.transactional(t, nameOf(t)).InitTransactions(testCtx(t)),
			} {
				expectPermanent(t, err, c.remedy, c.cluster["bootstrap.servers"])
				if strings.Contains(err.Error(), "s3cret") {
					t.Errorf("the error holds a password: %v", err)
				}
			}
		})
	}
}

// A producer that has worked is refused later, and works again when the login does.
func testChangedPassword(t *testing.T, broker *testenv.SecureKafka) {
	const user = "changing"
	broker.SetSCRAMPassword(t, user, "first")
	c := listener(broker, "SASL_PLAINTEXT", "SASL_PLAINTEXT").as("SCRAM-SHA-256", user, "first")
	tp := c.topic(t, 1, nil)[0]
	producer, transactional := c.producer(t), c.transactional(t, nameOf(t))
	// These have their ids and a connection for metadata. Producing needs another.
	check(t, producer.InitTransactions(testCtx(t)))
	check(t, transactional.InitTransactions(testCtx(t)))
	check(t, transactional.Begin())

	broker.SetSCRAMPassword(t, user, "second")
	expectPermanent(t, producer.Write(testCtx(t), messageTo(tp, "refused")), "sasl.jaas.config")
	expectPermanent(t, transactional.Write(testCtx(t), messageTo(tp, "refused")), "sasl.jaas.config")

	broker.SetSCRAMPassword(t, user, "first")
	check(t, producer.Write(testCtx(t), messageTo(tp, "accepted")))
	expect(t, "records", valuesOf(c.read(t, tp, 0)), "accepted")
}

// The broker hangs up on a client that has not logged in again within connections.max.reauth.ms.
func testExpiringSession(t *testing.T, broker *testenv.SecureKafka) {
	c := listener(broker, "BRIEF", "SASL_PLAINTEXT").as("PLAIN", testenv.KafkaUser, testenv.KafkaPassword)
	tp := c.topic(t, 1, nil)[0]
	client, producer := c.client(t), c.producer(t)
	ctx, stop := context.WithCancel(testCtx(t))
	defer stop()
	fetched := make(chan string, 2)
	fetcher := kafka.Fetcher{Config: c.consumerConfig(t), Logger: discardLogs}
	go func() {
		_ = fetcher.Stream(ctx, at(kafka.Offsets{tp: 0}), func(_ context.Context, all []kafka.Fetched) error {
			fetched <- valuesOf(all[0].Records)
			return nil
		})
	}()
	for _, value := range []string{"before", "after"} {
		if value == "after" {
			time.Sleep(2200 * time.Millisecond)
		}
		check(t, producer.Write(testCtx(t), messageTo(tp, value)))
		_, err := client.MetadataOnce(testCtx(t), nil)
		check(t, err)
		expect(t, "what one stream reads", await(t, "a record", fetched), value)
	}
	expect(t, "records", valuesOf(c.read(t, tp, 0)), "before after")
}
