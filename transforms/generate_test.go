package transforms

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/jsoncodec"
	"github.com/millrace-cdc/millrace/internal/java/javatime"
	"github.com/millrace-cdc/millrace/internal/testkit/javatest"
	"github.com/millrace-cdc/millrace/internal/testkit/randomdata"
	"github.com/millrace-cdc/millrace/transforms/internal/debeziumsmt"
	"github.com/millrace-cdc/millrace/transforms/internal/kafkasmt"
	"github.com/millrace-cdc/millrace/transforms/internal/smt"
	"github.com/millrace-cdc/millrace/transforms/internal/smttest"
)

// recordedSeeds gives each generator 40 cases.
var recordedSeeds = 40 * len(generators)

// The generators avoid the differences in docs/reference/compatibility.md, which testdata/java.jsonl pins.
var generators = []func(*generator){
	(*generator).cast, (*generator).extractField, (*generator).flatten, (*generator).headerFrom, (*generator).hoistField,
	(*generator).insertField, (*generator).maskField, (*generator).replaceField, (*generator).setSchemaMetadata,
	(*generator).timestampConverter, (*generator).valueToKey, (*generator).headersAndRouters,
	(*generator).unwrap, (*generator).logicalRouter, (*generator).changedFields, (*generator).headerToValue,
	(*generator).partitionRouting, (*generator).timezone, (*generator).eventFilters, (*generator).outbox,
}

func TestGeneratedChainsMatchJava(t *testing.T) {
	changed := map[string]int{}
	javatest.ReplayGenerated(t, recordedSeeds, func(seed int) javatest.Question { return generate(t, seed) },
		func(t *testing.T, ask javatest.Question) []string {
			answers := answer(t, ask)
			if first := ask.Plugins[0]; len(ask.Plugins) == 1 {
				ask.Plugins = nil
				for i, untouched := range answer(t, ask)[:len(answers)] {
					if answers[i] != javatest.Failed && answers[i] != untouched {
						changed[first.Class]++
						if first.Predicate != nil {
							changed[first.Predicate.Class]++
						}
					}
				}
			}
			return answers
		})
	for _, plugin := range builtIn {
		class := plugin.Info().Class
		isComparedElsewhere := strings.HasPrefix(class, "org.apache.iceberg.") // Its jar is in make compat-iceberg.
		if changed[class] < 3 && !strings.HasPrefix(class, ownPackage) && !isComparedElsewhere {
			t.Errorf("%s changed only %d records, which proves little", class, changed[class])
		}
	}
}

// generator draws one chain, and records for it.
type generator struct {
	*randomdata.Source
	t        *testing.T
	ask      javatest.Question
	fixtures smttest.Fixtures
	// suffix is $Key or $Value, and subject the schema of that part.
	suffix  string
	subject *connect.Schema
}

func generate(t *testing.T, seed int) javatest.Question {
	random := randomdata.New(seed)
	random.NoNullWithDefault = slices.ContainsFunc(draw(t, seed, randomdata.New(seed)).Plugins, javaCannotKeepNulls)
	return withoutRefusedRecords(t, draw(t, seed, random))
}

// withoutRefusedRecords leaves out the records that Java would alter, and that we refuse.
// The tests of kafkasmt and debeziumsmt show that good values are not refused so.
func withoutRefusedRecords(t *testing.T, ask javatest.Question) javatest.Question {
	steps, err := smttest.NewChain(t, builtIn, ask.Plugins...)
	if err != nil {
		return ask
	}
	records := smttest.ParseRecords(t, ask.Fixtures)
	refusals := []error{kafkasmt.ErrCastRange, kafkasmt.ErrCastBoolean, kafkasmt.ErrTimeRange, debeziumsmt.ErrKeylessDelete, javatime.ErrNoSuchTime}
	ask.Inputs = slices.DeleteFunc(ask.Inputs, func(name string) bool {
		_, _, err := steps.Apply(&connect.Arena{}, records[name])
		return slices.ContainsFunc(refusals, func(refusal error) bool { return errors.Is(err, refusal) })
	})
	return ask
}

// javaCannotKeepNulls is true of a step that in Java replaces a null with its default under any setting.
func javaCannotKeepNulls(step javatest.Plugin) bool {
	return strings.Contains(step.Class, ".Flatten$") || strings.HasSuffix(step.Class, ".HeaderToValue") || strings.HasSuffix(step.Class, ".EventRouter") ||
		step.Config["drop.fields.header.name"] != "" && step.Config[smt.ReplaceNullsKey] != "true"
}

func draw(t *testing.T, seed int, random *randomdata.Source) javatest.Question {
	g := &generator{Source: random, t: t, ask: javatest.Question{Op: "transform"}}
	g.fixtures = smttest.Fixtures{Schemas: map[string]json.RawMessage{}, Records: map[string]smttest.RecordFixture{}}
	g.suffix = g.pick("$Key", "$Value")
	generators[seed%len(generators)](g)
	for g.OneIn(3) && !g.ask.Ordered {
		g.furtherStep()
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	smttest.Check(t, encoder.Encode(g.fixtures))
	g.ask.Fixtures = text.Bytes()
	return g.ask
}

func (g *generator) pick(choices ...string) string { return randomdata.Pick(g.Source, choices...) }

// some returns one or more of choices, in any order.
func (g *generator) some(choices ...string) (chosen []string) {
	for _, i := range g.Perm(len(choices))[:1+g.IntN(min(len(choices), 3))] {
		chosen = append(chosen, choices[i])
	}
	return chosen
}

func (g *generator) list(choices ...string) string { return strings.Join(g.some(choices...), ",") }

// unset as a setting's value leaves the setting out.
const unset = "(unset)"

// step adds a transform, whose settings are names and values in turn.
func (g *generator) step(class string, settings ...string) {
	plugin := javatest.Plugin{Class: class, Config: connect.Props{}}
	for pair := range slices.Chunk(settings, 2) {
		if pair[1] != unset {
			plugin.Config[pair[0]] = pair[1]
		}
	}
	if g.OneIn(6) || strings.HasSuffix(class, ".Filter") {
		plugin.Negate, plugin.Predicate = g.OneIn(2), randomdata.Pick(g.Source,
			&javatest.Plugin{Class: predicatePackage + "RecordIsTombstone"},
			&javatest.Plugin{Class: predicatePackage + "HasHeaderKey", Config: connect.Props{"name": g.pick("h1", "h2", "none")}},
			&javatest.Plugin{Class: predicatePackage + "TopicNameMatches", Config: connect.Props{"pattern": g.pick(`.*_\d`, "orders", `(?!.*users).*`)}})
	}
	g.ask.Plugins = append(g.ask.Plugins, plugin)
}

func (g *generator) flag() string { return g.pick(unset, "true", "false") }

func (g *generator) topic() string {
	return g.pick("east.shop.orders_0", "east.shop.orders_1", "east.shop.users")
}

// datum leaves out the schema unless withSchema is true.
func (g *generator) datum(schema *connect.Schema, v connect.Value, withSchema bool) smttest.DatumFixture {
	text, err := jsoncodec.NewEncoder(jsoncodec.Options{}).AppendEnvelope(nil, schema, v)
	smttest.Check(g.t, err)
	block, payload, _ := bytes.Cut(text[len(`{"schema":`):len(text)-1], []byte(`,"payload":`))
	if !withSchema {
		return smttest.DatumFixture{Payload: payload}
	}
	for name, known := range g.fixtures.Schemas {
		if bytes.Equal(known, block) {
			return smttest.DatumFixture{Schema: name, Payload: payload}
		}
	}
	name := strconv.Itoa(len(g.fixtures.Schemas))
	g.fixtures.Schemas[name] = block
	return smttest.DatumFixture{Schema: name, Payload: payload}
}

func (g *generator) header(name string, schema *connect.Schema) smttest.DatumFixture {
	header := g.datum(schema, g.Value(schema), true)
	header.Name = name
	return header
}

func (g *generator) add(r smttest.RecordFixture) {
	name := strconv.Itoa(len(g.ask.Inputs))
	g.fixtures.Records[name] = r
	g.ask.Inputs = append(g.ask.Inputs, name)
}

// records adds records whose key or value, as suffix says, has the given schema, or is the same data without one, or is null.
func (g *generator) records(subject *connect.Schema) {
	g.subject = subject
	other, isSink := g.Schema(1), g.OneIn(2)
	for i := range 7 {
		r := smttest.RecordFixture{Topic: g.topic(), Key: g.datum(other, g.Value(other), !g.OneIn(4))}
		if i < 6 {
			r.Value = g.datum(subject, g.Value(subject), i < 4)
		}
		if g.suffix == "$Key" {
			r.Key, r.Value = r.Value, r.Key
		}
		if isSink {
			r.Partition, r.Offset = new(g.Int32N(9)), new(g.Int64N(1<<40))
		}
		if !g.OneIn(5) {
			r.Timestamp = new(max(g.Instant(), 0))
		}
		for range g.IntN(4) {
			r.Headers = append(r.Headers, g.header(g.pick("h1", "h2", "h3"), g.Primitive()))
		}
		g.add(r)
	}
}

// fields returns the subject's field names, and now and then one that it lacks.
func (g *generator) fields() (names []string) {
	for _, field := range g.subject.Fields {
		names = append(names, field.Name)
	}
	if len(names) == 0 || g.OneIn(8) {
		names = append(names, "missing")
	}
	return names
}
