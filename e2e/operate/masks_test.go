//go:build servers && long

package operate

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestThePageEditsAConfigWithMasks(t *testing.T) {
	kafka := testenv.StartKafka(t, nil)
	props := kafka.WorkerProps()
	w := testenv.StartWorker(t, props)
	config := map[string]string{
		"connector.class": "MySqlConnector", "database.hostname": "127.0.0.1", "database.user": "u", "database.password": "hush-password", "topic.prefix": "first",
		"schema.history.internal.kafka.topic": "history", "schema.history.internal.kafka.bootstrap.servers": kafka.Addr,
		"column.mask.hash.SHA-256.with.salt.hush-salt": "a.b.c", "value.converter.schemas.enable": "false",
	}
	w.Call(t, http.MethodPost, "/connectors", map[string]any{"name": "shop", "config": config, "initial_state": "STOPPED"}, nil)
	p := page{Browser: testenv.StartBrowser(t, 1280, 800)}
	replace := func(old, with string) {
		p.Evaluate(t, fmt.Sprintf(`((e) => { e.value = e.value.replace(%q, %q); e.dispatchEvent(new Event("input")); })(document.getElementById("editor-text"))`, old, with))
	}
	p.Open(t, w.URL+"/millrace/")
	p.AwaitText(t, ".card", "Warning: value.converter.schemas.enable has no effect")
	p.Click(t, `[data-action="edit"]`)
	p.AwaitText(t, "#editor-validation", "is valid")
	p.expect(t, `document.getElementById("editor-text").value.includes("hush")`, false)
	replace(`"u"`, `"other"`)
	p.AwaitText(t, "#editor-validation", "database.password", "send the secret again")
	replace(`"other"`, `"u"`)
	replace(`"first"`, `"second"`)
	p.AwaitText(t, "#editor-validation", "is valid")
	p.Click(t, "#editor-save")
	testenv.Eventually(t, func() error {
		for _, r := range kafka.ReadTopic(t, props["config.storage.topic"]) {
			if text := string(r.Value); strings.Contains(text, `"second"`) && strings.Count(text, "hush-") == 2 {
				return nil
			}
		}
		return fmt.Errorf("no stored config has the edit and both secrets; the page says %v", p.Evaluate(t, "document.body.innerText"))
	})
}
