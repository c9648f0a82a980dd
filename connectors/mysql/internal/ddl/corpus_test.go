//go:build corpus

package ddl_test

import (
	"encoding/json"
	"flag"
	"os"
	"regexp"
	"strings"
	"testing"
)

var (
	corpusPath     = flag.String("corpus", "", `a file with one {"sql": "..."} on each line`)
	corpusReleases = flag.String("releases", "8.4 mariadb", "the servers that oracle it")
)

// TestCorpus checks every statement that a server accepts. Run it with make ddl-corpus.
func TestCorpus(t *testing.T) {
	lines, err := os.ReadFile(*corpusPath)
	if err != nil {
		t.Fatalf("-corpus: %v", err)
	}
	for release := range strings.FieldsSeq(*corpusReleases) {
		t.Run(release, func(t *testing.T) { checkCorpus(t, newOracle(t, release), string(lines)) })
	}
}

func checkCorpus(t *testing.T, o *oracle, lines string) {
	// These options reach beyond the server's own folder.
	external := regexp.MustCompile(`(?i)\b(CONNECTION|DIRECTORY)\s*=?\s*['"]|ENGINE\s*=?\s*(CONNECT|FEDERATED|SPIDER)`)
	var accepted, refused, withheld int
	for line := range strings.Lines(lines) {
		var entry struct{ SQL string }
		if err := json.Unmarshal([]byte(line), &entry); err != nil {
			t.Fatal(err)
		}
		if external.MatchString(entry.SQL) {
			withheld++
		} else if refusal := o.tryCreatingWhatIsMissing(entry.SQL); refusal == nil {
			accepted++
		} else {
			refused++
			t.Logf("refused: %.100q: %.100q", entry.SQL, refusal)
		}
		o.dropEverything()
	}
	t.Logf("the server accepted %d statements and refused %d; %d name outside resources and were not run", accepted, refused, withheld)
	if accepted == 0 {
		t.Error("nothing was checked")
	}
}

// tryCreatingWhatIsMissing creates whatever the server says is missing, until it accepts sql or refuses it for another reason.
func (o *oracle) tryCreatingWhatIsMissing(sql string) (refusal error) {
	var table string
	for range 60 {
		refusal = o.try(sql)
		if refusal == nil {
			return nil
		}
		match := func(pattern string) []string { return regexp.MustCompile(pattern).FindStringSubmatch(refusal.Error()) }
		var remedy string
		if m := match(`(?:Table|Unknown table) '([^.]*)\.([^,]*?)(?:' doesn't|'$|,)`); m != nil {
			table = "`" + m[1] + "`.`" + m[2] + "`"
			o.must("CREATE DATABASE IF NOT EXISTS `" + m[1] + "`")
			remedy = "CREATE TABLE " + table + " (filler_1 INT NOT NULL, filler_2 VARCHAR(9) DEFAULT 'x')"
		} else if m := match(`Unknown database '(.*)'`); m != nil {
			remedy = "CREATE DATABASE `" + m[1] + "`"
		} else if match(`DROP (INDEX )?.PRIMARY`) != nil {
			remedy = "ALTER TABLE " + table + " ADD PRIMARY KEY (filler_1)"
		} else if m := match("(?:Unknown column|Key column|Can't DROP(?: COLUMN| INDEX)?|Key) ['`](.*?)['`]"); m != nil {
			remedy = "ALTER TABLE " + table + " ADD `" + m[1] + "` INT"
			if match(`Can't DROP|Key '`) != nil {
				remedy += ", ADD KEY (`" + m[1] + "`)"
			}
			if regexp.MustCompile(`(?i)DROP\s+FOREIGN`).MatchString(sql) {
				remedy += ", ADD CONSTRAINT `" + m[1] + "` FOREIGN KEY (`" + m[1] + "`) REFERENCES parent (id)"
			}
		} else if m := match(`[Cc]onstraint '(.*)' (?:does not exist|is not found)`); m != nil {
			remedy = "ALTER TABLE " + table + " ADD CONSTRAINT `" + m[1] + "` CHECK (filler_1 > 0)"
		} else if match(`not partitioned|nonpartitioned`) != nil {
			remedy = "ALTER TABLE " + table + " PARTITION BY RANGE (filler_1) (PARTITION p0 VALUES LESS THAN (0), " +
				"PARTITION p1 VALUES LESS THAN (1), PARTITION p2 VALUES LESS THAN (2))"
		}
		if remedy == "" || o.try(remedy) != nil {
			break
		}
	}
	return refusal
}
