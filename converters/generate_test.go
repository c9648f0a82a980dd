package converters

import (
	"slices"
	"strconv"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/jsoncodec"
	"github.com/millrace-cdc/millrace/internal/testkit/javatest"
	"github.com/millrace-cdc/millrace/internal/testkit/randomdata"
)

const (
	jsonClass       = "org.apache.kafka.connect.json.JsonConverter"
	replaceNullsKey = "replace.null.with.default"
)

func TestGeneratedDataMatchesJava(t *testing.T) {
	javatest.ReplayGenerated(t, 400, func(seed int) javatest.Question { return generate(t, seed) }, answer)
}

// generate avoids the cases in which we differ from Java on purpose: maps; bytes and milliseconds in StringConverter;
// and dates before 1970 and nulls that have a default in headers.
func generate(t *testing.T, seed int) javatest.Question {
	random := randomdata.New(seed)
	flag := func() string { return strconv.FormatBool(random.OneIn(2)) }
	// Where the setting is left out, Java is run with false, which is our default.
	nulls := func() connect.Props {
		return randomdata.Pick(random, connect.Props{}, connect.Props{replaceNullsKey: "true"}, connect.Props{replaceNullsKey: "false"})
	}
	writer := []javatest.Plugin{
		{Class: stringClass},
		{Class: headerClass},
		{Class: jsonClass, Config: nulls().With(connect.Props{"schemas.enable": flag(), "decimal.format": randomdata.Pick(random, "BASE64", "numeric")})},
	}[min(seed%4, 2)]
	isText := seed%4 == 0
	isHeader := seed%4 == 1
	random.After1970, random.NoNullWithDefault = isHeader, isHeader
	random.WholeSeconds = isText
	schema := random.Schema(2)
	for holds(schema, func(s *connect.Schema) bool {
		return s.Type == connect.TypeMap || isText && s.Type == connect.TypeBytes && s.Name == ""
	}) {
		schema = random.Schema(2)
	}
	reader := javatest.Plugin{Class: jsonClass, Config: nulls()}
	ask := javatest.Question{Op: "convert", Plugins: []javatest.Plugin{reader, writer}}
	for range 4 {
		text, err := jsoncodec.NewEncoder(jsoncodec.Options{}).AppendEnvelope(nil, schema, random.Value(schema))
		check(t, err)
		ask.Inputs = append(ask.Inputs, string(text))
	}
	return ask
}

func holds(schema *connect.Schema, wanted func(*connect.Schema) bool) bool {
	return schema != nil && (wanted(schema) || holds(schema.Values, wanted) ||
		slices.ContainsFunc(schema.Fields, func(f connect.Field) bool { return holds(f.Schema, wanted) }))
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
