//go:build compat

package javatest

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
)

// Record is the flag that has tests store Java's answers.
var Record = flag.Bool("record", false, "store Java's answers in testdata")

//go:embed testdata/Oracle.java
var oracle []byte

// liveFactor is how many more seeds are asked of a JVM than are recorded.
const liveFactor = 10

// refresh gives each case the answer of a JVM, and checks or stores the recorded one.
func refresh(t *testing.T, path string, cases []Case) []Case {
	for i, answers := range askJava(t, cases) {
		if !*Record && !slices.Equal(cases[i].Java, answers) {
			t.Errorf("%s: %s: Java no longer gives the recorded answer", path, cases[i].Name)
		}
		cases[i].Java = answers
	}
	if *Record {
		check(t, os.WriteFile(path, lines(t, cases), 0o644))
	}
	return cases
}

// ReplayGenerated checks answer against what a JVM answers to the questions of many seeds.
func ReplayGenerated(t *testing.T, seeds int, generate func(seed int) Question, answer Answer) {
	cases := make([]Case, seeds*liveFactor)
	for seed := range cases {
		cases[seed].Ask = generate(seed)
	}
	var digests []byte
	var total, failures, differing int
	for seed, want := range askJava(t, cases) {
		ask := cases[seed].Ask
		if got := answer(t, ask); !slices.Equal(got, want) {
			differing++
			if differing <= 20 {
				t.Errorf("seed %d: %s", seed, lines(t, []Question{ask}))
				compare(t, got, want)
			}
		}
		if seed < seeds {
			digests = fmt.Appendf(digests, "%s%c", digest(want), "       \n"[seed%8])
		}
		total += len(want)
		failures += len(want) - len(slices.DeleteFunc(want, func(a string) bool { return a == Failed }))
	}
	t.Logf("%d cases, of which %d differ; %d answers, of which Java failed %d", len(cases), differing, total, failures)
	if *Record {
		check(t, os.WriteFile(digestsPath, digests, 0o644))
	} else if recorded, err := os.ReadFile(digestsPath); !bytes.Equal(recorded, digests) {
		t.Errorf("%s is not what Java answers: %v", digestsPath, err)
	}
}

func askJava(t *testing.T, cases []Case) [][]string {
	java, err := servers.RecentJavaProgram(t.Context())
	check(t, err)
	classpath, err := servers.JavaClasspath(t.Context())
	check(t, err)
	dir := t.TempDir()
	source, questions, output := filepath.Join(dir, "Oracle.java"), filepath.Join(dir, "questions"), filepath.Join(dir, "answers")
	check(t, os.WriteFile(source, oracle, 0o600))
	check(t, os.WriteFile(questions, lines(t, cases), 0o600))
	if log, err := exec.CommandContext(t.Context(), java, "-Duser.timezone=UTC", "-Duser.language=en", "-Duser.country=US", "-XX:TieredStopAtLevel=1",
		"-cp", classpath, source, questions, output, "testdata/records.json").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, log)
	}
	text, err := os.ReadFile(output)
	check(t, err)
	answers, decoder := make([][]string, len(cases)), json.NewDecoder(bytes.NewReader(text))
	for i := range answers {
		check(t, decoder.Decode(&answers[i]))
	}
	return answers
}

func lines[T any](t *testing.T, values []T) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	for _, v := range values {
		check(t, encoder.Encode(v))
	}
	return out.Bytes()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
