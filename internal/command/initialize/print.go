package initialize

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/millrace-cdc/millrace/internal/command/terminal"
	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/setup"
	"github.com/millrace-cdc/millrace/internal/table/sqlgen"
)

const (
	shownTables = 12
	lineWidth   = 100
)

type printer struct {
	out     io.Writer
	options *options
}

// paragraph breaks text at spaces, and indents the lines after the first.
func (p printer) paragraph(text string) {
	width := 0
	for i, word := range strings.Split(terminal.Lines(text, " "), " ") {
		word = strings.TrimSuffix(word, "\n")
		switch {
		case i == 0:
		case width+1+len(word) > lineWidth:
			word, width = "\n  "+word, 0
		default:
			word = " " + word
		}
		width += len(word)
		fmt.Fprint(p.out, word)
	}
	fmt.Fprintln(p.out)
}

func (p printer) tables(plan *consoleapi.SetupPlan) {
	for _, s := range plan.Servers {
		fmt.Fprintf(p.out, "%s is %s, with %s", s.Address, s.Version, terminal.Count(s.Tables, "table"))
		if len(s.Databases) > 0 {
			fmt.Fprint(p.out, " in ", terminal.List(s.Databases))
		}
		fmt.Fprintln(p.out)
	}
	if plan.TableCount == 0 {
		return
	}
	columns := tabwriter.NewWriter(p.out, 0, 0, 3, ' ', 0)
	fmt.Fprintln(columns, "\nTABLE\tFROM")
	for _, t := range plan.Tables[:min(len(plan.Tables), shownTables)] {
		from := t.First
		if t.Shards > 1 {
			from = fmt.Sprintf("%d shards, %s to %s", t.Shards, t.First, t.Last)
		}
		fmt.Fprintf(columns, "%s\t%s\n", t.Name, terminal.Line(from))
	}
	_ = columns.Flush() // Like the other writes, it fails only if no one reads.
	if plan.TableCount > shownTables {
		fmt.Fprintf(p.out, "and %d more\n", plan.TableCount-shownTables)
	}
}

func (p printer) findings(findings []consoleapi.SetupFinding) {
	for _, f := range findings {
		heading := strings.ToUpper(string(f.Severity[:1])) + string(f.Severity[1:])
		if f.Server != "" {
			heading += " on " + f.Server
		}
		fmt.Fprintln(p.out)
		p.paragraph(heading + ": " + f.Text)
		for _, statement := range f.Statements {
			fmt.Fprintf(p.out, "    %s;\n", terminal.Line(statement))
		}
		if hint := hintFor(f); hint != "" {
			fmt.Fprintln(p.out, " ", hint)
		}
	}
}

// hintFor names the flag that mends or overrules a finding.
func hintFor(f consoleapi.SetupFinding) string {
	switch {
	case f.Variable != "":
		return "To give this server a password of its own, set " + f.Variable
	case f.Field == "":
		return ""
	case f.Value != "":
		purposes := map[string]string{"merge": "To merge them anyway", "separate": "To keep them apart", "exclude": "To leave it out"}
		return purposes[f.Field] + ", add " + flagOf(f.Field) + " " + terminal.Word(f.Value)
	case f.Severity == consoleapi.SetupMissing && f.Field == destination:
		return "Add --iceberg or --bucket"
	case f.Severity == consoleapi.SetupMissing:
		return "Add " + flagOf(f.Field)
	}
	return "See " + flagOf(f.Field)
}

func (p printer) files(paths map[outcome][]string) {
	fmt.Fprintln(p.out)
	for _, o := range []outcome{written, unchanged, kept} {
		if len(paths[o]) > 0 {
			fmt.Fprintln(p.out, o, terminal.List(paths[o]))
		}
	}
}

func (p printer) nextSteps(plan *consoleapi.SetupPlan, dev *consoleapi.DevServers) {
	o := p.options
	var variables, connectors []string
	for _, secret := range plan.Secrets {
		variables = append(variables, secret.Variable)
	}
	if len(variables) > 0 {
		p.paragraph("The files hold no password. The next command takes " + setup.Some(variables) + " from the workers' environment or its own, or asks.")
	}
	cluster := o.api.Repeat()
	if o.request.Bucket != "" && !strings.HasPrefix(o.request.Catalog, "thrift:") {
		for _, connector := range plan.Connectors {
			connectors = append(connectors, connector.Name)
		}
		fmt.Fprintf(p.out, "\nOnce files have landed, make a typed view TABLE_latest of each table (for Hive or Spark, change --dialect):\n"+
			"    millrace hive %s%s%s --dialect duckdb | duckdb %s.db\n", strings.Join(connectors, " "), cluster, p.hiveFlags(plan, dev), o.request.Name)
	}
	if dev != nil && setup.Config(plan.Connectors[len(plan.Connectors)-1])["iceberg.catalog.uri"] == dev.Catalog {
		fmt.Fprintf(p.out, "\nOnce it runs, DuckDB reads the tables as lake.%s.TABLE, after this statement:\n"+
			"    ATTACH '' AS lake (TYPE iceberg, ENDPOINT '%s', AUTHORIZATION_TYPE 'none');\n", cmp.Or(o.request.Namespace, sqlgen.PlainName(o.request.Name)), dev.Catalog)
	}
	fmt.Fprintf(p.out, "\nStart the pipeline with:\n    millrace apply %s%s\n", terminal.Word(o.dir), cluster)
}

// hiveFlags tells millrace hive about the workers, or DuckDB where millrace dev keeps the bucket.
func (p printer) hiveFlags(plan *consoleapi.SetupPlan, dev *consoleapi.DevServers) string {
	sink := setup.Config(plan.Connectors[len(plan.Connectors)-1])
	switch bucket := sink["s3.bucket.name"]; {
	case dev != nil && sink["store.url"] == dev.Store && slices.Contains(dev.Buckets, bucket):
		return " --location " + terminal.Word(filepath.Join(dev.BucketsFolder, bucket))
	case dev != nil:
		return ""
	case p.options.workerFile != "":
		return " --worker " + terminal.Word(p.options.workerFile)
	}
	return " --worker WORKER.properties"
}
