package setup

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/internal/consoleapi"
)

type finding = consoleapi.SetupFinding

type findings []finding

func (f *findings) add(found finding) { *f = append(*f, found) }

func (f *findings) missing(field, text string) {
	f.add(finding{Severity: consoleapi.SetupMissing, Field: field, Text: text})
}

func (f *findings) problem(field, text string) {
	f.add(finding{Severity: consoleapi.SetupProblem, Field: field, Text: text})
}

func (f *findings) note(field, text string) {
	f.add(finding{Severity: consoleapi.SetupNote, Field: field, Text: text})
}

// addSome adds the first few of many findings of one kind, and a count of the rest.
func (f *findings) addSome(similar findings, rest string) {
	const most = 8
	if len(similar) <= most {
		*f = append(*f, similar...)
		return
	}
	*f = append(*f, similar[:most-1]...)
	f.add(finding{Severity: similar[0].Severity, Text: fmt.Sprintf("%d more %s.", len(similar)-most+1, rest)})
}

// NewPlan returns a plan that has only findings, worst first.
func NewPlan(found []consoleapi.SetupFinding) consoleapi.SetupPlan {
	order := []consoleapi.SetupSeverity{consoleapi.SetupMissing, consoleapi.SetupProblem, consoleapi.SetupWarning, consoleapi.SetupNote}
	sorted := append([]finding{}, found...)
	slices.SortStableFunc(sorted, func(a, b finding) int { return slices.Index(order, a.Severity) - slices.Index(order, b.Severity) })
	return consoleapi.SetupPlan{
		Findings: sorted, Servers: []consoleapi.SetupServerFacts{}, Tables: []consoleapi.SetupTable{},
		Connectors: []consoleapi.SetupConnector{}, Secrets: []consoleapi.SetupSecret{},
	}
}

// Blocks reports whether a finding keeps the pipeline from being created.
func Blocks(found consoleapi.SetupFinding) bool {
	return found.Severity == consoleapi.SetupMissing || found.Severity == consoleapi.SetupProblem
}

// Some lists the first few names, and counts the rest.
func Some(names []string) string {
	const most = 5
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most-1], ", "), len(names)-most+1)
}
