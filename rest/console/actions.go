package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/cluster"
	"github.com/millrace-cdc/millrace/cluster/rewind"
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/runtime/connectapi"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
	"github.com/millrace-cdc/millrace/rest/internal/web"
)

// VersionParam is the query parameter by which Connect's routes take the version that an edit or a removal is based on.
const VersionParam = "millrace.version"

func withVersion(path, version string) string {
	return path + "?" + url.Values{VersionParam: {version}}.Encode()
}

// startChange refuses a change at once while Kafka is down. It would wait for Kafka, and might be made long after the caller has given up.
func (c *Console) startChange(r *web.Request, name, version string) (*survey, error) {
	s := c.startSurvey(r.Context(), name)
	if s.roster.KafkaDown {
		return nil, web.Errorf(http.StatusServiceUnavailable, "Kafka does not answer, so nothing was changed.")
	}
	return s, cluster.CheckVersion(name, c.Configs.LastRead(name), version)
}

func (c *Console) act(r *web.Request) (web.Reply, error) {
	var action consoleapi.Action
	if err := r.Decode(&action, `{"kind":"pause","connector":"…"}`); err != nil {
		return web.Reply{}, err
	}
	r.BodyConnector = action.Connector
	if action.DryRun && action.Kind != consoleapi.ActionRewind {
		return web.Reply{}, web.Errorf(http.StatusBadRequest, "Only a rewind takes dry_run.")
	}
	if !action.DryRun {
		r.Change = &consoleapi.Change{Action: string(action.Kind), Detail: strings.Join(action.Tables, ", ")}
	}
	s, err := c.startChange(r, action.Connector, action.Version)
	if err != nil {
		return web.Reply{}, err
	}
	if s.connectors[action.Connector] == nil {
		return web.Reply{}, errNoConnector(action.Connector)
	}
	text, err := c.carryOut(r, s, action)
	return web.OK(consoleapi.Outcome{Text: strings.TrimSpace(text)}), err
}

func (c *Console) carryOut(r *web.Request, s *survey, action consoleapi.Action) (outcome string, _ error) {
	ctx, name := r.Context(), action.Connector
	connector := connectapi.Connector{API: c.Connect(r), Name: name}
	switch action.Kind {
	case consoleapi.ActionPause:
		return name + " is paused.", connector.Do(ctx, connectapi.Pause)
	case consoleapi.ActionResume:
		return name + " is resumed.", connector.Do(ctx, connectapi.Resume)
	case consoleapi.ActionStop:
		return name + " is stopped.", connector.Do(ctx, connectapi.Stop)
	case consoleapi.ActionRemove:
		return name + " is removed. Its offsets stay.", connector.API.Call(ctx, http.MethodDelete, withVersion(connectapi.Path(name, ""), action.Version), nil, nil)
	case consoleapi.ActionAcknowledge:
		return "The missed records of " + name + " are acknowledged.", connector.API.Call(ctx, http.MethodDelete, "/millrace"+connectapi.Path(name, "/missed"), nil, nil)
	case consoleapi.ActionRestart:
		return name + " is restarting.", c.restart(r, s, connector)
	case consoleapi.ActionReload:
		return name + " is reloading " + tablesText(action.Tables) + ".", c.reload(r, s, connector, action.Tables)
	case consoleapi.ActionReset:
		rewinder := &rewind.Rewinder{Connector: connector, Out: io.Discard}
		return "The offsets of " + name + " are deleted, so it starts from the beginning.", rewinder.CarryOut(ctx, connector.ResetOffsets)
	case consoleapi.ActionRewind:
		return c.rewind(r, connector, action)
	}
	return "", web.Errorf(http.StatusBadRequest, "There is no action %.50q.", action.Kind)
}

// restart refuses a restart that would do nothing.
func (c *Console) restart(r *web.Request, s *survey, connector connectapi.Connector) error {
	f := s.connectors[connector.Name]
	if f.stored.Target == state.TargetStopped {
		return web.Errorf(http.StatusConflict, "%s is stopped; resume it.", connector.Name)
	}
	if !s.roster.DelayedUntil.IsZero() {
		c.finishSurvey(r, s, cluster.FiguresQuery{Connectors: []string{connector.Name}})
		if problem := s.judgeStatus(f, 0); problem.Until != nil && len(f.tasks) == 0 {
			return web.Errorf(http.StatusConflict, "A restart of %s would do nothing. %s", connector.Name, problem.Text)
		}
	}
	return connector.API.Call(r.Context(), http.MethodPost, connectapi.Path(connector.Name, "/restart?includeTasks=true"), nil, nil)
}

func (c *Console) reload(r *web.Request, s *survey, connector connectapi.Connector, tables []string) error {
	f := s.connectors[connector.Name]
	if f.kind != consoleapi.KindSource || len(tables) == 0 {
		return web.Errorf(http.StatusBadRequest, "Name a source, and its tables as DATABASE.TABLE.")
	}
	c.finishSurvey(r, s, cluster.FiguresQuery{Connectors: []string{connector.Name}, Tables: true})
	c.prepare(f)
	if problem := s.judgeTask(f, 0); problem.Health != consoleapi.HealthOK {
		return web.Errorf(http.StatusConflict, "%s can reload a table only while it runs. %s", connector.Name, cmp.Or(oneLine(problem.Text), "Resume it first."))
	}
	captured, _ := f.mergedTables()
	var patterns []string
	for _, table := range tables {
		// The source would pass over a misspelt name if another one matched.
		isCaptured := slices.ContainsFunc(captured.Tables, func(t connect.TableReport) bool { return strings.EqualFold(t.Name, table) })
		if !isCaptured && len(captured.Tables) > 0 {
			return web.Errorf(http.StatusBadRequest, "%s does not capture %s; name a table as DATABASE.TABLE.", connector.Name, table)
		}
		patterns = append(patterns, regexp.QuoteMeta(table))
	}
	path := "/millrace" + connectapi.Path(connector.Name, "/tasks/0/snapshot")
	return connector.API.Call(r.Context(), http.MethodPost, path, map[string][]string{"data-collections": patterns}, nil)
}

func (c *Console) rewind(r *web.Request, connector connectapi.Connector, action consoleapi.Action) (outcome string, _ error) {
	var text strings.Builder
	rewinder := &rewind.Rewinder{Connector: connector, Out: &text}
	move, err := c.planRewind(r.Context(), rewinder, action)
	switch {
	case err != nil:
		return "", web.Errorf(http.StatusBadRequest, "%v", err)
	case move == nil || action.DryRun:
		r.Change = nil
		return text.String(), nil
	case action.Offset != nil:
		r.Change.Detail = fmt.Sprintf("offset %d of %s-%d", action.Offset.Offset, action.Offset.Topic, action.Offset.Partition)
	default:
		r.Change.Detail = action.Time.UTC().Format(time.RFC3339)
	}
	err = rewinder.CarryOut(r.Context(), move)
	return text.String(), err
}

func (c *Console) planRewind(ctx context.Context, rewinder *rewind.Rewinder, action consoleapi.Action) (rewind.Move, error) {
	parsed, err := c.Spec.Parse(c.Configs.LastRead(action.Connector).Config)
	switch {
	case err != nil:
		return nil, err
	case action.Offset != nil:
		return rewinder.PlanOffset(ctx, parsed, connect.RewindOffset(*action.Offset))
	case action.Time == nil || action.Time.IsZero() || action.Time.After(time.Now()):
		return nil, errors.New("a rewind needs a time that has passed")
	}
	logs := kafka.LogOpener{ClientID: "connector-console-" + action.Connector, Logger: slog.New(slog.DiscardHandler), Limits: c.Spec.Limits()}
	return rewinder.Plan(ctx, parsed, logs, connect.LogTarget{Time: *action.Time})
}
