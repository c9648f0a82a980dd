//go:build servers && deploy

package operate

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
)

const chart, kubernetesGuide = "../../charts/millrace", "../../docs/guides/kubernetes.md"

func render(t *testing.T, values string) (string, error) {
	t.Helper()
	programs, err := servers.KubernetesPrograms(t.Context())
	check(t, err)
	helm := exec.CommandContext(t.Context(), programs["helm"], "template", "millrace", chart, "--values", "-")
	helm.Stdin = strings.NewReader(values)
	out, err := helm.CombinedOutput()
	return string(out), err
}

func TestTheChartRefusesWrongValues(t *testing.T) {
	for values, want := range map[string]string{
		`replicaCount: 2`:                                      "replicaCount",
		`tls: {secretName: a}`:                                 "secretName",
		`metrics: {podMonitor: {enable: true}}`:                "enable",
		`resources: {limit: {memory: 1Gi}}`:                    "limit",
		`config: {offset: {flush: 1}}`:                         "/config/offset",
		`metrics: {podMonitor: {enabled: true}}`:               "loginSecret",
		`serviceAccount: {name: a, annotations: {a: b}}`:       "serviceAccount.name",
		`config: {" REST.extension.classes": ""}`:              "the chart sets rest.extension.classes",
		`kafkaConfig: {listeners: "http://:80"}`:               "the chart sets listeners",
		`env: [{name: CONNECT_LISTENERS, value: "http://:1"}]`: "move it from env to config",

		`kafkaConfig: {ssl.key.password: 1234}`:                                        "ssl.key.password holds a secret",
		`kafkaConfig: {sasl.jaas.config: 'Plain required username="a" password="b";'}`: "sasl.jaas.config holds a secret",
		`kafkaConfig: {sasl.jaas.config: 'OAuth required clientSecret = "b";'}`:        "sasl.jaas.config holds a secret",
		`config: {value.converter.bearer.auth.token: a}`:                               "token holds a secret",
		`config: {value.converter.basic.auth.user.info: "a:b"}`:                        "user.info holds a secret",
		`config: {value.converter.schema.registry.url: "https://a:b@registry"}`:        "registry.url holds a secret",
	} {
		out, err := render(t, values)
		if err == nil || !strings.Contains(out, want) {
			t.Errorf("%s gives %v: %.300s", values, err, out)
		}
	}
}

func TestTheChartKeepsTheTextOfSettings(t *testing.T) {
	for values, want := range map[string]string{
		`config: {millrace.memory.budget.bytes: 268435456}`:          `"CONNECT_MILLRACE_MEMORY_BUDGET_BYTES" value: "268435456"`,
		`config: {Group.ID: old}`:                                    `"CONNECT_GROUP_ID" value: "old"`,
		`config: {a_b.c-d: "$(HOME) \"x\"\n"}`:                       `"CONNECT_A__B_C___D" value: "$$(HOME) \"x\"\n"`,
		`kafkaConfig: {ssl.endpoint.identification.algorithm: ""}`:   `"CONNECT_CONSUMER_SSL_ENDPOINT_IDENTIFICATION_ALGORITHM" value: ""`,
		`kafkaConfig: {sasl.jaas.config: 'password="${dir:/a:b}";'}`: `"CONNECT_PRODUCER_SASL_JAAS_CONFIG" value: "password=\"${dir:/a:b}\";"`,
	} {
		out, err := render(t, values)
		if err != nil || !strings.Contains(strings.Join(strings.Fields(out), " "), want) {
			t.Errorf("%s gives %v, and lacks %s:\n%s", values, err, want, out)
		}
	}
}
