package transforms

import (
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/testkit/javatest"
	"github.com/millrace-cdc/millrace/transforms/internal/smttest"
)

func TestSameAsJava(t *testing.T) { javatest.Replay(t, answer) }

func answer(t *testing.T, ask javatest.Question) (answers []string) {
	steps, err := smttest.NewChain(t, builtIn, ask.Plugins...)
	if err != nil {
		return []string{javatest.Failed}
	}
	var records map[string]connect.Record
	output := smttest.Describer{Ordered: ask.Ordered}
	if ask.Fixtures != nil {
		records = smttest.ParseRecords(t, ask.Fixtures)
	} else {
		records = smttest.LoadRecords(t)
	}
	for _, name := range ask.Inputs {
		input := records[name]
		before := (&smttest.Describer{Ordered: true}).Record(input)
		switch r, keep, err := steps.Apply(&connect.Arena{}, input); {
		case err != nil:
			answers = append(answers, javatest.Failed)
		case !keep:
			answers = append(answers, "dropped")
		default:
			answers = append(answers, output.Record(r))
		}
		spare := input.Headers[len(input.Headers):cap(input.Headers)]
		if (&smttest.Describer{Ordered: true}).Record(input) != before || spare[0].Key != "" {
			t.Errorf("%s: the chain changed data that other records may share", name)
		}
	}
	return answers
}

const (
	kafkaPackage     = "org.apache.kafka.connect.transforms."
	predicatePackage = kafkaPackage + "predicates."
	debeziumPackage  = "io.debezium.transforms."
	ownPackage       = "io.millrace.transforms."
	placementKey     = "table.fields.additional.placement"
)

var builtIn = Plugins()
