package compat

import (
	"bytes"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/e2e/compat/internal/capture"
	"github.com/millrace-cdc/millrace/e2e/compat/internal/cases"
)

func loadCases(t *testing.T, filter string) []*cases.Case {
	t.Helper()
	all, err := cases.LoadAll("testdata", regexp.MustCompile(filter))
	if err != nil || len(all) == 0 {
		t.Fatalf("loaded %d cases: %v", len(all), err)
	}
	return all
}

func TestEveryCaseHasACurrentRecording(t *testing.T) {
	for _, c := range loadCases(t, "") {
		if _, err := c.Recording(); err != nil {
			t.Error(err)
		}
	}
}

func TestSuiteGeneratesEnoughTables(t *testing.T) {
	tables := 0
	for _, c := range loadCases(t, "^generated-") {
		for _, step := range slices.Concat(c.Setup, c.Stream) {
			if strings.HasPrefix(step.Text, "CREATE TABLE") {
				tables++
			}
		}
	}
	if tables < 200 {
		t.Errorf("the suite generates %d tables, and docs/reference/compatibility.md promises 200", tables)
	}
}

// documentedDifferences returns the last cell, which names the tests, of each row of the table by its id.
func documentedDifferences(t *testing.T) map[string]string {
	page, err := os.ReadFile("../../docs/reference/compatibility.md")
	if err != nil {
		t.Fatal(err)
	}
	_, table, _ := strings.Cut(string(page), "## Deliberate differences")
	rows := map[string]string{}
	for _, row := range regexp.MustCompile("(?m)^\\| `([^`]+)` \\|.*\\|([^|]*)\\|$").FindAllStringSubmatch(table, -1) {
		if _, repeated := rows[row[1]]; repeated || strings.TrimSpace(row[2]) == "" {
			t.Errorf("the row %s needs an id of its own and a test", row[1])
		}
		rows[row[1]] = row[2]
	}
	return rows
}

func TestEveryAllowanceIsDocumented(t *testing.T) {
	rows := documentedDifferences(t)
	for _, c := range loadCases(t, "") {
		for _, allowance := range c.Allow {
			if _, documented := rows[allowance.ID]; !documented {
				t.Errorf("case %s allows %q, which is no row of docs/reference/compatibility.md", c.Name, allowance.ID)
			}
		}
		for id, tests := range rows {
			allows := slices.ContainsFunc(c.Allow, func(a capture.Allowance) bool { return a.ID == id })
			if strings.Contains(tests, "`"+c.Name+"`") && !allows {
				t.Errorf("docs/reference/compatibility.md says that case %s shows %s, but it allows no such difference", c.Name, id)
			}
		}
	}
}

func TestComparerCatchesAnyChangedByteOfRealOutput(t *testing.T) {
	recording, err := loadCases(t, "^key-changes$")[0].Recording()
	if err != nil {
		t.Fatal(err)
	}
	if found := capture.Compare(recording.Records, recording.Records, nil); len(found) > 0 {
		t.Fatalf("the output differs from itself: %q", found)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		planted := slices.Clone(recording.Records)
		record := &planted[random.IntN(len(planted))]
		record.Headers = slices.Clone(record.Headers)
		bodies := []*[]byte{&record.Key, &record.Value}
		if len(record.Headers) > 0 {
			bodies = append(bodies, &record.Headers[random.IntN(len(record.Headers))].Value)
		}
		body := bodies[random.IntN(len(bodies))]
		*body = damage(random, *body)
		if len(capture.Compare(recording.Records, planted, nil)) == 0 {
			t.Fatalf("no difference was found in %s", *body)
		}
	}
}

func damage(random *rand.Rand, body []byte) []byte {
	if len(body) == 0 {
		return []byte{}
	}
	body, at := bytes.Clone(body), random.IntN(len(body))
	switch random.IntN(3) {
	case 0:
		return slices.Insert(body, at, ' ')
	case 1:
		return slices.Delete(body, at, at+1)
	default:
		body[at] ^= 1
		return body
	}
}
