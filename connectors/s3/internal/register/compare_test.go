package register

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/catalog"
)

func TestCompare(t *testing.T) {
	a, b, c := catalog.Column{Name: "a", Type: "int"}, catalog.Column{Name: "b", Type: "string"}, catalog.Column{Name: "c", Type: "boolean"}
	orders := func() *catalog.Table {
		return &catalog.Table{
			Name: "orders", Columns: []catalog.Column{a, b}, PartitionKeys: []catalog.Column{{Name: "dt", Type: "string"}},
			Parameters: map[string]string{connectorParameter: "warehouse", directoryParameter: "b/orders/"},
		}
	}
	type pair = func(wanted, existing *catalog.Table)
	for name, test := range map[string]struct {
		edit   pair
		action action
		// result is the columns afterwards, or a part of the error.
		result string
	}{
		"the same":       {func(_, e *catalog.Table) { e.Parameters["comment"] = "mine" }, keep, "[{a int} {b string}]"},
		"another order":  {func(w, _ *catalog.Table) { w.Columns = []catalog.Column{b, a} }, keep, "[{a int} {b string}]"},
		"a new column":   {func(w, _ *catalog.Table) { w.Columns = []catalog.Column{c, a, b} }, alter, "[{a int} {b string} {c boolean}]"},
		"a lost column":  {func(w, _ *catalog.Table) { w.Columns = w.Columns[1:] }, alter, "[{b string}]"},
		"a new type":     {func(w, _ *catalog.Table) { w.Columns[0].Type = "bigint" }, alter, "[{a bigint} {b string}]"},
		"a new format":   {func(w, _ *catalog.Table) { w.Format.SerDe = "other" }, alter, "[{a int} {b string}]"},
		"a new property": {func(w, _ *catalog.Table) { w.Parameters["avro.schema.literal"] = "{}" }, alter, "[{a int} {b string}]"},
		"a new query":    {func(w, e *catalog.Table) { w.Query, e.Query, w.Columns = "b", "a", []catalog.Column{b, a} }, alter, "[{b string} {a int}]"},
		"no mark":        {func(_, e *catalog.Table) { e.Parameters = nil }, keep, "was not made by a sink"},
		"another sink":   {func(_, e *catalog.Table) { e.Parameters[connectorParameter] = "other" }, keep, "belongs to the sink other"},
		"another place":  {func(_, e *catalog.Table) { e.Parameters[directoryParameter] = "c/orders/" }, keep, "for the directory c/orders/, not for b/orders/"},
		"a view":         {func(_, e *catalog.Table) { e.Query = "a" }, keep, "the view orders should be a table"},
		"new partitions": {func(w, _ *catalog.Table) { w.PartitionKeys[0].Name = "day" }, keep, "has other partition columns"},
	} {
		wanted, existing := orders(), orders()
		test.edit(wanted, existing)
		action, after, err := compare(wanted, existing)
		result := fmt.Sprint(err)
		if err == nil {
			result = fmt.Sprint(after.Columns)
		}
		if action != test.action || !strings.Contains(result, test.result) || err != nil && !errors.Is(err, errClash) {
			t.Errorf("%s: got action %d and %s", name, action, result)
		}
	}

	existing := orders()
	existing.Columns = existing.Columns[:1]
	existing.Parameters["comment"], existing.Parameters[sparkSchemaPrefix+".part.0"] = "mine", "{}"
	if _, after, _ := compare(orders(), existing); len(after.Parameters) != 3 || after.Parameters["comment"] != "mine" {
		t.Errorf("an altered table has the parameters %v", after.Parameters)
	}
}

type settings struct{ config Config }

func (s *settings) Define(d *connect.ConfigDef) { s.config.Define(d, true) }

func TestSettings(t *testing.T) {
	const uri = "thrift://hms:9083"
	for want, props := range map[string]connect.Props{
		"<nil>":                       {urisSetting: uri + ", " + uri, databaseSetting: "ODS"},
		"required with a catalog":     {glueSetting: "true"},
		"needs a catalog":             {databaseSetting: "ods"},
		"a sink keeps one catalog":    {urisSetting: uri, glueSetting: "true", databaseSetting: "ods"},
		"expected thrift://HOST:PORT": {urisSetting: "hms:9083", databaseSetting: "ods"},
		"letters, digits":             {urisSetting: uri, databaseSetting: "o.ds"},
		"needs " + glueSetting:        {endpointSetting: "http://127.0.0.1:1"},
	} {
		if err := connect.Parse(&settings{}, props); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%v gives %v, want %q", props, err, want)
		}
	}
}
