package move

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/command/pipeline"
	"github.com/millrace-cdc/millrace/internal/command/restclient"
	"github.com/millrace-cdc/millrace/internal/runtime/connectapi"
	"github.com/millrace-cdc/millrace/internal/runtime/secrets"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
)

// site is the connector's place on one cluster, whether it is there or not.
type site struct {
	connector string
	cluster   *pipeline.Cluster
	server    restclient.Server
	// props are the workers' properties as they were written, or nil if they were not given in workerFlag.
	props      connect.Props
	workerFlag string
}

func (s *site) String() string { return s.cluster.API.Address() }

func (s *site) call(ctx context.Context, method, route string, body, out any) error {
	return s.cluster.API.Call(ctx, method, connectapi.Path(s.connector, route), body, out)
}

func statusOf(err error) int {
	if reply, ok := errors.AsType[*restclient.StatusError](err); ok {
		return reply.Status
	}
	return 0
}

// look reads the offsets last, so that those of a stopped connector are final.
func (s *site) look(ctx context.Context) (view, error) {
	v := view{address: s.String()}
	// Only the list shows that a connector is absent. A worker that is starting, or a proxy, answers 404 too.
	var names []string
	err := s.cluster.API.Get(ctx, "/connectors", &names)
	if err != nil || !slices.Contains(names, s.connector) {
		return v, err
	}
	v.exists = true
	config, err := s.cluster.API.Config(ctx, s.connector)
	if err != nil {
		return v, err
	}
	v.mark, err = markOf(config)
	if err != nil {
		return v, err
	}
	status, err := connectapi.Connector{API: s.cluster.API, Name: s.connector}.Status(ctx)
	if err != nil && statusOf(err) != http.StatusNotFound { // A new connector has no status yet.
		return v, err
	}
	v.state, v.trace = summarize(status)
	var list offsetList
	if err := s.call(ctx, http.MethodGet, "/offsets", nil, &list); err != nil {
		return v, err
	}
	v.offsets, err = list.sorted()
	return v, err
}

func summarize(status connectapi.Status) (_ state, trace string) {
	own, settled, hasFailed := state(status.Connector.State), true, status.Connector.State == string(failed)
	if hasFailed {
		trace = status.Connector.Trace
	}
	for _, task := range status.Tasks {
		if state(task.State) != own {
			settled, hasFailed, trace = false, hasFailed || state(task.State) == failed, cmp.Or(trace, task.Trace)
		}
	}
	trace, _, _ = strings.Cut(trace, "\n\tat ") // Java's stack follows.
	switch {
	case own == stopped && len(status.Tasks) == 0:
		return stopped, ""
	case hasFailed && own != stopped:
		return failed, trace
	case own == paused && settled, own == running && settled && len(status.Tasks) > 0:
		return own, ""
	}
	return changing, trace
}

// enter asks for a state. A connector that has failed is meant to run.
func (s *site) enter(ctx context.Context, wanted state) error {
	actions := map[state]connectapi.Action{running: connectapi.Resume, failed: connectapi.Resume, paused: connectapi.Pause, stopped: connectapi.Stop}
	return connectapi.Connector{API: s.cluster.API, Name: s.connector}.Do(ctx, actions[wanted])
}

func (s *site) createStopped(ctx context.Context, config connect.Props) error {
	return s.cluster.API.Call(ctx, http.MethodPost, "/connectors", map[string]any{"name": s.connector, "config": config, "initial_state": stopped}, nil)
}

// removeMark may send masks back, since a worker that masks a secret also takes the mask for it.
func (s *site) removeMark(ctx context.Context) error {
	config, err := s.cluster.API.Config(ctx, s.connector)
	if err != nil {
		return err
	}
	return s.call(ctx, http.MethodPut, "/config", withMark(config, mark{}), nil)
}

// validate returns the cluster's objections to a config, by setting.
func (s *site) validate(ctx context.Context, config connect.Props) (map[string]string, error) {
	class := config.Get(spec.ClassKey)
	var reply struct {
		Configs []struct {
			Value struct {
				Name, Value string
				Errors      []string
			}
		}
	}
	err := s.cluster.API.Call(ctx, http.MethodPut, "/connector-plugins/"+url.PathEscape(class)+"/config/validate", config, &reply)
	if err != nil && strings.Contains(err.Error(), spec.ErrUnknownClass.Error()) {
		return nil, refuse("%s has no connector %s, so this one must stay where it is", s, class)
	}
	problems := map[string]string{}
	for _, setting := range reply.Configs {
		key, value := setting.Value.Name, setting.Value.Value
		switch {
		case len(setting.Value.Errors) > 0:
			problems[key] = strings.TrimPrefix(strings.Join(setting.Value.Errors, "; "), key+": ")
		case !s.server.IsMillrace() && len(spec.Placeholders(value)) > 0 && len(spec.Placeholders(config[key])) > 0: // Java answers with the resolved values.
			problems[key] = unresolvedProblem
		}
	}
	return problems, err
}

const unresolvedProblem = "its config providers cannot fill in the placeholder; give its workers the same config.providers and secrets"

// checkPlaceholders asks a Millrace worker about the copy. Like Java, it would take a placeholder that it cannot resolve for plain text.
func (s *site) checkPlaceholders(ctx context.Context, config connect.Props) error {
	hasPlaceholder := slices.ContainsFunc(slices.Collect(maps.Values(config)), func(value string) bool { return len(spec.Placeholders(value)) > 0 })
	if !s.server.IsMillrace() || !hasPlaceholder {
		return nil
	}
	var keys []string
	err := s.cluster.API.Get(ctx, "/millrace"+connectapi.Path(s.connector, "/unresolved"), &keys)
	if len(keys) > 0 {
		return s.rejection(map[string]string{strings.Join(keys, ", "): unresolvedProblem})
	}
	return err
}

func (s *site) rejection(problems map[string]string) error {
	var lines strings.Builder
	for _, key := range slices.Sorted(maps.Keys(problems)) {
		fmt.Fprintf(&lines, "\n  %s: %s", secrets.Key(key), problems[key])
	}
	return refuse("%s cannot run it:%s", s, &lines)
}
