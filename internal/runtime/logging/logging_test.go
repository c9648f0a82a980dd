package logging

import (
	"log/slog"
	"slices"
	"strings"
	"testing"
)

func TestALevelHoldsForDescendantsOldAndNew(t *testing.T) {
	var out strings.Builder
	loggers := New(slog.NewTextHandler(&out, &slog.HandlerOptions{Level: Everything}), "INFO")
	child, cousin := loggers.Named("a.b.c").With("task", 1), loggers.Named("a.bc")
	child.Debug("hidden")
	affected, err := loggers.SetLevel("a.b", " debug")
	if err != nil || !slices.Equal(affected, []string{"a.b", "a.b.c"}) {
		t.Fatal(affected, err)
	}
	child.Debug("shown")
	loggers.Named("a.b.new").Debug("shown")
	cousin.Debug("hidden")
	if _, err := loggers.SetLevel("ROOT", "off"); err != nil {
		t.Fatal(err)
	}
	child.Error("hidden")
	if strings.Contains(out.String(), "hidden") || strings.Count(out.String(), "shown") != 2 {
		t.Error(out.String())
	}
}
