package move

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/command/restclient"
)

// scenario is a move from Java, and where it must end.
type scenario struct {
	initial state
	prepare func(*world)
	// staysOnJava means that the connector fails on Millrace.
	staysOnJava bool
	final       state
}

var scenarios = map[string]scenario{
	"running":        {initial: running, final: running},
	"paused":         {initial: paused, final: paused},
	"stopped":        {initial: stopped, final: stopped},
	"failed":         {initial: failed, final: running},
	"shared offsets": {initial: running, final: running, prepare: func(w *world) { w.millrace.stored = w.java.stored }},
	"fails there":    {initial: running, final: running, staysOnJava: true, prepare: func(w *world) { w.millrace.failsAfter = 1 }},
}

func (s scenario) start(t *testing.T, seed int) (*world, connect.Props) {
	w := newWorld(t, uint64(seed), s.initial)
	if s.prepare != nil {
		s.prepare(w)
	}
	return w, maps.Clone(w.java.config)
}

// finish runs the command once more if the last run has failed, and checks the end.
func (s scenario) finish(w *world, config connect.Props, err error, context ...any) {
	w.t.Helper()
	if err != nil {
		w.pass(w.random.IntN(3))
		_, err = w.move(w.java, w.millrace)
	}
	if (err != nil) != s.staysOnJava {
		w.t.Fatalf("%v: the last run ends with %v after %q", context, err, w.changes)
	}
	if s.staysOnJava {
		w.wantOnlyOn(w.java, s.final, config, context...)
	} else {
		w.wantOnlyOn(w.millrace, s.final, config, context...)
	}
}

func TestAKillOrALostReplyAtAnyStepIsMendedByTheNextRun(t *testing.T) {
	tryFaults(t, func(scenario string, f fault, isChange bool) bool {
		return isChange && (f == killAfter || scenario == "running" && (f == lostReply || f == forbidden))
	})
}

// tryFaults moves the connector once for each scenario, request and fault that is chosen.
func tryFaults(t *testing.T, isChosen func(scenario string, f fault, isChange bool) bool) {
	for name, s := range scenarios {
		synctest.Test(t, func(t *testing.T) {
			w, config := s.start(t, 1)
			_, err := w.move(w.java, w.millrace)
			requests := w.requests
			s.finish(w, config, err, name)
			if name == "shared offsets" && slices.ContainsFunc(w.changes, func(c string) bool { return strings.HasPrefix(c, "PATCH") }) {
				t.Errorf("equal offsets were written, which erases their metadata: %q", w.changes)
			}
			isChange := w.isChange
			for at := 1; at <= requests; at++ {
				for fault := killBefore; fault < faults; fault++ {
					if !isChosen(name, fault, isChange[at]) {
						continue
					}
					w, config := s.start(t, 1)
					w.faultAt, w.fault = at, fault
					_, err := w.move(w.java, w.millrace)
					s.finish(w, config, err, name, "fault", fault, "at request", at)
				}
			}
		})
	}
}

func TestFaultyRunsInBothDirectionsNeverRunItTwice(t *testing.T) { tryFaultyRuns(t, 12) }

func tryFaultyRuns(t *testing.T, seeds int) {
	for seed := range seeds {
		synctest.Test(t, func(t *testing.T) {
			names := slices.Sorted(maps.Keys(scenarios))
			name := names[seed%len(names)]
			s := scenarios[name]
			w, config := s.start(t, seed)
			for range 4 {
				from, to := w.java, w.millrace
				if w.random.IntN(3) == 0 {
					from, to = to, from
				}
				w.faultAt, w.fault = 1+w.random.IntN(90), killBefore+fault(w.random.IntN(int(faults-1)))
				_, _ = w.move(from, to)
				w.pass(w.random.IntN(3))
			}
			_, err := w.move(w.java, w.millrace) // It may only finish a move in the other direction.
			s.finish(w, config, err, name, "seed", seed)
		})
	}
}

func TestAMoveThatCannotWorkChangesNothing(t *testing.T) {
	debezium := func(offset map[string]any) func(*world) {
		return func(w *world) {
			w.idle, w.java.config["connector.class"] = true, "io.debezium.connector.mysql.MySqlConnector"
			w.java.stored[partition] = offset
		}
	}
	for _, c := range []struct {
		want    string
		prepare func(*world)
		props   []connect.Props
	}{
		{want: "Switch the whole cluster", prepare: func(w *world) { w.java.server["version"] = "3.4.1" }},
		{want: "different Kafka clusters", prepare: func(w *world) { w.java.server["kafka_cluster_id"] = "other" }},
		{want: "both URLs show", prepare: func(w *world) { w.millrace.config, w.millrace.wanted = connect.Props{"name": "c"}, stopped }},
		{want: "two workers of one cluster", prepare: func(w *world) { w.millrace.routes = w.java.routes }},
		{want: "neither cluster", prepare: func(w *world) { w.java.config = nil }},
		{want: "--worker FILE", prepare: func(w *world) { delete(w.java.config, "value.converter") }},
		{want: "millrace.source.order: Java would ignore it", prepare: func(w *world) {
			w.java.server, w.millrace.server, w.java.config["millrace.source.order"] = w.millrace.server, w.java.server, "true"
		}},
		{want: "only Kafka shows", prepare: func(w *world) { w.java.config["connector.class"], w.java.config["topics"] = "Eager", "t" }},
		{want: "inside its snapshot", prepare: debezium(map[string]any{"file": "b.1", "pos": 4, "snapshot": "INITIAL"})},
		{want: "has not committed an offset", prepare: debezium(nil)},
		{want: "database.password: wrong password [hidden]", prepare: func(w *world) {
			w.java.config["database.password"], w.millrace.problems = "hunter22", map[string]string{"database.password": "wrong password hunter22"}
		}},
		{want: "run the command with those two URLs", prepare: func(w *world) {
			w.millrace.config, w.millrace.wanted, w.java.config = connect.Props{markKey: "RUNNING from http://third"}, stopped, nil
		}},
		{
			want: "runs exactly once", props: []connect.Props{{"exactly.once.source.support": "enabled"}},
			prepare: func(w *world) { w.millrace.problems = map[string]string{"exactly.once.support": "not here"} },
		},
		{
			want: "inherits the secret value.converter.basic.auth.user.info", props: []connect.Props{{"value.converter.basic.auth.user.info": "u:hunter22"}},
			prepare: func(w *world) { delete(w.java.config, "value.converter") },
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t, 1, running)
			c.prepare(w)
			out, err := w.move(w.java, w.millrace, c.props...)
			all := fmt.Sprint(out, err)
			if err == nil || !strings.Contains(all, c.want) || len(w.changes) > 0 || strings.Contains(all, "hunter22") || strings.Contains(all, "user:secret") {
				t.Errorf("want %q and no change; got %s after %q", c.want, all, w.changes)
			}
		})
	}
}

func TestAPlaceholderThatTheTargetCannotFillInStopsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 1, running)
		w.java.config["table.include.list"], w.millrace.unresolved = "${file:/tables:list}", []string{"table.include.list"}
		config := maps.Clone(w.java.config)
		_, err := w.move(w.java, w.millrace)
		if !strings.Contains(fmt.Sprint(err), "table.include.list: its config providers") || strings.Contains(fmt.Sprint(w.changes), "/stop") {
			t.Errorf("got %v after %q", err, w.changes)
		}
		w.wantOnlyOn(w.java, running, config)
		w.millrace.unresolved = nil
		_, err = w.move(w.java, w.millrace)
		w.wantOnlyOn(w.millrace, running, config, err)
	})
}

func TestAnEditDuringTheMoveIsNotLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 1, running)
		edited := w.java.config.With(connect.Props{"column.exclude.list": "card"})
		w.whileAsking = func() { w.java.config = edited }
		_, err := w.move(w.java, w.millrace)
		w.wantOnlyOn(w.java, running, edited, err)
	})
}

func TestDebeziumGetsNoOffsetThatItWouldMisread(t *testing.T) {
	for want, extra := range map[string]map[string]any{
		"loading tables in chunks": {"millrace_snapshot": `{"Requests":[{"Tables":[{}]}]}`},
		"set a table aside":        {"millrace_set_aside": "shop.t"},
		"only on Millrace, a NULL": {},
	} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t, 1, running)
			from, to := w.java, w.millrace
			from.server, to.server, w.idle = to.server, from.server, true
			from.config["connector.class"] = "MySqlConnector"
			maps.Copy(from.stored[partition], extra)
			out, err := w.move(from, to)
			if !strings.Contains(fmt.Sprint(out, err), want) || (len(w.changes) == 0) != (len(extra) > 0) {
				t.Errorf("want %q; got %s%v after %q", want, out, err, w.changes)
			}
		})
	}
}

func TestASinkWhoseOffsetsRunAheadStaysOnJava(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, worker := newWorld(t, 1, running), connect.Props{"bootstrap.servers": "unused.invalid:1"}
		config := w.java.config.With(connect.Props{"connector.class": "Eager", "topics": "t", "ahead": "true"})
		w.java.config = config
		_, err := w.move(w.java, w.millrace, worker, worker)
		if !strings.Contains(fmt.Sprint(err), "ahead of its table") || !strings.Contains(fmt.Sprint(w.changes), "java/connectors/c/stop") {
			t.Errorf("got %v after %q", err, w.changes)
		}
		w.wantOnlyOn(w.java, running, config)
		config["ahead"] = "false"
		_, err = w.move(w.java, w.millrace, worker, worker)
		w.wantOnlyOn(w.millrace, running, config, err)
	})
}

func TestAnIdleConnectorMovesAndLeavesNoOldOffset(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 1, running)
		w.idle = true
		out, err := w.move(w.java, w.millrace)
		if err != nil || !strings.Contains(out, "committed no new offset") || w.millrace.stored[`{"server":"old"}`] != nil {
			t.Errorf("got %v, %s and the offsets %v", err, out, w.millrace.stored)
		}
	})
}

func TestWhatAConnectorInheritsGoesWithIt(t *testing.T) {
	plain := connect.Props{"key.converter": "Json", "value.converter": "Json", "value.converter.schemas.enable": "false "}
	withSchemas := connect.Props{"key.converter": "Json", "value.converter": "Json"}
	value := connect.Props{"value.converter": "Json", "value.converter.schemas.enable": "false"}
	for name, c := range map[string]struct {
		config, from, to, want connect.Props
	}{
		"equal workers":           {from: plain, to: plain, want: connect.Props{}},
		"another setting":         {from: plain, to: withSchemas, want: value},
		"an unknown target":       {from: plain, want: value.With(connect.Props{"key.converter": "Json", "header.converter": defaultHeaderConverter})},
		"its own converter":       {config: connect.Props{"value.converter": "Avro"}, from: plain, to: withSchemas, want: connect.Props{"value.converter": "Avro"}},
		"a setting of no effect":  {config: connect.Props{" Value.Converter.decimal.format": "NUMERIC"}, from: plain, to: withSchemas, want: value},
		"the consumer's settings": {from: plain.With(connect.Props{"consumer.auto.offset.reset": "latest"}), to: plain, want: connect.Props{"consumer.override.auto.offset.reset": "latest"}},
		"the target's own broker": {from: plain, to: plain.With(connect.Props{"consumer.bootstrap.servers": "other:9092"})},
	} {
		got, _, err := keepInherited(c.config, true, c.from, c.to)
		if !maps.Equal(got, c.want) || (err != nil) != (c.want == nil) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestWhichReleasesHaveTheRoutes(t *testing.T) {
	for version, want := range map[string]bool{
		"2.8.2": false, "3.6.2": false, "3.7.0": true, "4.0.0": true, "5.5.1-ccs": false, "7.4.0-ce": false, "7.7.1-ccs": true, "8.0.0-ccs": true, "": false,
	} {
		if hasMoveRoutes(restclient.Server{Version: version}) != want {
			t.Errorf("%q: want %t", version, want)
		}
	}
}
