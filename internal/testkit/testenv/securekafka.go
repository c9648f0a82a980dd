package testenv

import (
	"maps"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testcert"
)

// The account that every SASL mechanism of a [SecureKafka] accepts, and its sasl.jaas.config.
const (
	KafkaUser     = "worker"
	KafkaPassword = `s3cret "of; Kafka=`
	KafkaJAAS     = `org.apache.kafka.common.security.scram.ScramLoginModule required username="worker" password=` + quotedPassword + ";"

	quotedPassword = `"s3cret \"of; Kafka="`
)

// SecureKafka is a broker that has these listeners beside its open one:
//
//	SSL             TLS
//	MTLS            TLS with a client certificate
//	MISNAMED        TLS with a certificate for another host
//	SASL_PLAINTEXT  PLAIN, SCRAM-SHA-256 and SCRAM-SHA-512
//	SASL_SSL        the same over TLS
//	BRIEF           PLAIN alone, without TLS, in sessions that expire after two seconds
type SecureKafka struct {
	*KafkaServer
	// Listeners holds each listener's host:port by its name.
	Listeners map[string]string
	// Authority has issued the broker's certificates, and is the one that it trusts.
	Authority *testcert.Identity
}

// StartSecureKafka starts a broker for this test alone. props, which may be nil, override the broker's properties.
func StartSecureKafka(t testing.TB, props map[string]string) *SecureKafka {
	t.Helper()
	authority := testcert.NewAuthority(t, "Kafka's authority")
	storeFor := func(host string) string {
		return authority.Issue(t, testcert.Request{Name: "broker", Hosts: []string{host}}).PEMStore(t)
	}
	all := map[string]string{
		"ssl.keystore.type":       "PEM",
		"ssl.keystore.location":   storeFor("127.0.0.1"),
		"ssl.truststore.type":     "PEM",
		"ssl.truststore.location": testcert.File(t, authority.ChainPEM()),
		"sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",

		"listener.name.mtls.ssl.client.auth":                  "required",
		"listener.name.misnamed.ssl.keystore.location":        storeFor("elsewhere.invalid"),
		"listener.name.brief.sasl.enabled.mechanisms":         "PLAIN",
		"listener.name.brief.plain.connections.max.reauth.ms": "2000",
	}
	listeners := map[string]string{
		"SSL": "SSL", "MTLS": "SSL", "MISNAMED": "SSL",
		"SASL_PLAINTEXT": "SASL_PLAINTEXT", "SASL_SSL": "SASL_SSL", "BRIEF": "SASL_PLAINTEXT",
	}
	for _, listener := range []string{"SASL_PLAINTEXT", "SASL_SSL", "BRIEF"} {
		const modules = "org.apache.kafka.common.security."
		prefix := "listener.name." + strings.ToLower(listener)
		all[prefix+".plain.sasl.jaas.config"] = modules + "plain.PlainLoginModule required user_" + KafkaUser + "=" + quotedPassword + ";"
		all[prefix+".scram-sha-256.sasl.jaas.config"] = modules + "scram.ScramLoginModule required;"
		all[prefix+".scram-sha-512.sasl.jaas.config"] = modules + "scram.ScramLoginModule required;"
	}
	maps.Copy(all, props)
	k, err := servers.StartKafka(t.Context(), servers.KafkaOptions{Properties: all, Listeners: listeners})
	check(t, err)
	secure := &SecureKafka{&KafkaServer{process: own(t, k.Process), Addr: k.Addr}, k.Listeners, authority}
	secure.SetSCRAMPassword(t, KafkaUser, KafkaPassword)
	return secure
}

// SetSCRAMPassword creates or changes an account for both SCRAM mechanisms, and waits until the broker knows of it.
func (k *SecureKafka) SetSCRAMPassword(t testing.TB, user, password string) {
	t.Helper()
	admin := k.Admin(t)
	for _, mechanism := range []kadm.ScramMechanism{kadm.ScramSha256, kadm.ScramSha512} {
		altered, err := admin.AlterUserSCRAMs(t.Context(), nil,
			[]kadm.UpsertSCRAM{{User: user, Mechanism: mechanism, Iterations: 4096, Password: password}})
		check(t, err)
		check(t, altered.Error())
	}
	k.AwaitMetadata(t)
}

// AwaitMetadata waits until the broker has applied every change that the controller has accepted so far.
func (k *KafkaServer) AwaitMetadata(t testing.TB) {
	t.Helper()
	// Changes are applied in order, so this topic's first record comes after them.
	topic := Unique("metadata-mark")
	k.CreateTopic(t, topic, 1)
	k.Produce(t, &kgo.Record{Topic: topic})
}
