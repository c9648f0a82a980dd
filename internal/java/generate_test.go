package java_test

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/java/javatime"
	"github.com/millrace-cdc/millrace/internal/testkit/javatest"
)

func TestGeneratedDatesAndNumbersMatchJava(t *testing.T) {
	javatest.ReplayGenerated(t, 400, generate, answer)
}

// readablePatterns have a year of four digits, since Java reads one of two by today's date.
var readablePatterns = []string{
	"yyyy-MM-dd HH:mm:ss.SSS", "yyyyMMddHHmmss", "d/M/yyyy h:m a", "EEE, dd MMM yyyy kk:mm Z", "yyyy.DDD KK aa z", "MMMM d, yyyy G XXX", "HH'h'mm''",
}

func generate(seed int) (ask javatest.Question) {
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	instant := func() int64 { // from the year 855 on
		return random.Int64N(1<<(30+random.IntN(18)))*int64(1-2*random.IntN(2))%(1<<45) + random.Int64N(2)*random.Int64N(1<<47)
	}
	ask.Op = []string{"date", "parseDate", "double", "float"}[seed%4]
	ask.Pattern = readablePatterns[random.IntN(len(readablePatterns))]
	if ask.Op == "date" {
		ask.Pattern = ""
		for range 6 {
			const letters = "GyYMLwWDdFEuaHkKhmsSzZ"
			ask.Pattern += strings.Repeat(string(letters[random.IntN(len(letters))]), 1+random.IntN(4)) + []string{"-", " ", "'T'", "''"}[random.IntN(4)]
		}
	}
	for range 10 {
		var input string
		switch ask.Op {
		case "date":
			input = strconv.FormatInt(instant(), 10)
		case "parseDate":
			text := javatime.MustDateFormat(ask.Pattern).Append(nil, instant()%(1<<45))
			// Only Java checks the weekday, and a fraction with fewer digits differs on purpose.
			if at := random.IntN(len(text)); random.IntN(2) == 0 && !strings.Contains(ask.Pattern, "E") && (at < 20 || !strings.Contains(ask.Pattern, "S")) {
				text[at] = "0123456789 x"[random.IntN(12)]
			}
			input = string(text)
		case "double":
			input = strconv.FormatFloat(math.Ldexp(random.Float64(), random.IntN(2090)-1070), 'g', random.IntN(18)+1, 64)
		default:
			input = strconv.FormatFloat(math.Ldexp(random.Float64(), random.IntN(270)-145), 'g', random.IntN(9)+1, 32)
		}
		ask.Inputs = append(ask.Inputs, input)
	}
	return ask
}
