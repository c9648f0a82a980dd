package javaregex

import (
	"strings"
	"sync"
	"testing"
)

func TestRunawayMatchGivesUp(t *testing.T) {
	re, err := CompileRegex(`(.*a){30}(?<=b)`)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := re.Matches(strings.Repeat("a", 100)); err == nil || !strings.Contains(err.Error(), re.String()) {
		t.Fatalf("got %v, want an error that names the pattern", err)
	}
}

func TestPatternErrorsNameTheCause(t *testing.T) {
	for pattern, want := range map[string]string{
		"*.orders":               "write .* for any text",
		"(orders":                "never closed",
		`\p{InGreek}`:            "not supported",
		strings.Repeat("(", 300): "nests deeper",
		strings.Repeat("[", 300): "nests deeper",
	} {
		if _, err := CompileRegex(pattern); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20s: got %v, want %q", pattern, err, want)
		}
	}
}

func TestRegexIsSharedBetweenGoroutines(t *testing.T) {
	re, err := CompileRegex(`(\w+)_\d+`)
	if err != nil {
		t.Fatal(err)
	}
	with, err := ParseReplacement(re, "$1")
	if err != nil {
		t.Fatal(err)
	}
	var wg sync.WaitGroup
	for _, table := range []string{"orders", "users", "items"} {
		wg.Go(func() {
			for range 200 {
				if got, err := re.ReplaceFirst(table+"_7", with); got != table || err != nil {
					t.Errorf("got %q, %v, want %q", got, err, table)
				}
			}
		})
	}
	wg.Wait()
}
