package spec

import (
	"fmt"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/testkit/testcert"
)

// Nothing here connects: the limits are checked when settings are parsed.
func TestAConnectorCannotRedirectTheWorkersCredentials(t *testing.T) {
	const (
		own, other     = "127.0.0.1:1", "127.0.0.1:2"
		urlKey, policy = "sasl.oauthbearer.token.endpoint.url", "connector.client.config.override.policy"
		jaasFileKey    = "java.security.auth.login.config"
		handlerKey     = "sasl.login.callback.handler.class"
	)
	t.Setenv("KAFKA_OPTS", "-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls=http://127.0.0.1:1/listed,file:/run/listed")
	oauth := connect.Props{
		"bootstrap.servers": own, "security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "OAUTHBEARER",
		"sasl.jaas.config": "OAuthBearerLoginModule required clientId=a clientSecret=s3cret;", urlKey: "http://127.0.0.1:1/own",
	}
	assertion := oauth.With(connect.Props{"sasl.oauthbearer.assertion.file": "/run/assertion"})
	awsToken := oauth.With(connect.Props{handlerKey: "IAMOAuthBearerLoginCallbackHandler"})
	fromFile := connect.Props{
		"bootstrap.servers": own, "security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "PLAIN",
		jaasFileKey: testcert.File(t, "KafkaClient { PlainLoginModule required username=a password=s3cret; };"),
	}
	plain, strict := connect.Props{"bootstrap.servers": own}, connect.Props{policy: "Allowlist", "connector.client.config.override.allowlist": "acks"}
	to := func(client connect.Props, key, value string) connect.Props {
		return client.With(connect.Props{key: value})
	}

	for name, c := range map[string]struct {
		worker, client connect.Props
		refusal        string
	}{
		"the worker's endpoint": {oauth, oauth, ""},
		"a listed endpoint":     {plain, to(oauth, urlKey, "http://127.0.0.1:1/listed"), ""},
		"a listed file":         {plain, to(oauth, urlKey, "file:/run/listed"), ""},
		"another endpoint":      {oauth, to(oauth, urlKey, "http://127.0.0.1:1/own/../other"), "allowed.urls"},
		"another file":          {oauth, to(oauth, urlKey, "file:/run/other"), "allowed.files"},
		"another assertion":     {oauth, assertion, "allowed.files"},
		"an assertion as token": {assertion, to(oauth, urlKey, "file:/run/assertion"), "allowed.files"},
		"Strimzi's endpoint": {oauth, to(to(oauth, handlerKey, "JaasClientOauthLoginCallbackHandler"), "sasl.jaas.config",
			`OAuthBearerLoginModule required oauth.client.id=a oauth.client.secret=b oauth.token.endpoint.uri="http://127.0.0.1:1/other";`), "allowed.urls"},

		"a JAAS file of its choice":            {plain, fromFile, "a value is required"},
		"the JAAS file, to another broker":     {fromFile, to(fromFile, "bootstrap.servers", other), ""},
		"the JAAS file, under a policy":        {fromFile.With(strict), fromFile, ""},
		"the JAAS file, against the policy":    {fromFile.With(strict), to(fromFile, "bootstrap.servers", own+","+other), "override.policy"},
		"a token file, against the policy":     {plain.With(strict), to(to(oauth, urlKey, "file:/run/listed"), "bootstrap.servers", other), "override.policy"},
		"its own secret, under a policy":       {oauth.With(strict), to(oauth, "bootstrap.servers", other), ""},
		"an AWS token, to the worker's broker": {plain, awsToken, ""},
		"an AWS token, to another broker":      {plain, to(awsToken, "bootstrap.servers", other), "AWS identity"},
	} {
		worker := newWorker(t, c.worker)
		log, err := kafka.LogOpener{Limits: worker.Limits()}.OpenLog(t.Context(), connect.LogConfig{Topic: "history", Producer: c.client, Consumer: c.client})
		if err == nil {
			must(t, log.Close())
		}
		outcomes := map[string]error{"a schema history": err}
		if c.worker[policy] == "" {
			config := sourceConfig.With(nil)
			for key, value := range c.client {
				config["producer.override."+key] = value
			}
			_, outcomes["overrides"] = worker.Parse(config)
		}
		for way, err := range outcomes {
			if text := fmt.Sprint(err); (err == nil) != (c.refusal == "") || !strings.Contains(text, c.refusal) || strings.Contains(text, "s3cret") {
				t.Errorf("%s, in %s: got %v, want %q", name, way, err, c.refusal)
			}
		}
	}
}
