package rest

import (
	"maps"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/runtime/planner"
)

func TestAPlanIsForThoseWhoMayCreateConnectorsAndHoldsNoSecret(t *testing.T) {
	const plan = "POST /millrace/api/setup/plan"
	request := func(more string) string {
		return `{"name":"shop","iceberg":"http://127.0.0.1:1","servers":[{"address":"127.0.0.1:1","user":"cdc","password":"` + secret + `"}]` + more + `}`
	}
	a := newAPI(t, loginProps(t))
	a.call(plan, request("")).has(401)
	a.call(plan, request(""), as("bob")).has(403)
	a.call(plan, request(""), as("ann")).has(200, `"server":"127.0.0.1:1"`, "MySqlConnector", `"connectors":[]`).lacks(secret)
	for _, setting := range []string{`"iceberg.catalog.token":"` + secret, `"store.url":"http://me:` + secret + `@store`, `"column.mask.hash.MD5.with.salt.` + secret + `":"a.b.c`} {
		a.call(plan, request(`,"sink_settings":{`+setting+`"}`), as("ann")).has(200, "holds a secret").lacks(secret)
	}
	a.expectChanges()
}

func TestAPlanGetsTheWorkersLoginToKafkaWithoutItsSecrets(t *testing.T) {
	got := planner.KafkaSettings(newFakeCluster(t).spec, connect.Props{
		"bootstrap.servers": "kafka:9093", "group.id": "g", "security.protocol": "SASL_SSL", "sasl.mechanism": "PLAIN", "producer.sasl.mechanism": "SCRAM-SHA-256",
		"sasl.jaas.config": `Module required password="` + secret + `";`, "ssl.truststore.password": "${file:/secrets:trust}",
	})
	want := map[string]string{
		"bootstrap.servers": "kafka:9093", "security.protocol": "SASL_SSL", "sasl.mechanism": "SCRAM-SHA-256",
		"sasl.jaas.config": "${env:MILLRACE_SECRET_KAFKA_SASL_JAAS_CONFIG}", "ssl.truststore.password": "${file:/secrets:trust}",
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
