package state

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// replay reads records written as key=value, where no value is a tombstone.
func replay(records ...string) (*configLog, []error) {
	log := newConfigLog()
	var errs []error
	for offset, record := range records {
		key, text, hasValue := strings.Cut(record, "=")
		var value []byte
		if hasValue {
			value = []byte(text)
		}
		if err := log.apply(int64(offset), key, value); err != nil {
			errs = append(errs, err)
		}
	}
	return log, errs
}

func describe(s *Snapshot) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(s.Connectors)) {
		c := s.Connectors[name]
		parts = append(parts, fmt.Sprint(name, " ", c.Target, " ", c.Config, " ", c.Tasks))
	}
	return strings.Join(parts, "; ")
}

func TestRecordsAsJavaAndCompactionLeaveThem(t *testing.T) {
	const (
		connector, task0, task1 = `connector-a-1={"properties":{"k":"v"}}`, `task-a-1-0={"properties":{"n":"0"}}`, `task-a-1-1={"properties":{"n":"1"}}`
		commit, stopped         = `commit-a-1={"tasks":2}`, `target-state-a-1={"state":"PAUSED","state.v2":"STOPPED"}`
		withoutTasks            = "a-1 STARTED map[k:v] []"
	)
	for name, c := range map[string]struct {
		records []string
		want    string
	}{
		"committed tasks":               {[]string{connector, task0, task1, commit}, "a-1 STARTED map[k:v] [map[n:0] map[n:1]]"},
		"tasks wait for their commit":   {[]string{connector, task0, task1}, withoutTasks},
		"a task was compacted away":     {[]string{connector, task1, commit}, withoutTasks},
		"the config follows its commit": {[]string{task0, task1, commit, connector}, withoutTasks},
		"deleted and created again":     {[]string{connector, task0, task1, commit, stopped, "connector-a-1", "target-state-a-1", connector}, withoutTasks},
		"deleted":                       {[]string{connector, task0, task1, commit, "connector-a-1"}, ""},
		"the state precedes the config": {[]string{stopped, connector}, "a-1 STOPPED map[k:v] []"},
		"a state from before STOPPED":   {[]string{connector, `target-state-a-1={"state":"PAUSED"}`}, "a-1 PAUSED map[k:v] []"},
		"a null from an older worker":   {[]string{`connector-a-1={"properties":{"k":"v","gone":null}}`}, withoutTasks},
	} {
		if log, errs := replay(c.records...); describe(log.snapshot()) != c.want || errs != nil {
			t.Errorf("%s: got %q, %v; want %q", name, describe(log.snapshot()), errs, c.want)
		}
	}
}

func TestABadRecordChangesNothingAndShowsNoSecret(t *testing.T) {
	const good = `connector-a={"properties":{"k":"v"}}`
	for _, bad := range []string{
		`connector-a=hush`, `connector-a={"properties":{"password":["hush"]}}`, `connector-a={}`, `task-a={"properties":{}}`, `commit-a`,
		`target-state-a={"state":"ASLEEP"}`, `session-key={"key":"hush!"}`, `other={}`,
	} {
		log, errs := replay(good, bad)
		if len(errs) != 1 || strings.Contains(errs[0].Error(), "hush") || describe(log.snapshot()) != "a STARTED map[k:v] []" {
			t.Errorf("%s: got %q, %v", bad, describe(log.snapshot()), errs)
		}
	}
}

// Workers rejoin on WorkOffset alone, so it must move whenever the set of work does.
func TestWorkOffsetFollowsEveryChangeOfWork(t *testing.T) {
	kinds := []string{
		`connector-a={"properties":{}}`, `connector-a`, `task-a-0={"properties":{}}`, `task-a-1={"properties":{}}`, `commit-a={"tasks":0}`,
		`commit-a={"tasks":1}`, `commit-a={"tasks":2}`, `commit-a={"tasks":2000000000}`, `target-state-a={"state":"PAUSED"}`, `tasks-fencing-a={"task-count":1}`,
	}
	rapid.Check(t, func(t *rapid.T) {
		records := rapid.SliceOfN(rapid.SampledFrom(kinds), 1, 20).Draw(t, "records")
		before, _ := replay(records[:len(records)-1]...)
		after, errs := replay(records...)
		changed := !slices.Equal(before.snapshot().Work(), after.snapshot().Work())
		if errs != nil || after.offset != int64(len(records)) || changed && after.workOffset != after.offset {
			t.Fatalf("%+v, %v", after.snapshot(), errs)
		}
	})
}
