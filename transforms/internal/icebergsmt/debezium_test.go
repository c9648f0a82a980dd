package icebergsmt

import (
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connect/connecttest"
	"github.com/millrace-cdc/millrace/transforms/internal/smttest"
)

// TestBesideJavasSink, in e2e/appending, compares the transform with Java's.
func TestDebeziumTransform(t *testing.T) {
	const (
		row = `{"id":1,"note":null,"price":"BM4=","region":"north","qty":2,`
		key = `"source":"shop.orders_0","target":"lake.shop_orders_0","key":{"id":1,"region":null}}}`
	)
	plugin, config := Plugins()[0].(connect.TransformPlugin), connect.Props{"cdc.target.pattern": "lake.{db}_{table}"}
	steps, err := smttest.NewChain(t, Plugins(), smttest.Step(plugin.Class, config))
	smttest.Check(t, err)
	records := smttest.LoadRecords(t)
	for name, parts := range map[string][]string{
		"insert": {`"_cdc":{"op":"I"`, `"offset":null`, key}, "update": {`"op":"U"`, key}, "delete": {row + `"_cdc":{"op":"D"`, key},
		"tombstone": {"null"}, "truncate": {"dropped"}, "heartbeat": {"no change event"},
	} {
		for _, part := range parts {
			if got := smttest.Summary(t, steps, records[name]); !strings.Contains(got, part) {
				t.Errorf("%s: got %s, want %s in it", name, got, part)
			}
		}
	}
	_, err = connecttest.CheckTransform(plugin, config, records["insert"], records["delete"])
	smttest.Check(t, err)
}
