package kafka_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/kafka/auth"
)

var nowhere = cluster{"bootstrap.servers": "127.0.0.1:1"}

func TestBrokerLists(t *testing.T) {
	for text, want := range map[string]string{
		"a:1":                          "[a:1]",
		" a:1 , b:2,\r\n":              "[a:1 b:2]",
		"a:1,\n\tb:2":                  "[a:1 b:2]",
		"SASL_SSL://a:1,SSL://[::1]:2": "[a:1 [::1]:2]",
	} {
		expect(t, text, fmt.Sprint(cluster{"bootstrap.servers": text}.consumerConfig(t).Brokers), want)
	}
}

func TestRefusedSettings(t *testing.T) {
	const module = "org.apache.kafka.common.security.plain.PlainLoginModule"
	sasl := nowhere.with("security.protocol", "sasl_ssl ", "sasl.mechanism", "plain", "sasl.jaas.config", module+` required username="u" password="s3cret";`)
	jaas := func(text string) cluster { return sasl.with("sasl.jaas.config", text) }
	for want, cases := range map[string][]cluster{
		"bootstrap.servers: invalid value":                {{"bootstrap.servers": "kafka"}, {"bootstrap.servers": ","}, {"bootstrap.servers": "a:1,b:"}, {"bootstrap.servers": "a:port"}},
		"partitioner.class: not supported":                {nowhere.with("partitioner.class", "x.RoundRobinPartitioner")},
		"interceptor.classes: not supported":              {nowhere.with("interceptor.classes", "x.Audit")},
		"security.protocol: invalid value":                {sasl.with("security.protocol", "TLS")},
		"sasl.mechanism: NTLM is not supported":           {sasl.with("sasl.mechanism", "NTLM")},
		"sasl.login.class: Java classes":                  {sasl.with("sasl.login.class", "x.Login")},
		"ssl.truststore.location: open ":                  {sasl.with("ssl.truststore.location", t.TempDir()+"/missing")},
		"sasl.jaas.config: a value is required":           {jaas(" ")},
		"sasl.jaas.config: x.Krb5LoginModule does not go": {jaas(`x.Krb5LoginModule required password="s3cret";`)},
		"sasl.jaas.config: it has no username":            {jaas(module + ` required password="s3cret";`)},
		"sasl.jaas.config: it has no password":            {jaas(module + ` required username="s3cret" password="";`)},
		"sasl.jaas.config: it does not start":             {jaas("s3cret"), jaas(module + ` username="u" password="s3cret";`)},
		"sasl.jaas.config: expected one module": {
			jaas(module + ` required username="u" password="s3cret;`),
			jaas(module + ` required username="u" password="a"s3cret";`),
			jaas(module + ` required username=u password=a s3cret;`),
			jaas(module + ` required username=u password=a;s3cret;`),
			jaas(module + ` required username=\"u\" password=\"s3cret\";`),
			jaas(sasl["sasl.jaas.config"] + sasl["sasl.jaas.config"]),
		},
	} {
		for _, c := range cases {
			err := connect.Parse(new(kafka.ProducerConfig), connect.Props(c))
			if err == nil || !strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
				t.Errorf("%v: got %v, want %s…, without the password", c, err, want)
			}
		}
	}
	if printed := fmt.Sprintf("%v %+[1]v %#[1]v", sasl.producerConfig(t)); strings.Contains(printed, "s3cret") {
		t.Errorf("a printed config holds the password: %s", printed)
	}
}

func TestPlaintextIgnoresLeftOverSecuritySettings(t *testing.T) {
	config := nowhere.with("sasl.mechanism", "GSSAPI", "sasl.jaas.config", "junk", "ssl.keystore.location", t.TempDir()+"/missing").producerConfig(t)
	expect(t, "security", config.Security, auth.Security{})
}
