package apply

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/internal/command/consoleclient"
	"github.com/millrace-cdc/millrace/internal/command/terminal"
	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/runtime/secrets"
)

// plan is what the command is going to do, in order.
type plan struct {
	// saves has the sources first, so that a sink finds the sources that it names.
	saves []*draft
	// removals come last, so that a run which fails has lost nothing. They have the sinks first.
	removals []consoleapi.Summary
	// unchanged names the connectors that match their files, and others those that have no file and stay.
	unchanged, others []string
}

func newPlan(drafts []*draft, existing []consoleapi.Summary, prune bool) (p plan, _ error) {
	hasFile := map[string]bool{}
	for _, d := range drafts {
		hasFile[d.file.name] = true
		if d.isChanged() {
			p.saves = append(p.saves, d)
		} else {
			p.unchanged = append(p.unchanged, d.file.name)
		}
	}
	rank := map[consoleapi.Kind]int{consoleapi.KindSink: 1}
	slices.SortStableFunc(p.saves, func(a, b *draft) int { return rank[a.comparison.Kind] - rank[b.comparison.Kind] })
	others := slices.DeleteFunc(slices.Clone(existing), func(c consoleapi.Summary) bool { return hasFile[c.Name] })
	slices.SortFunc(others, func(a, b consoleapi.Summary) int {
		return cmp.Or(rank[b.Kind]-rank[a.Kind], cmp.Compare(a.Name, b.Name))
	})
	if !prune {
		p.others = consoleclient.Names(others)
		return p, nil
	}
	if len(others) > 0 && len(others) == len(existing) {
		return p, fmt.Errorf("no file is for a connector of this cluster, so --prune would remove them all: %s. "+
			"Check the folder and --url. If both are right, apply without --prune first", terminal.List(consoleclient.Names(others)))
	}
	p.removals = others
	return p, nil
}

// String shows what differs, without any secret.
func (p plan) String() string {
	var lines []string
	for _, d := range p.saves {
		if d.isNew() {
			lines = append(lines, fmt.Sprintf("+ create %s %s, from %s", d.comparison.Kind, d.file.name, d.file.path))
			continue
		}
		lines = append(lines, fmt.Sprintf("~ update %s %s, from %s", d.comparison.Kind, d.file.name, d.file.path))
		for _, difference := range d.comparison.Differences {
			_, isFilled := d.filled[difference.Key]
			lines = append(lines, "    "+describe(difference, isFilled))
		}
	}
	for _, c := range p.removals {
		lines = append(lines, fmt.Sprintf("- remove %s %s, which has no file", c.Kind, c.Name))
	}
	if len(p.unchanged) > 0 {
		lines = append(lines, "Unchanged: "+terminal.List(p.unchanged)+".")
	}
	if len(p.others) > 0 {
		lines = append(lines, "Left alone, with no file here: "+terminal.List(p.others)+".")
	}
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(terminal.Line(line) + "\n")
	}
	return text.String()
}

// describe hides a value that came from a secret's variable, even under a key that the worker takes for harmless.
func describe(d consoleapi.Difference, isSecret bool) string {
	switch {
	case d.Before == nil && isSecret:
		return "+ " + d.Key + " = " + secrets.Mask
	case d.Before == nil:
		return "+ " + d.Key + " = " + *d.After
	case d.After == nil:
		return "- " + d.Key + " = " + *d.Before
	case isSecret || *d.Before == *d.After:
		return "~ " + d.Key + ": the secret changes"
	}
	return fmt.Sprintf(`~ %s: "%s" -> "%s"`, d.Key, *d.Before, *d.After)
}
