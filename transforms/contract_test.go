package transforms

import (
	"os"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connect/connecttest"
	"github.com/millrace-cdc/millrace/internal/testkit/javatest"
)

func find(t *testing.T, class string) connect.Plugin {
	for _, plugin := range builtIn {
		if plugin.Info().Class == class {
			return plugin
		}
	}
	t.Fatalf("no plugin is named %s", class)
	return nil
}

// Each generated config meets the contract suite's odd records, and those of its own that it accepts.
func TestBuiltInsKeepTheContract(t *testing.T) {
	for seed := range 10 * len(generators) {
		ask := generate(t, seed)
		first := ask.Plugins[0]
		steps, err := newChain(t, step(first.Class, first.Config))
		if err != nil {
			continue
		}
		var inputs, accepted []connect.Record
		for _, r := range parseRecords(t, ask.Fixtures) {
			out, keep, err := steps.apply(&connect.Arena{}, r)
			inputs = append(inputs, r)
			if err == nil && (!keep || (&describer{}).record(out) != javatest.Failed) {
				accepted = append(accepted, r)
			}
		}
		if _, err := connecttest.CheckTransform(find(t, first.Class).(connect.TransformPlugin), first.Config, accepted...); err != nil {
			t.Errorf("seed %d, %s: %v", seed, first.Class, err)
		}
		if p := first.Predicate; p != nil {
			_, err := connecttest.CheckPredicate(find(t, p.Class).(connect.PredicatePlugin), p.Config, inputs...)
			check(t, err)
		}
	}
}

func TestMaskFieldMasksARepeatedMember(t *testing.T) {
	steps, err := newChain(t, step(kafkaPackage+"MaskField$Value", connect.Props{"fields": "pin"}))
	check(t, err)
	pin := members{}.add("pin", connect.String("1234"))
	if got := summary(t, steps, connect.Record{Value: append(pin, pin...).value()}); got != `{"pin":"","pin":""}` {
		t.Errorf("got %s", got)
	}
}

func TestPartitionRoutingRefusesAStruct(t *testing.T) {
	steps, err := newChain(t, step(debeziumPackage+"partitions.PartitionRouting", connect.Props{"partition.payload.fields": "after", "partition.topic.num": "3"}))
	check(t, err)
	if got := summary(t, steps, loadRecords(t)["insert"]); !strings.Contains(got, "list its fields") {
		t.Errorf("got %s", got)
	}
}

func TestAPatternThatTakesTooLongGivesNoAnswer(t *testing.T) {
	predicate := find(t, predicatePackage+"TopicNameMatches").(connect.PredicatePlugin)
	_, err := connecttest.CheckPredicate(predicate, connect.Props{"pattern": `(a+)+\1b`}, connect.Record{Topic: strings.Repeat("a", 200)})
	if err == nil || !strings.Contains(err.Error(), "backtracks too much") {
		t.Errorf("got %v", err)
	}
}

func TestEachDifferenceIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../docs/reference/compatibility.md")
	check(t, err)
	for _, c := range javatest.Read(t, "testdata/java.jsonl") {
		if id, _, _ := strings.Cut(c.Name, ":"); c.Millrace != nil && !strings.Contains(string(page), "| `"+id+"` |") {
			t.Errorf("docs/reference/compatibility.md has no row for %q", c.Name)
		}
	}
}
