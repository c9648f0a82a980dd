package move

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	stored "github.com/millrace-cdc/millrace/internal/runtime/state"
)

type fakeCluster struct {
	world         *world
	host          string
	server        map[string]string
	routes        *http.ServeMux
	config        connect.Props // nil without the connector
	wanted, shown state
	// position is how far a running task has come, and stored what the cluster has committed.
	position int64
	stored   map[string]map[string]any
	// failsAfter is how many numbers a task delivers before it fails, or negative.
	failsAfter int
	problems   map[string]string
	unresolved []string
}

func (w *world) newCluster(host, commit string) *fakeCluster {
	c := &fakeCluster{
		world: w, host: host, routes: http.NewServeMux(), stored: map[string]map[string]any{}, failsAfter: -1,
		server: map[string]string{"version": "4.3.1", "commit": commit, "kafka_cluster_id": "k"},
	}
	type request struct {
		Config       connect.Props
		InitialState state `json:"initial_state"`
		Offsets      []offsetEntry
	}
	handle := func(pattern string, serve func(body []byte, r request) (status int, reply any)) {
		c.routes.HandleFunc(pattern, func(out http.ResponseWriter, raw *http.Request) {
			var (
				body json.RawMessage
				r    request
			)
			_ = json.NewDecoder(raw.Body).Decode(&body)
			_ = json.Unmarshal(body, &r)
			status, reply := http.StatusNotFound, any(nil)
			if c.config != nil || !strings.Contains(pattern, "/connectors/c") {
				status, reply = serve(body, r)
			}
			out.WriteHeader(status)
			_ = json.NewEncoder(out).Encode(reply)
		})
	}
	get := func(path string, reply func() any) {
		handle("GET "+path, func([]byte, request) (int, any) { return http.StatusOK, reply() })
	}
	get("/{$}", func() any { return c.server })
	get("/connectors", func() any { return map[bool][]string{true: {"c", "other"}, false: {"other"}}[c.config != nil] })
	get("/connector-plugins", func() any { return []string{} })
	get("/connectors/c", func() any {
		return map[string]string{"type": map[bool]string{false: "source", true: "sink"}[c.config["topics"] != ""]}
	})
	get("/connectors/c/config", func() any { return c.config })
	get("/connectors/c/offsets", c.offsets)
	get("/millrace/connectors/c/unresolved", func() any { return c.unresolved })
	handle("GET /connectors/c/status", func([]byte, request) (int, any) { return c.status() })
	handle("PUT /connector-plugins/{class}/config/validate", func(body []byte, _ request) (int, any) {
		var configs []any
		for key, problem := range c.problems {
			if strings.Contains(string(body), `"`+key+`"`) {
				configs = append(configs, map[string]any{"value": map[string]any{"name": key, "errors": []string{problem}}})
			}
		}
		return http.StatusOK, map[string]any{"configs": configs}
	})
	handle("POST /connectors", func(_ []byte, r request) (int, any) {
		if c.config != nil {
			return http.StatusConflict, nil
		}
		c.config, c.wanted, c.shown = r.Config, cmp.Or(r.InitialState, running), changing
		return http.StatusCreated, nil
	})
	handle("PUT /connectors/c/config", func(body []byte, _ request) (int, any) {
		c.config = nil
		_ = json.Unmarshal(body, &c.config)
		return http.StatusOK, nil
	})
	for route, wanted := range map[string]state{"stop": stopped, "pause": paused, "resume": running} {
		handle("PUT /connectors/c/"+route, func([]byte, request) (int, any) {
			c.wanted = wanted
			return http.StatusAccepted, nil
		})
	}
	handle("PATCH /connectors/c/offsets", func(_ []byte, r request) (int, any) {
		if c.wanted != stopped || len(r.Offsets) == 0 {
			return http.StatusBadRequest, nil
		}
		for _, entry := range r.Offsets {
			c.stored[string(entry.Partition)], _ = stored.ParseFlat(entry.Offset)
		}
		return http.StatusOK, nil
	})
	handle("DELETE /connectors/c", func([]byte, request) (int, any) {
		c.config, c.wanted = nil, stopped
		return http.StatusNoContent, nil
	})
	return c
}

func (c *fakeCluster) offsets() any {
	var list []any
	for key, offset := range c.stored {
		list = append(list, map[string]any{"partition": json.RawMessage(key), "offset": offset})
	}
	return map[string]any{"offsets": list}
}

func (c *fakeCluster) status() (int, any) {
	connector, tasks := c.shown, []any{map[string]any{"state": c.shown, "trace": "out of order with hunter22"}}
	switch c.shown {
	case changing:
		return http.StatusNotFound, nil
	case failed:
		connector = running
	case stopped:
		tasks = nil
	}
	if c.wanted == stopped && c.world.random.IntN(2) == 0 { // The connector stops before its task does.
		connector = stopped
	}
	return http.StatusOK, map[string]any{"connector": map[string]any{"state": connector}, "tasks": tasks}
}

func (c *fakeCluster) commit() {
	c.stored[partition] = map[string]any{"pos": c.position}
}

func (c *fakeCluster) tick() {
	w := c.world
	delay := 6
	if c.shown == running { // A task may outlast several steps of the command.
		delay = 60
	}
	if c.shown != c.wanted && (c.shown != failed || c.wanted == stopped) && w.random.IntN(delay) == 0 {
		if c.shown == running {
			c.commit()
		}
		c.shown = c.wanted
		c.position, _ = c.stored[partition]["pos"].(int64)
	}
	if c.shown != running {
		return
	}
	if w.java.shown == w.millrace.shown {
		w.t.Fatalf("the connector runs on both clusters after %q", w.changes)
	}
	switch {
	case c.failsAfter == 0:
		c.commit()
		c.shown = failed
	case w.idle:
	case c.position != w.delivered:
		w.t.Fatalf("%s delivers %d in place of %d after %q", c.host, c.position, w.delivered, w.changes)
	default:
		c.position, w.delivered, c.failsAfter = c.position+1, w.delivered+1, c.failsAfter-1
		if c.failsAfter < 0 && c.wanted == running && w.random.IntN(8) == 0 {
			c.commit()
		}
	}
}
