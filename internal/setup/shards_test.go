package setup

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/millrace-cdc/millrace/internal/setup/survey"
)

func TestWhichTablesMerge(t *testing.T) {
	for name, c := range map[string]struct {
		request                  request
		servers, tables, finding string
	}{
		"numbered tables":       {servers: "a.t_0,a.t_1,a.u", tables: "a_t:2 a_u:1", finding: "separate=a.t"},
		"numbered databases":    {servers: "db0.t,db1.t", tables: "db_t:2", finding: "separate=db "},
		"all three at once":     {servers: "a_0.t_0,a_0.t_1|a_1.t_2", tables: "a_t:3"},
		"two numbers":           {servers: "a.t_2024_01,a.t_2024_02", tables: "a_t:2"},
		"one name on two hosts": {servers: "a.t|a.t", tables: "a_t:2"},
		"a single number":       {servers: "a.oauth2,s3.t", tables: "a_oauth2:1 s3_t:1"},
		"versions":              {servers: "a.t_v1,a.t_v2,a.u_v2_0,a.u_v2_1", tables: "a_u_v2:2 a_t_v1:1 a_t_v2:1"},
		"the namespace":         {servers: "lake.t,lake._u,b.t", tables: "b_t:1 lake__u:1 t:1"},
		"other columns":         {servers: "a.t_0,a.t_1 x", tables: "a_t_0:1 a_t_1:1", finding: `merge=a.t : The tables a.t_0, a.t_1 stay apart, because a.t_1 has the column "x"`},
		"but alike by host":     {servers: "a.t_0,a.t_1 x|a.t_0,a.t_1 x", tables: "a_t_0:2 a_t_1:2"},
		"other columns by host": {servers: "a.t|a.t x", tables: "east_a_t:1 west_a_t:1", finding: "merge=a.t"},
		"one odd table":         {servers: "a_0.t,a_0.u,a_1.t,a_1.u x", tables: "a_t:2 a_0_u:1 a_1_u:1", finding: "merge=a.u"},
		"unrelated databases":   {servers: "a1.log,a1.p,a1.q,a2.log,a2.r", tables: "a1_log:1 a1_p:1 a1_q:1 a2_log:1 a2_r:1", finding: "most of their tables differ"},
		"copies":                {servers: "a.t,a.t_0101,a.t_0102", tables: "a_t:1 a_t_0101:1 a_t_0102:1", finding: "a.t exists too"},
		"dated copies":          {servers: "a.t_0,a.t_1,a.t_20240101,a.t_1_0102", tables: "a_t:2 a_t_1_0102:1 a_t_20240101:1", finding: "numbered unlike a.t_0"},
		"dated shards":          {servers: "a.t_202401,a.t_202402", tables: "a_t:2"},
		"--merge of two forms":  {request: request{Merge: []string{"a.t"}}, servers: "a.t_0,a.t_1_2", tables: "a_t:2"},
		"--merge":               {request: request{Merge: []string{"a.t"}}, servers: "a.t,a.t_0,a.t_1 x", tables: "a_t:3"},
		"--separate":            {request: request{Separate: []string{"a.t"}}, servers: "a.t_0,a.t_1", tables: "a_t_0:1 a_t_1:1"},
		"--separate with *":     {request: request{Separate: []string{"*"}}, servers: "a_0.t|a_0.t,a_1.t", tables: "a_1_t:1 east_a_0_t:1 west_a_0_t:1"},
		"a misspelt --merge":    {request: request{Merge: []string{"a.x"}}, servers: "a.t", tables: "a_t:1", finding: `problem merge= : "a.x" is not`},
		"letter case":           {servers: "a.T,a.t", tables: "a_t:1 a_t_2:1", finding: "a.T becomes a_t_2"},
		"topics that collide":   {servers: "a.b_c,a_b.c", tables: "a_b_c:1 a_b_c_2:1", finding: "problem exclude=a_b.c"},
	} {
		t.Run(name, func(t *testing.T) {
			plan := planFor(c.request, servers(c.servers)...)
			if got := tablesOf(plan); got != c.tables {
				t.Errorf("the tables are %s, want %s", got, c.tables)
			}
			expectFinding(t, plan, c.finding)
		})
	}
}

func TestTablesWithOtherKeysStayApart(t *testing.T) {
	s := server("a.t_0 x", "a.t_1 x")
	s.Tables[1].Key = []string{"id", "x"}
	expectFinding(t, planFor(request{}, s), "a.t_0 and a.t_1 have different keys")
}

func TestALaterShardJoinsAndALaterLookAlikeDoesNot(t *testing.T) {
	route := routerOf(t, planFor(request{}, server("a_0.t_0", "a_0.t_1"), server("a_1.t_0")))
	for topic, want := range map[string]string{
		"lake-west.a_17.t_204": "a_t", "lake-east.a_0.u_1": "a_u_1", "lake-east.b_1.t_0": "b_1_t_0", "lake-east.a_0.t_1_old": "a_t_1_old",
		"lake-east.a_0.t_20240101": "a_t_20240101", "lake-east": "", "history.lake-east": "", "lake-other.a_0.t_0": "",
	} {
		if got := route(topic); got != want {
			t.Errorf("%s lands in %q, want %q", topic, got, want)
		}
	}
}

func TestTheRoutersDoWhatThePlanSays(t *testing.T) {
	names := func(stems ...string) *rapid.Generator[string] {
		return rapid.Custom(func(t *rapid.T) string {
			return rapid.SampledFrom(stems).Draw(t, "stem") + rapid.SampledFrom([]string{"", "_0", "_1", "_12", "1", "2", "-1", "_1_2", "_202401"}).Draw(t, "number")
		})
	}
	table := rapid.Custom(func(t *rapid.T) string {
		return names("lake", "db", "db1").Draw(t, "database") + "." + names("t", "T", "t1", "_tx").Draw(t, "table") +
			rapid.SampledFrom([]string{"", "", "", " x"}).Draw(t, "column")
	})
	rapid.Check(t, func(t *rapid.T) {
		var surveys []*survey.Server
		for range rapid.IntRange(1, 3).Draw(t, "servers") {
			surveys = append(surveys, server(rapid.SliceOfNDistinct(table, 1, 12, func(s string) string { return strings.Fields(s)[0] }).Draw(t, "tables")...))
		}
		r := request{Merge: rapid.SampledFrom([][]string{nil, nil, {"*"}}).Draw(t, "merge")}
		plan := planFor(r, surveys...)
		if len(plan.Connectors) == 0 && r.Merge != nil {
			return // There was nothing to merge.
		}
		route, shards, columns := routerOf(t, plan), map[string]int{}, map[string][]string{}
		for _, s := range surveys {
			for _, table := range s.Tables {
				name := route(table.Topic)
				if r.Merge == nil && shards[name] > 0 && !slices.Equal(columns[name], table.Columns) {
					t.Fatalf("%s merges into %s, which has other columns", table.Topic, name)
				}
				shards[name], columns[name] = shards[name]+1, table.Columns
			}
		}
		planned := map[string]int{}
		for _, table := range plan.Tables {
			planned[table.Name] = table.Shards
		}
		if !maps.Equal(shards, planned) {
			t.Fatalf("the routers give %v, and the plan says %v:\n%v", shards, planned, plan.Connectors[len(surveys)])
		}
		for _, s := range surveys {
			slices.Reverse(s.Tables)
		}
		if again := planFor(r, surveys...); !reflect.DeepEqual(again, plan) {
			t.Fatalf("the order of the tables changes the plan to %v", again)
		}
		for _, s := range surveys {
			for i := range s.Tables {
				s.Tables[i].Columns = rapid.SampledFrom([][]string{{"id"}, {"x", "id"}}).Draw(t, "later columns")
			}
		}
		if later := planFor(request{Earlier: configsOf(plan)}, surveys...); len(plan.Connectors) > 0 && tablesOf(later) != tablesOf(plan) {
			t.Fatalf("a later run changes the tables from %s to %s", tablesOf(plan), tablesOf(later))
		}
	})
}

func TestThousandsOfTablesGiveShortConfigsAndFewFindings(t *testing.T) {
	var tables []string
	for i := range 2500 {
		tables = append(tables, fmt.Sprintf("shop_%d.orders_%d", i/50, i), fmt.Sprintf("misc.t%c%c_%d c%d", 'a'+i%26, 'a'+i/26%4, i, i))
	}
	plan := planFor(request{}, server(tables...))
	configs, _ := json.Marshal(plan.Connectors)
	if plan.TableCount != 2501 || plan.Tables[0].Shards != 2500 || len(plan.Findings) > 10 || len(configs) > 4000 || len(plan.Connectors) != 2 {
		t.Errorf("%d tables, %d bytes of configs, and these findings:\n%s", plan.TableCount, len(configs), findingsOf(plan))
	}
}
