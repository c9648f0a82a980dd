//go:build servers || compat

package cluster

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

const (
	mask      = "[hidden]"
	saltedKey = "column.mask.hash.SHA-256.with.salt."
)

// withSecrets adds a secret of each kind to a config. All start with hush.
func withSecrets(config props) props {
	return with(config, "database.hostname", "db", "database.password", "hush-password", saltedKey+"hush-salt", "a.b.c",
		"hook.url", "https://u:hush-url@hook", "producer.override.sasl.jaas.config", `PlainLoginModule required username="u" password="hush-jaas";`)
}

// expect sends a request whose reply must have the status and the words, and no secret.
func expect(t *testing.T, api servers.REST, status int, method, path string, body any, words ...string) []byte {
	t.Helper()
	var reply servers.Response
	testenv.Eventually(t, func() (err error) { // Java turns requests away during a rebalance.
		reply, err = api.Do(t.Context(), method, path, body)
		if err == nil && reply.Status >= http.StatusConflict && strings.Contains(string(reply.Body), "rebalance") {
			err = fmt.Errorf("%s", reply.Body)
		}
		return err
	})
	if err := lacks("it", string(reply.Body), words...); err != nil || reply.Status != status || strings.Contains(string(reply.Body), "hush") {
		t.Errorf("%s %s: got %d %.2000s\nwant %d, %q and no secret", method, path, reply.Status, reply.Body, status, words)
	}
	return reply.Body
}

// storedConfigs returns each config that the config topic has held for a connector.
func storedConfigs(t *testing.T, group props, name string) (configs []props) {
	t.Helper()
	for _, r := range testenv.Kafka(t).ReadTopic(t, group["config.storage.topic"]) {
		if string(r.Key) == "connector-"+name && r.Value != nil {
			var record struct{ Properties props }
			check(t, json.Unmarshal(r.Value, &record))
			configs = append(configs, record.Properties)
		}
	}
	return configs
}

// checkEditsWithMasks creates a connector through a worker with no login, and edits it as clients do.
func checkEditsWithMasks(t *testing.T, api servers.REST, group props, name string, base props) {
	t.Helper()
	first, path := withSecrets(with(base, "name", name)), "/connectors/"+name+"/config"
	validate := "/connector-plugins/" + base["connector.class"] + "/config/validate"
	expect(t, api, 201, http.MethodPost, "/connectors", map[string]any{"name": name, "config": first}, mask)
	var shown props
	check(t, json.Unmarshal(expect(t, api, 200, http.MethodGet, path, nil, saltedKey+mask, "u:"+mask+"@hook"), &shown))

	// None of these stores anything.
	expect(t, api, 200, http.MethodPut, path, shown, mask)
	expect(t, api, 200, http.MethodPut, path, first, mask)
	expect(t, api, 200, http.MethodPatch, path, props{"database.password": mask}, mask)
	expect(t, api, 200, http.MethodPut, validate, shown, `"error_count":0`)
	expect(t, api, 200, http.MethodPut, validate, with(shown, "database.hostname", "other"), "send the secret")
	expect(t, api, 409, http.MethodPost, "/connectors", map[string]any{"name": name, "config": shown})
	expect(t, api, 400, http.MethodPut, "/connectors/copy/config", with(shown, "name", "copy"), "database.password", "send the secret")
	expect(t, api, 400, http.MethodPut, path, with(shown, "database.hostname", "other"), "database.password", "database.hostname", "send the secret")
	expect(t, api, 400, http.MethodPut, path, with(shown, "hook.url", "https://u:"+mask+"@other"), "hook.url", "send the secret")
	expect(t, api, 400, http.MethodPatch, path, props{"database.hostname": "other"}, "database.password", "send the secret")
	expect(t, api, 400, http.MethodPatch, path, props{"errors.tolerence": "all"}, "did you mean errors.tolerance")
	expect(t, api, 400, http.MethodPut, path, with(shown, "millrace.nothing", "1"), "millrace.nothing")

	expect(t, api, 200, http.MethodPut, path, with(shown, "note", "n", saltedKey+mask, "a.b.d"), mask)
	expect(t, api, 200, http.MethodPatch, path, map[string]any{saltedKey + mask: "a.b.e", "note": nil, "hook.url": shown["hook.url"]}, mask)
	expect(t, api, 200, http.MethodPut, path, with(first, "database.hostname", "other"), mask)
	check(t, differ("the stored configs", storedConfigs(t, group, name), []props{
		first, with(first, "note", "n", saltedKey+"hush-salt", "a.b.d"), with(first, saltedKey+"hush-salt", "a.b.e"), with(first, "database.hostname", "other"),
	}))
}
