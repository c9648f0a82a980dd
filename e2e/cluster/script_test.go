//go:build servers || compat

package cluster

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

const (
	scriptPath   = "testdata/rest.txt"
	recordedPath = "testdata/rest-java.jsonl"
)

// step is a line of the script. The script's first lines explain the format.
type step struct {
	line, mark         string
	method, path, body string
}

// answer is what is compared of a reply.
type answer struct {
	Request  string `json:"request"`
	Status   int    `json:"status"`
	Location string `json:"location,omitempty"`
	Body     any    `json:"body,omitempty"`
}

func readScript(t *testing.T) []step {
	t.Helper()
	text, err := os.ReadFile(scriptPath)
	check(t, err)
	var steps []step
	for _, part := range regexp.MustCompile(`(?m)^(?:([~?!]\S*) )?(([A-Z]+) (\S+) ?(.*))$`).FindAllStringSubmatch(string(text), -1) {
		steps = append(steps, step{mark: part[1], line: part[2], method: part[3], path: part[4], body: part[5]})
	}
	return steps
}

// runScript sends the requests to the workers in turn.
func runScript(t *testing.T, workers ...*testenv.Worker) []answer {
	t.Helper()
	dir := t.TempDir()
	writeFile(t, dir, "in.txt", "a\nb\nc\n")
	var answers []answer
	for i, s := range readScript(t) {
		if s.method == "AWAIT" {
			awaitText(t, workers, s.path, s.body)
			continue
		}
		var body any
		if s.body != "" {
			body = strings.ReplaceAll(s.body, "$DIR", dir)
		}
		var reply servers.Response
		testenv.Eventually(t, func() error { // Java turns requests away during a rebalance, and its clients try again.
			reply = workers[i%len(workers)].Do(t, s.method, s.path, body)
			if reply.Status >= http.StatusConflict && regexp.MustCompile(`rebalance|momentarily`).Match(reply.Body) {
				return fmt.Errorf("%s: %s", s.line, reply.Body)
			}
			return nil
		})
		location, err := url.Parse(reply.Header.Get("Location"))
		check(t, err)
		a := answer{Request: s.line, Status: reply.Status, Location: location.EscapedPath()}
		if len(reply.Body) > 0 && json.Unmarshal([]byte(strings.ReplaceAll(string(reply.Body), dir, "$DIR")), &a.Body) != nil {
			a.Body = "not JSON"
		}
		a.Body = s.reduce(a.Body)
		answers = append(answers, a)
	}
	return answers
}

func awaitText(t *testing.T, workers []*testenv.Worker, path, text string) {
	t.Helper()
	pattern := regexp.MustCompile(strings.ReplaceAll(regexp.QuoteMeta(text), `\*`, ".*"))
	for _, w := range workers {
		testenv.Eventually(t, func() error {
			if body := w.Do(t, http.MethodGet, path, nil).Body; !pattern.Match(body) {
				return fmt.Errorf("%s lacks %s: %s", path, text, body)
			}
			return nil
		})
	}
}

// reduce leaves what both sides must agree on.
func (s step) reduce(body any) any {
	object, _ := body.(map[string]any)
	switch {
	case s.mark == "?" && object != nil: // Loggers by name.
		return shapeOf(slices.Collect(maps.Values(object)))
	case s.mark == "?":
		return shapeOf(body)
	case s.mark != "" && object["message"] != nil:
		object["message"] = "(text)"
	case object["configs"] != nil:
		return reduceValidation(object)
	}
	return blankVaryingValues(body)
}

// blankVaryingValues blanks the values that depend on the program, the process or the time.
func blankVaryingValues(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			if member != nil && slices.Contains([]string{"worker_id", "version", "commit", "kafka_cluster_id", "trace", "last_modified"}, key) {
				value[key] = fmt.Sprintf("(%T)", member)
			} else {
				blankVaryingValues(member)
			}
		}
	case []any:
		for _, element := range value {
			blankVaryingValues(element)
		}
	}
	return value
}

// shapeOf lists the paths in a value with their types. A null says nothing of the type.
func shapeOf(value any) []string {
	var paths []string
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			paths = append(paths, key)
			if key != "last_modified" && key != "default_value" && key != "group" && key != "dependents" && key != "recommended_values" {
				for _, path := range shapeOf(member) {
					paths = append(paths, key+"."+path)
				}
			}
		}
	case []any:
		for _, element := range value {
			paths = append(paths, shapeOf(element)...)
		}
	case nil:
	default:
		paths = []string{fmt.Sprintf("%T", value)}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// reduceValidation keeps which settings are wrong, since each side has settings that the other lacks.
func reduceValidation(result map[string]any) any {
	wrong := []string{}
	for _, config := range result["configs"].([]any) {
		value, _ := config.(map[string]any)["value"].(map[string]any)
		if problems, _ := value["errors"].([]any); len(problems) > 0 {
			wrong = append(wrong, value["name"].(string))
		}
	}
	slices.Sort(wrong)
	return map[string]any{"name": result["name"], "valid": result["error_count"] == 0.0, "wrong": wrong, "shape": shapeOf(result)}
}

func compareAnswers(t *testing.T, java, millrace []answer) {
	t.Helper()
	steps := slices.DeleteFunc(readScript(t), func(s step) bool { return s.method == "AWAIT" })
	if len(java) != len(steps) || len(steps) < 100 {
		t.Fatalf("%d answers from Java for %d requests; run make compat-cluster RECORD=1", len(java), len(steps))
	}
	page, err := os.ReadFile("../../docs/reference/compatibility.md")
	check(t, err)
	for i, s := range steps {
		want, got := jsonOf(t, java[i]), jsonOf(t, millrace[i])
		if difference, allowed := strings.CutPrefix(s.mark, "!"); allowed {
			id, status, _ := strings.Cut(difference, "=")
			if err := cmp.Or(lacks("docs/reference/compatibility.md", string(page), "| `"+id+"` |"), differ("the status", strconv.Itoa(millrace[i].Status), status)); err != nil {
				t.Errorf("%s: %.200v", s.line, err)
			}
			if got == want {
				t.Errorf("%s: the difference %s is gone", s.line, id)
			}
		} else if got != want {
			t.Errorf("\nJava:     %s\nMillrace: %s", want, got)
		}
	}
	t.Logf("compared %d requests", len(steps))
}

func jsonOf(t *testing.T, a answer) string {
	t.Helper()
	text, err := json.Marshal(a)
	check(t, err)
	return string(text)
}
