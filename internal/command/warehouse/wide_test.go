package warehouse

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/inspect"
)

// wideTable has one shard, in which ten ALTERs have each renamed a column and added one.
func wideTable(columns int) *table {
	sh := &shard{identity: [3]string{"east", "shop", "wide"}}
	for alters := range 11 {
		definition, schema := &inspect.Version{Key: []string{"c20"}}, &connect.Schema{}
		members := []member{{"__deleted", json.RawMessage(`"false"`)}, {"__order", json.RawMessage(`"1"`)}}
		for id := range columns + alters {
			f := connect.Field{Name: fmt.Sprint("c", id), Schema: &connect.Schema{Type: connect.TypeInt32, Optional: true}}
			if id < alters {
				f.Name = fmt.Sprint("renamed", id)
			}
			definition.Columns, schema.Fields = append(definition.Columns, inspect.Column{Field: f, ID: id}), append(schema.Fields, f)
			members = append(members, member{f.Name, json.RawMessage("1")})
		}
		sh.versions = append(sh.versions, newVersion(definition, members, schema))
	}
	t := &table{name: "wide", path: "dt=1", shards: []*shard{sh}, roles: roles{deleted: "__deleted", deletedText: "true", order: "__order"}}
	t.findColumns()
	return t
}

// BenchmarkWideTable plans all that hive and verify do. Ten times the columns should take ten times as long.
func BenchmarkWideTable(b *testing.B) {
	for _, columns := range []int{100, 1000} {
		b.Run(fmt.Sprint(columns), func(b *testing.B) {
			for b.Loop() {
				t := wideTable(columns)
				s := &script{dialect: hive{}, table: t, options: &HiveOptions{}}
				for _, step := range []func() error{s.prepare, s.tables, func() error { return s.migrate(t) }} {
					if err := step(); err != nil {
						b.Fatal(err)
					}
				}
				s.job()
				newSubject(t, t.shards[0], 0)
			}
		})
	}
}
