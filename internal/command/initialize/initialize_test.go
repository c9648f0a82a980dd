package initialize

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/consoleapi"
)

func connector(name, value string) consoleapi.SetupConnector {
	return consoleapi.SetupConnector{Name: name, Sections: [][]consoleapi.SetupSetting{{{Key: "z", Value: value}}, {{Key: "a", Value: "<1>"}}}}
}

func TestEditsAreNeverLostSilently(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "shop")
	path := filepath.Join(dir, "a.json")
	edit := func(old, replacement string) {
		text, _ := os.ReadFile(path)
		if err := os.WriteFile(path, []byte(strings.ReplaceAll(string(text), old, replacement)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	expect := func(wanted consoleapi.SetupConnector, overwrite bool, want outcome, wantError, inFile string) {
		t.Helper()
		paths, err := writeFolder(dir, "shop", []consoleapi.SetupConnector{wanted}, overwrite)
		text, _ := os.ReadFile(path)
		if err == nil && (wantError != "" || len(paths[want]) != 1) || err != nil && (wantError == "" || !strings.Contains(err.Error(), wantError)) ||
			!strings.Contains(string(text), inFile) {
			t.Fatalf("got %v and %v, and the file has %s", paths, err, text)
		}
	}
	expect(connector("a", "first"), false, written, "", "\"z\": \"first\",\n\n    \"a\": \"<1>\"\n")
	edit("\n", "\r\n")
	expect(connector("a", "first"), false, unchanged, "", "\r\n")
	expect(connector("a", "second"), false, written, "", "second")
	edit("<1>", "edited")
	expect(connector("a", "second"), false, kept, "", "edited")
	expect(connector("a", "third"), false, "", "would lose the edits in "+path, "edited")
	expect(connector("b", "third"), true, "", "no connector for "+path, "edited")
	expect(connector("b", "third"), true, "", "--mysql a=USER@HOST", "edited")
	if config := readConfigs(dir)["a"]; config["a"] != "edited" || config["z"] != "second" {
		t.Errorf("the file is read back as %v", config)
	}
	if err := os.Remove(filepath.Join(dir, recordFile)); err != nil {
		t.Fatal(err)
	}
	expect(connector("a", "second"), false, "", "would lose", "edited")
	expect(connector("a", "third"), true, written, "", "third")
}

func TestTheFormsOfAServer(t *testing.T) {
	for text, want := range map[string]consoleapi.SetupServer{
		"cdc@db":               {User: "cdc", Address: "db"},
		" mysql://cdc@db:1/":   {User: "cdc", Address: "db:1"},
		"east=cdc@azure@[::1]": {Name: "east", User: "cdc@azure", Address: "[::1]"},
		"db:3306":              {},
		"cdc:s3cret@db":        {},
		"cdc:a=s3cret@b@db":    {},
	} {
		var r consoleapi.SetupRequest
		err := addServer(&r, text)
		if want.User == "" && (err == nil || strings.Contains(err.Error(), "s3cret")) || want.User != "" && (err != nil || r.Servers[0] != want) {
			t.Errorf("%q gives %+v and %v", text, r.Servers, err)
		}
	}
}
