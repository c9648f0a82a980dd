package apply

import (
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/consoleapi"
)

func draftOf(name string, kind consoleapi.Kind, version string, differences ...consoleapi.Difference) *draft {
	return &draft{file: file{name: name, path: name + ".json"}, comparison: consoleapi.Comparison{Kind: kind, Version: version, Differences: differences}}
}

func TestThePlanHasSourcesFirstRemovalsLastAndNoSecret(t *testing.T) {
	edited := draftOf("b", consoleapi.KindSource, "1",
		consoleapi.Difference{Key: "added", After: new("\x1b")}, consoleapi.Difference{Key: "gone", Before: new("1")},
		consoleapi.Difference{Key: "password", Before: new("[hidden]"), After: new("[hidden]")}, consoleapi.Difference{Key: "size", Before: new("1"), After: new("2")},
		consoleapi.Difference{Key: "user", Before: new("old"), After: new("new")}, consoleapi.Difference{Key: "pin", After: new("1234")})
	edited.filled = map[string][]string{"user": {"new"}, "pin": {"1234"}}
	drafts := []*draft{draftOf("a", consoleapi.KindSink, ""), edited, draftOf("c", consoleapi.KindSink, "1")}
	existing := []consoleapi.Summary{{Name: "b"}, {Name: "c"}, {Name: "d", Kind: consoleapi.KindSource}, {Name: "e", Kind: consoleapi.KindSink}}
	p, err := newPlan(drafts, existing, true)
	const want = `~ update source b, from b.json
    + added = \x1b
    - gone = 1
    ~ password: the secret changes
    ~ size: "1" -> "2"
    ~ user: the secret changes
    + pin = [hidden]
+ create sink a, from a.json
- remove sink e, which has no file
- remove source d, which has no file
Unchanged: c.
`
	if err != nil || p.String() != want {
		t.Errorf("got %v and\n%s", err, p)
	}
	p, err = newPlan(drafts, existing, false)
	if err != nil || len(p.removals) > 0 || !strings.Contains(p.String(), "Left alone, with no file here: e, d.") {
		t.Errorf("without --prune, got %v and\n%s", err, p)
	}
}

func TestAnotherClustersFolderPrunesNothing(t *testing.T) {
	drafts := []*draft{draftOf("a", consoleapi.KindSink, "")}
	if _, err := newPlan(drafts, []consoleapi.Summary{{Name: "b"}}, true); err == nil {
		t.Error("every connector would be removed")
	}
	if _, err := newPlan(drafts, nil, true); err != nil {
		t.Errorf("an empty cluster gives %v", err)
	}
}

func TestOnlyVariablesWithThePrefixAreFilledIn(t *testing.T) {
	got := variables("${env:HOME} ${env:MILLRACE_LOGIN} ${file:/a:MILLRACE_SECRET_B} x${env:MILLRACE_SECRET_A}y")
	if strings.Join(got, " ") != "MILLRACE_SECRET_A" {
		t.Errorf("got %q", got)
	}
}
