package converters

import (
	"encoding/base64"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/testkit/javatest"
)

// How a golden file writes a Kafka null, and bytes that are not UTF-8.
const nullText, base64Prefix = "NULL", "base64:"

func TestSameAsJava(t *testing.T) { javatest.Replay(t, answer) }

func answer(t *testing.T, ask javatest.Question) (answers []string) {
	from, fromErr := ask.Plugins[0].Instance(t, Plugins())
	to, toErr := ask.Plugins[1].Instance(t, Plugins())
	for _, input := range ask.Inputs {
		answer := javatest.Failed
		if fromErr == nil && toErr == nil {
			answer = convert(from.(connect.Converter), to.(connect.Converter), inputBytes(t, input))
		}
		answers = append(answers, answer)
	}
	return answers
}

func inputBytes(t *testing.T, input string) []byte {
	if input == nullText {
		return nil
	}
	encoded, ok := strings.CutPrefix(input, base64Prefix)
	if !ok {
		return []byte(input)
	}
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func convert(from, to connect.Converter, data []byte) string {
	schema, v, err := from.Decode(&connect.Arena{}, "t", data)
	if err != nil {
		return javatest.Failed
	}
	const earlier = "earlier bytes"
	out, null, err := to.Encode([]byte(earlier), "t", schema, v)
	text, kept := strings.CutPrefix(string(out), earlier)
	switch {
	case !kept:
		return "Encode did not append"
	case err != nil:
		return javatest.Failed + text
	case null:
		return nullText + text
	case !utf8.ValidString(text):
		return base64Prefix + base64.StdEncoding.EncodeToString([]byte(text))
	}
	return text
}
