package transforms

import (
	"os"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connect/connecttest"
	"github.com/millrace-cdc/millrace/internal/testkit/javatest"
	"github.com/millrace-cdc/millrace/transforms/internal/smttest"
)

// Each generated config is run on the contract suite's unusual records, and on those of its generated records that it accepts.
func TestBuiltInsKeepTheContract(t *testing.T) {
	for seed := range 10 * len(generators) {
		ask := generate(t, seed)
		first := ask.Plugins[0]
		steps, err := smttest.NewChain(t, builtIn, smttest.Step(first.Class, first.Config))
		if err != nil {
			continue
		}
		var inputs, accepted []connect.Record
		for _, r := range smttest.ParseRecords(t, ask.Fixtures) {
			out, keep, err := steps.Apply(&connect.Arena{}, r)
			inputs = append(inputs, r)
			if err == nil && (!keep || (&smttest.Describer{}).Record(out) != javatest.Failed) {
				accepted = append(accepted, r)
			}
		}
		if _, err := connecttest.CheckTransform(smttest.Find(t, builtIn, first.Class).(connect.TransformPlugin), first.Config, accepted...); err != nil {
			t.Errorf("seed %d, %s: %v", seed, first.Class, err)
		}
		if p := first.Predicate; p != nil {
			_, err := connecttest.CheckPredicate(smttest.Find(t, builtIn, p.Class).(connect.PredicatePlugin), p.Config, inputs...)
			smttest.Check(t, err)
		}
	}
}

func TestEachDifferenceIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../docs/reference/compatibility.md")
	smttest.Check(t, err)
	for _, c := range javatest.Read(t, "testdata/java.jsonl") {
		if id, _, _ := strings.Cut(c.Name, ":"); c.Millrace != nil && !strings.Contains(string(page), "| `"+id+"` |") {
			t.Errorf("docs/reference/compatibility.md has no row for %q", c.Name)
		}
	}
}
