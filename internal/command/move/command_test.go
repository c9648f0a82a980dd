package move

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestEachClusterHasItsOwnLoginAndAuthority(t *testing.T) {
	t.Setenv("MILLRACE_WORKER", "")
	w := newWorld(t, 1, running)
	save := func(name, text string) string {
		path := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	flags := map[string]string{}
	for name, c := range map[string]*fakeCluster{"from": w.java, "to": w.millrace} {
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
			if user, password, _ := r.BasicAuth(); user != name || password != "hush-"+name {
				out.WriteHeader(http.StatusUnauthorized)
				return
			}
			c.routes.ServeHTTP(out, r)
		}))
		server.Config.ErrorLog = log.New(io.Discard, "", 0)
		server.StartTLS()
		defer server.Close()
		authority := save("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
		flags["--"+name] = server.URL
		flags["--"+name+"-login-file"] = save("login", name+":hush-"+name)
		flags["--"+name+"-tls"] = save("tls.properties", "ssl.truststore.location="+authority+"\r\n")
	}
	for omitted, want := range map[string]string{
		"": "Nothing was changed.", "--to-tls": "check --to: ", "--from-tls": "check --from: ", "--to-login-file": "in a file for --to-login-file",
	} {
		args := []string{"c", "--dry-run"}
		for flag, value := range flags {
			if flag != omitted {
				args = append(args, flag, value)
			}
		}
		var out strings.Builder
		command := Command(plugins)
		command.SetArgs(args)
		command.SetOut(&out)
		command.SetErr(io.Discard)
		err := command.ExecuteContext(t.Context())
		if all := fmt.Sprint(&out, err); !strings.Contains(all, want) || strings.Contains(all, "hush") || (err == nil) != (omitted == "") {
			t.Errorf("without %q: %s", omitted, all)
		}
	}
	if w.millrace.config != nil {
		t.Error("a dry run has created the copy")
	}
}
