package setup

import (
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/consoleapi"
)

func configsOf(plan consoleapi.SetupPlan) map[string]map[string]string {
	configs := map[string]map[string]string{}
	for _, connector := range plan.Connectors {
		configs[connector.Name] = Config(connector)
	}
	return configs
}

func TestALaterRunMovesATableOnlyIfAsked(t *testing.T) {
	const moves = "Shards move"
	for name, c := range map[string]struct {
		first, second                  request
		before, after, tables, finding string
	}{
		"one shard is altered":    {before: "a.t_0,a.t_1", after: "a.t_0,a.t_1 x", tables: "a_t:2", finding: `stay merged as a.t, although a.t_1 has the column "x"`},
		"one server is altered":   {before: "a.t|a.t", after: "a.t|a.t x", tables: "a_t:2", finding: "stay merged, although"},
		"a later table":           {before: "a.t|a.t", after: "a.t,a.u|a.t,a.u x", tables: "a_t:2 a_u:2"},
		"one shard is left":       {before: "a_0.t_0,a_1.t_1", after: "a_0.t_0", tables: "a_t:1"},
		"copies outnumber shards": {before: "a.t_0,a.t_1", after: "a.t_0,a.t_1,a.t_1_1,a.t_1_2,a.t_1_3", tables: "a_t:2 a_t_1_1:1 a_t_1_2:1 a_t_1_3:1"},
		"shards have become alike": {
			before: "a.t_0,a.t_1 x", after: "a.t_0 x,a.t_1 x", tables: "a_t_0:1 a_t_1:1", finding: "merge=a.t : The tables a.t_0, a.t_1 stay apart, because the pipeline already has",
		},
		"a second database":         {before: "a_0.t", after: "a_0.t,a_1.t", tables: "a_0_t:1 a_1_t:1", finding: "merge=a "},
		"a new server":              {before: "a.t_0,a.t_1|b.u", after: "a.t_0,a.t_1|b.u|a.t_2,c.v_0,c.v_1", tables: "a_t:3 c_v:2 b_u:1"},
		"a newly captured database": {first: request{Databases: []string{"a"}}, before: "a.t", after: "a.t,b.u_0,b.u_1", tables: "b_u:2 a_t:1"},
		"newly captured tables":     {first: request{Exclude: []string{"a.x", "a.u_*"}}, before: "a.t", after: "a.t,a.u_0,a.u_1", tables: "a_u:2 a_t:1"},
		"--separate is left out":    {first: request{Separate: []string{"a.t"}}, before: "a.t|a.t", after: "a.t|a.t", tables: "east_a_t:1 west_a_t:1"},
		"--merge is added": {
			second: request{Merge: []string{"a.t"}}, before: "a.t_0,a.t_1 x", after: "a.t_0,a.t_1 x", tables: "a_t:2", finding: moves + " to another table: from a_t_0 to a_t, a_t_1 to a_t.",
		},
		"--separate is added": {second: request{Separate: []string{"a.t"}}, before: "a.t_0,a.t_1", after: "a.t_0,a.t_1", tables: "a_t_0:1 a_t_1:1", finding: moves},
		"a name is taken":     {before: "a.T", after: "a.T,a.t", tables: "a_t:1 a_t_2:1", finding: moves},
	} {
		t.Run(name, func(t *testing.T) {
			c.second.Earlier = configsOf(planFor(c.first, servers(c.before)...))
			plan := planFor(c.second, servers(c.after)...)
			if got := tablesOf(plan); got != c.tables {
				t.Errorf("the tables are %s, want %s", got, c.tables)
			}
			expectFinding(t, plan, c.finding)
			if strings.Contains(findingsOf(plan), moves) != strings.Contains(c.finding, moves) {
				t.Errorf("no table should move:\n%s", findingsOf(plan))
			}
		})
	}
}
