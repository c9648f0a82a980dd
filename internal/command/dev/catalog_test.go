package dev_test

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/command/dev"
	"github.com/millrace-cdc/millrace/internal/testkit/servers"
)

func TestTheCatalogSurvivesAKill(t *testing.T) {
	type object = map[string]any
	dir := t.TempDir()
	s := start(t, dir)
	ask := func(s *dev.Servers, method, path string, body any, status int, text string) {
		t.Helper()
		reply, err := servers.REST{URL: s.CatalogURL + "/v1/namespaces"}.Do(t.Context(), method, path, body)
		check(t, err)
		if reply.Status != status || !strings.Contains(string(reply.Body), text) {
			t.Fatalf("%s %s: %d %s, want %d %s", method, path, reply.Status, reply.Body, status, text)
		}
	}
	table := func(name string) object {
		return object{"name": name, "schema": object{"type": "struct", "fields": []object{{"id": 1, "name": "id", "type": "int", "required": true}}}}
	}
	ask(s, http.MethodPost, "/shop/tables", table("orders"), 404, "NoSuchNamespaceException")
	ask(s, http.MethodPost, "", object{"namespace": []string{"shop", "east"}}, 200, "east")
	ask(s, http.MethodPost, "", object{"namespace": []string{}}, 400, "needs a name")
	ask(s, http.MethodPost, "/shop/tables", object{"name": "orders"}, 400, "schema")
	ask(s, http.MethodPost, "/shop/tables", table("../up"), 200, `"location":"s3://warehouse/iceberg/shop.db/___up"`)
	ask(s, http.MethodDelete, "/shop/tables/..%2Fup", nil, 400, "two dots")
	for _, name := range []string{"orders", "dropped"} {
		ask(s, http.MethodPost, "/shop/tables", table(name), 200, name)
	}
	ask(s, http.MethodDelete, "/shop/tables/dropped", nil, 204, "")
	ask(s, http.MethodPost, "/shop/tables/orders", object{"updates": []object{{"action": "set-properties", "updates": object{"mark": "kept"}}}}, 200, "kept")

	// A copy of the folder of a running server is what a kill would leave.
	copied := t.TempDir()
	check(t, os.CopyFS(copied, os.DirFS(dir)))
	s = start(t, copied)
	ask(s, http.MethodGet, "", nil, 200, `[["shop"]]`)
	ask(s, http.MethodGet, "?parent=shop", nil, 200, `[["shop","east"]]`)
	ask(s, http.MethodGet, "/shop/tables/orders", nil, 200, `"mark":"kept"`)
	ask(s, http.MethodGet, "/shop/tables/dropped", nil, 404, "NoSuchTableException")
}
