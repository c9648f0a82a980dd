// Package javatest compares Millrace's plugins with Java's own classes. With the build tag compat
// it asks a JVM; without, it replays what the JVM answered. To add a case, add a
// line with "name" and "ask" to a testdata/java.jsonl and record again:
//
//	make compat-plugins RECORD=1
package javatest

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
)

// Failed is the answer that stands for any exception or error.
const Failed = "FAILED"

// Case is one line of a golden file.
type Case struct {
	Name string   `json:"name"`
	Ask  Question `json:"ask"`
	Java []string `json:"java"`
	// Millrace is our answer where it differs on purpose, as Name then explains.
	Millrace []string `json:"millrace,omitempty"`
}

// Question is the input of one operation of testdata/Oracle.java.
type Question struct {
	Op          string   `json:"op"`
	Pattern     string   `json:"pattern,omitempty"`
	Replacement string   `json:"replacement,omitempty"`
	Plugins     []Plugin `json:"plugins,omitempty"`
	Inputs      []string `json:"inputs,omitempty"`
	// Fixtures take the place of testdata/records.json.
	Fixtures json.RawMessage `json:"fixtures,omitempty"`
	// Ordered compares maps in their own order, and not sorted by key.
	Ordered bool `json:"ordered,omitempty"`
}

// Plugin is a class and its settings.
type Plugin struct {
	Class  string        `json:"class"`
	Config connect.Props `json:"config,omitempty"`
	// Predicate chooses the records for a transform.
	Predicate *Plugin `json:"predicate,omitempty"`
	Negate    bool    `json:"negate,omitempty"`
}

// Instance makes and configures the one of plugins that p names.
func (p Plugin) Instance(t testing.TB, plugins []connect.Plugin) (connect.Configurable, error) {
	t.Helper()
	for _, plugin := range plugins {
		if info := plugin.Info(); info.Class == p.Class || slices.Contains(info.Aliases, p.Class) {
			instance := plugin.Instance()
			return instance, connect.Parse(instance, p.Config)
		}
	}
	t.Fatalf("no plugin is named %s", p.Class)
	return nil, nil
}

// Read returns the cases in a golden file.
func Read(t *testing.T, path string) (cases []Case) {
	t.Helper()
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	for decoder := json.NewDecoder(file); decoder.More(); {
		var c Case
		if err := decoder.Decode(&c); err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		cases = append(cases, c)
	}
	if len(cases) == 0 {
		t.Fatalf("%s has no cases", path)
	}
	return cases
}

// Answer is our side of a comparison.
type Answer func(*testing.T, Question) []string

// Replay checks answer against each case in the package's testdata/java.jsonl.
func Replay(t *testing.T, answer Answer) {
	const path = "testdata/java.jsonl"
	for _, c := range refresh(t, path, Read(t, path)) {
		t.Run(c.Name, func(t *testing.T) {
			want := c.Java
			if len(want) == 0 || slices.Equal(c.Java, c.Millrace) {
				t.Fatal("Java's answer is not recorded, or no longer differs from ours")
			}
			if c.Millrace != nil {
				want = c.Millrace
			}
			compare(t, answer(t, c.Ask), want)
		})
	}
}

func compare(t *testing.T, got, want []string) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Errorf("answer %d:\n got %s\nwant %s", i, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		t.Errorf("got %d answers, want %d", len(got), len(want))
	}
}

// digestsPath holds a checksum of Java's answers for each seed, from 0.
const digestsPath = "testdata/generated.txt"

func digest(answers []string) string {
	return fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(strings.Join(answers, "\n"))))
}
