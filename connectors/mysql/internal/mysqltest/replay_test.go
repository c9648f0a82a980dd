package mysqltest

import (
	"fmt"
	"strings"
	"testing"
)

// quietTest keeps the errors that are reported to it.
type quietTest struct {
	testing.TB
	errors []string
}

func (q *quietTest) Error(args ...any) { q.errors = append(q.errors, fmt.Sprint(args...)) }

func TestWhatWasNotRecordedNamesTheCommand(t *testing.T) {
	quiet := &quietTest{TB: t}
	p := &playedSession{player: &player{t: quiet, recording: &recording{Steps: []step{{}, {SQL: []string{"DO 1"}}}}}}
	_, queryErr := p.query("SELECT 1")
	for what, err := range map[string]error{
		`the query "SELECT 1"`:            queryErr,
		"the binlog from binlog.000001:4": p.dump(t.Context(), dumpRequest{file: "binlog.000001", pos: 4}, nil),
		`["DO 2"]`:                        p.exec([]string{"DO 2"}),
	} {
		if err == nil || !containsAll(err.Error(), []string{what, `make mysql-record CASE="` + t.Name() + `"`}) {
			t.Errorf("%s: got %v", what, err)
		}
	}
	if len(quiet.errors) != 2 {
		t.Errorf("the query and the dump should each fail the test, but it has the errors %q", quiet.errors)
	}
}

func TestAnAnswerHoldsUntilTheNextIsRecorded(t *testing.T) {
	answering := func(text string) step { return step{Answers: map[string][][]byte{"query": {[]byte(text)}}} }
	r := recording{Steps: []step{{}, answering("a"), {}, answering("b"), {}}}
	for step, want := range strings.Fields("a a a b b") {
		if got := string(r.answer("query", step)[0]); got != want {
			t.Errorf("step %d: got %s, want %s", step, got, want)
		}
	}
}

func TestReplay(t *testing.T) {
	Run(t, MySQL, Scenarios{"steps": func(h *Replay) {
		const count = "SELECT COUNT(*) FROM shop.items"
		h.Start()
		h.ExecAfter(count, "INSERT INTO items VALUES (1, 'pen')", "FLUSH BINARY LOGS")
		h.Equal("the count before ExecAfter's statements", h.Query(count)[0][0], "0")
		h.Equal("the count after them", h.Query(count)[0][0], "1")
		h.Exec("DELETE FROM items")
		h.Expect("c items id=1 name=pen", "d items id=1 name=pen", "tombstone items id=1")
		h.ExpectExactResumes()
	}})
}
