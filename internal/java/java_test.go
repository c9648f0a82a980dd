package java_test

import (
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/java/biginteger"
	"github.com/millrace-cdc/millrace/internal/java/javafmt"
	"github.com/millrace-cdc/millrace/internal/java/javaregex"
	"github.com/millrace-cdc/millrace/internal/java/javatime"
	"github.com/millrace-cdc/millrace/internal/testkit/javatest"
)

func TestSameAsJava(t *testing.T) { javatest.Replay(t, answer) }

func answer(t *testing.T, ask javatest.Question) (answers []string) {
	for _, input := range ask.Inputs {
		answer, err := answerAsJava(t, ask, input)
		if err != nil {
			answer = javatest.Failed
		}
		answers = append(answers, answer)
	}
	return answers
}

func answerAsJava(t *testing.T, ask javatest.Question, input string) (string, error) {
	words := strings.Split(input, " ")
	switch ask.Op {
	case "regex":
		return matchAndReplace(javaregex.CompileRegex, ask, input)
	case "regexFold":
		return matchAndReplace(javaregex.CompileRegexFold, ask, input)
	case "double":
		v, err := strconv.ParseFloat(input, 64)
		return string(javafmt.AppendDouble(nil, v)), err
	case "float":
		v, err := strconv.ParseFloat(input, 32)
		return string(javafmt.AppendFloat(nil, float32(v))), err
	case "decimal":
		n, _ := new(big.Int).SetString(words[0], 10)
		scale, err := strconv.Atoi(words[1])
		unscaled := biginteger.Bytes(n)
		return fmt.Sprintf("%s %x", javafmt.AppendDecimal(nil, unscaled, scale), unscaled), err
	case "date":
		instant, err := strconv.ParseInt(input, 10, 64)
		return string(javatime.MustDateFormat(ask.Pattern).Append(nil, instant)), err
	case "parseDate":
		instant, err := javatime.MustDateFormat(ask.Pattern).Parse(input)
		return strconv.FormatInt(instant.UnixMilli(), 10), err
	case "hashMap":
		return strings.Join(javafmt.HashMapOrder(words), " "), nil
	}
	t.Fatalf("unknown op %q", ask.Op)
	return "", nil
}

func matchAndReplace(compile func(string) (*javaregex.Regex, error), ask javatest.Question, input string) (string, error) {
	re, err := compile(ask.Pattern)
	if err != nil {
		return "", err
	}
	with, err := javaregex.ParseReplacement(re, ask.Replacement)
	if err != nil {
		return "", err
	}
	matches, err := re.Matches(input)
	if err != nil {
		return "", err
	}
	replaced, err := re.ReplaceFirst(input, with)
	return fmt.Sprint(matches, " ", replaced), err
}
