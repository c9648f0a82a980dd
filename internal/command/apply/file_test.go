package apply

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/millrace-cdc/millrace/connect"
)

func folderOf(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const settings = `"connector.class": "X", "size": 10000000000000000001, "on": true, "note": "é"`
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("{" + settings + "}\r\n")
	want := connect.Props{"name": "east", "connector.class": "X", "size": "10000000000000000001", "on": "true", "note": "é"}
	for name, content := range map[string]string{
		"wrapped.json": `{"name": "east", "config": {` + settings + `}}`,
		"flat.json":    `{"name": "east", ` + settings + `}`,
		"inner.json":   `{"config": {"Name": " east ", ` + settings + `}}`,
		"reply.json":   `{"name": "east", "config": {"name": "east", "unset": null, ` + settings + `}, "tasks": [{"connector": "east", "task": 0}], "type": "source"}`,
		"notepad.json": "\uFEFF{\r\n  \"Name\": \"east\",  \r\n  \"Config\": {" + settings + "}\r\n}\r\n\r\n",
		"east.JSON":    "{" + settings + "}",
		"east.json":    utf16,
	} {
		files, err := readFiles([]string{folderOf(t, map[string]string{name: content, ".hidden.json": "?", "README.md": "?"})})
		if err != nil || len(files) != 1 || files[0].name != "east" || !maps.Equal(files[0].config, want) {
			t.Errorf("%s gives %v, %v", name, files, err)
		}
	}
}

func TestABadFileIsNamedWithItsLineAndCause(t *testing.T) {
	const start = "{\r\n\"connector.class\": \"X\",\r\n"
	for content, want := range map[string]string{
		"":                                                   ":1: expected one connector",
		`[{"name": "a"}]`:                                    ":1: expected one connector",
		"name=a\nconnector.class=X":                          ":1: this is not JSON",
		start + "\"a\": 1,\r\n}":                             ":3: JSON allows no comma",
		start + "\"a\": 1\r\n\"b\": 2}":                      ":3: a comma is missing",
		start + "// why\r\n\"a\": 1}":                        ":3: JSON has no comments",
		start + `"a": "shop\.orders"}`:                       ":3: JSON needs each backslash twice",
		start + "\"a\": \"hunter2\r\n}":                      ":3: a closing quote",
		start + `"password": hunter2}`:                       ":3: this is not JSON",
		start + `"a": 1`:                                     ":3: the file ends too early",
		start + "\"a\": 1}\n{}":                              ":4: there is more text",
		start + "\"a\": \"caf\xe9\"}":                        ":3: this is not UTF-8",
		start + `"topics": ["a"]}`:                           ":3: topics holds an array",
		start + `"Connector.Class ": "Y"}`:                   ":3: Connector.Class  is also on line 2",
		"{\"config\":\n" + start + "\"a\":1,\n\"a\":1}}":     ":5: a is also on line 4",
		`{"config": {}, "config": {}}`:                       ":1: config is also on line 1",
		`{"config": {}, "tasks.max": 2}`:                     ":1: tasks.max stands beside the config",
		`{"config": {}, "initial_state": "off"}`:             ":1: initial_state must be",
		`{"title": "A dashboard"}`:                           " has no connector.class",
		`{"name": "a", "config": ` + start + `"name": "b"}}`: ":3: the connector is named a, but its config says b",
	} {
		_, err := parseFile("a.json", []byte(content))
		if err == nil || !strings.HasPrefix(err.Error(), "a.json"+want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gives %v, want %s", content, err, want)
		}
	}
}

func TestEveryBadFileAndPathIsListed(t *testing.T) {
	dir := folderOf(t, map[string]string{
		"a.json": `{"connector.class": "X"}`, "b.json": `{"name": "a", "connector.class": "X"}`, "c.json": "{", "d.json": strings.Repeat(" ", maxFileBytes+1),
	})
	_, err := readFiles([]string{dir, t.TempDir(), filepath.Join(dir, "typo")})
	for _, want := range []string{"b.json both describe the connector a", "c.json:1:", "d.json is over 4 MiB", "has no connector file", "there is no folder or file"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v lacks %q", err, want)
		}
	}
}

func TestAnyConfigIsReadBackAndAnyDamageIsSurvived(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := connect.Props(rapid.MapOf(rapid.StringMatching(`x[a-z."\\é]{0,6}`), rapid.String()).Draw(t, "config"))
		want["name"], want["connector.class"] = "a", "X"
		content, _ := json.MarshalIndent(map[string]any{"config": want}, "", " ")
		f, err := parseFile("a.json", content)
		if err != nil || !maps.Equal(f.config, want) {
			t.Fatalf("%s gives %v, %v", content, f.config, err)
		}
		content[rapid.IntRange(0, len(content)-1).Draw(t, "at")] = rapid.Byte().Draw(t, "byte")
		if _, err := parseFile("a.json", content); err != nil && !strings.HasPrefix(err.Error(), "a.json") {
			t.Fatalf("%q gives %v", content, err)
		}
	})
}
