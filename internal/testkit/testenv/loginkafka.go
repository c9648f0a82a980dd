package testenv

import (
	"fmt"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/oauthtest"
	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testcert"
)

// LoginKafka is a broker that has listeners for Kerberos and OAuth beside its open one. They end each session
// after three seconds, and allow five seconds between clocks, so that an expired ticket or token soon shows.
type LoginKafka struct {
	*KafkaServer
	// Kerberos and OAuth are the addresses of the listeners. The broker's principal is kafka/localhost.
	Kerberos, OAuth string
}

// StartLoginKafka starts a broker for this test alone.
func StartLoginKafka(t testing.TB, kdc *KDCServer, issuer *oauthtest.Issuer) *LoginKafka {
	t.Helper()
	const kerberos, oauth, classes = "listener.name.kerberos.", "listener.name.oauth.", "org.apache.kafka.common.security.oauthbearer."
	keys := "file://" + issuer.Keys
	k, err := servers.StartKafka(t.Context(), servers.KafkaOptions{
		Listeners: map[string]string{"KERBEROS": "SASL_PLAINTEXT", "OAUTH": "SASL_PLAINTEXT"},
		JavaOptions: []string{
			"-Djava.security.krb5.conf=" + testcert.File(t, "include "+kdc.Config+"\n[libdefaults]\nclockskew = 5\n"),
			"-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls=" + keys, "-Dorg.apache.kafka.sasl.oauthbearer.allowed.files=" + issuer.Keys,
		},
		Properties: map[string]string{
			"connections.max.reauth.ms":                 "3000",
			"connection.failed.authentication.delay.ms": "0",

			"sasl.kerberos.service.name":             "kafka",
			"sasl.kerberos.principal.to.local.rules": "RULE:[1:$1],RULE:[2:$1]",
			kerberos + "gssapi.sasl.jaas.config": fmt.Sprintf(`com.sun.security.auth.module.Krb5LoginModule required `+
				`useKeyTab=true storeKey=true isInitiator=false keyTab=%q principal="kafka/localhost@%s";`, kdc.AddPrincipal(t, "kafka/localhost"), kdc.Realm),

			oauth + "sasl.enabled.mechanisms":                        "OAUTHBEARER",
			oauth + "oauthbearer.sasl.jaas.config":                   classes + "OAuthBearerLoginModule required;",
			oauth + "oauthbearer.sasl.server.callback.handler.class": classes + "OAuthBearerValidatorCallbackHandler",
			"sasl.oauthbearer.jwks.endpoint.url":                     keys,
			"sasl.oauthbearer.expected.audience":                     oauthtest.Audience,
			"sasl.oauthbearer.expected.issuer":                       oauthtest.Name,
			"sasl.oauthbearer.clock.skew.seconds":                    "5",
		},
	})
	check(t, err)
	// The broker advertises its IP address, so clients meet it under both names.
	byName := strings.Replace(k.Listeners["KERBEROS"], "127.0.0.1", "localhost", 1)
	return &LoginKafka{&KafkaServer{process: own(t, k.Process), Addr: k.Addr}, byName, k.Listeners["OAUTH"]}
}
