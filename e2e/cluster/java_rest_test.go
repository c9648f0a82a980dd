//go:build compat

package cluster

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

var record = flag.Bool("record", false, "store Java's answers to the REST script")

func TestJavaREST(t *testing.T) {
	java := runScript(t, testenv.StartJavaConnect(t, groupOn(testenv.StartKafka(t, nil))))
	if *record {
		var lines strings.Builder
		for _, a := range java {
			lines.WriteString(jsonOf(t, a) + "\n")
		}
		check(t, os.WriteFile(recordedPath, []byte(lines.String()), 0o644))
	}
	compareAnswers(t, java, runScript(t, startWorker(t, groupOn(testenv.StartKafka(t, nil)))))
}
