package setup

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/java/javaregex"
	"github.com/millrace-cdc/millrace/internal/setup/survey"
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
	subscribed, err := javaregex.CompileRegex(sink["topics.regex"])
	if err != nil {
		t.Fatalf("topics.regex: %v", err)
	}
	routers := compileRouters(sink)
	return func(topic string) string {
		reads, _ := subscribed.Matches(topic)
		return when(reads, place(routers, topic).table)
	}
}

// servers takes a bar between servers, and a comma between tables.
func servers(text string) (surveys []*survey.Server) {
	for tables := range strings.SplitSeq(text, "|") {
		surveys = append(surveys, server(strings.Split(tables, ",")...))
	}
	return surveys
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
