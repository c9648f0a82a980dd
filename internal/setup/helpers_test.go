package setup

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/java/javaregex"
	"github.com/millrace-cdc/millrace/internal/setup/survey"
	"github.com/millrace-cdc/millrace/internal/table/sqlgen"
)

type request = consoleapi.SetupRequest

var hosts = []string{"east", "west", "north"}

// server takes each table as DATABASE.TABLE, followed by any columns that it has besides its key.
func server(tables ...string) *survey.Server {
	s := &survey.Server{Version: "MySQL 8.4.0", TimeZone: "+00:00", Account: "'cdc'@'%'", ReadsAll: true}
	for _, text := range tables {
		words := strings.Fields(text)
		database, table, _ := strings.Cut(words[0], ".")
		s.Tables = append(s.Tables, survey.Table{Database: database, Name: table, Columns: append(words[1:], "id"), Key: []string{"id"}})
		if !slices.ContainsFunc(s.Databases, func(d survey.Database) bool { return d.Name == database }) {
			s.Databases = append(s.Databases, survey.Database{Name: database, Readable: true})
		}
	}
	return s
}

// planFor names the pipeline lake, and gives it a server for each survey and a destination, unless the request has them.
func planFor(r request, surveys ...*survey.Server) consoleapi.SetupPlan {
	r.Name = "lake"
	if r.Servers == nil {
		for i := range surveys {
			r.Servers = append(r.Servers, consoleapi.SetupServer{Address: hosts[i], User: "cdc", Password: "s3cret"})
		}
	}
	if r.Bucket+r.Iceberg == "" {
		r.Iceberg = "https://catalog.example.com"
	}
	p, found := New(r, consoleapi.SetupCluster{Kafka: map[string]string{"bootstrap.servers": "kafka:9092"}})
	if len(found) > 0 {
		return NewPlan(found)
	}
	for i, s := range surveys {
		for t, table := range s.Tables {
			s.Tables[t].Topic = p.sources[i].name + "." + table.Database + "." + table.Name
		}
	}
	return p.Plan(surveys)
}

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// routerOf returns what the sink's transforms do: the name of the table that a topic lands in.
func routerOf(t failer, plan consoleapi.SetupPlan) func(topic string) string {
	t.Helper()
	if len(plan.Connectors) == 0 {
		t.Fatalf("there is no connector: %+v", plan.Findings)
	}
	sink := Config(plan.Connectors[len(plan.Connectors)-1])
	compile := func(key string) *javaregex.Regex {
		re, err := javaregex.CompileRegex(sink[key])
		if err != nil {
			t.Fatalf("%s: %v", key, err)
		}
		return re
	}
	subscribed := compile("topics.regex")
	var steps []func(string) string
	for alias := range strings.SplitSeq(sink["transforms"], ",") {
		re := compile("transforms." + alias + ".regex")
		replacement, _ := javaregex.ParseReplacement(re, sink["transforms."+alias+".replacement"])
		steps = append(steps, func(topic string) string {
			if whole, _ := re.Matches(topic); whole {
				topic, _ = re.ReplaceFirst(topic, replacement)
			}
			return topic
		})
	}
	return func(topic string) string {
		if reads, _ := subscribed.Matches(topic); !reads {
			return ""
		}
		for _, step := range steps {
			topic = step(topic)
		}
		return sqlgen.PlainName(topic)
	}
}

func tablesOf(plan consoleapi.SetupPlan) string {
	var tables []string
	for _, t := range plan.Tables {
		tables = append(tables, fmt.Sprint(t.Name, ":", t.Shards))
	}
	return strings.Join(tables, " ")
}

func findingsOf(plan consoleapi.SetupPlan) (text string) {
	for _, f := range plan.Findings {
		text += fmt.Sprintf("%s %s=%s %s: %s %s\n", f.Severity, f.Field, f.Value, f.Server, f.Text, strings.Join(f.Statements, "; "))
	}
	return text
}

func expectFinding(t *testing.T, plan consoleapi.SetupPlan, want string) {
	t.Helper()
	if got := findingsOf(plan); !strings.Contains(got, want) {
		t.Errorf("the findings lack %q:\n%s", want, got)
	}
	if blocked := slices.ContainsFunc(plan.Findings, Blocks); blocked != (len(plan.Connectors) == 0) {
		t.Errorf("%d connectors go with these findings:\n%s", len(plan.Connectors), findingsOf(plan))
	}
}
