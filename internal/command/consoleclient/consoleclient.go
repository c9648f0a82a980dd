// Package consoleclient calls the routes of package consoleapi, which only Millrace's workers have.
package consoleclient

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"github.com/millrace-cdc/millrace/internal/command/restclient"
	"github.com/millrace-cdc/millrace/internal/consoleapi"
)

// ErrKafkaDown is for a command that would change something, while an overview says that Kafka is down.
var ErrKafkaDown = errors.New("the worker cannot reach Kafka, so it can change nothing; try again when Kafka is back")

// Client calls one worker.
type Client struct{ API *restclient.Client }

// Open returns a client of the cluster that a command's flags name.
func Open(flags *restclient.Flags) (Client, error) {
	api, err := flags.Open()
	return Client{api}, err
}

// Overview returns the state of the cluster. Commands call it first, since it explains a worker that lacks these routes.
func (c Client) Overview(ctx context.Context) (overview consoleapi.Overview, err error) {
	err = c.API.Get(ctx, consoleapi.OverviewPath, &overview)
	if restclient.HasStatus(err, http.StatusNotFound) {
		err = c.explainMissingRoutes(ctx)
	}
	return overview, err
}

func (c Client) explainMissingRoutes(ctx context.Context) error {
	var server restclient.Server
	err := c.API.Get(ctx, "/", &server)
	switch address := c.API.Address(); {
	case err != nil || server.Commit == "":
		return fmt.Errorf("%s does not answer as a worker does; check --url", address)
	case server.IsMillrace():
		return fmt.Errorf("the worker at %s runs %s, which is too old for this command; upgrade it", address, server.Commit)
	default:
		return fmt.Errorf("the worker at %s is Java's Kafka Connect %s, and this command needs one of Millrace; "+
			"name that with --url, or see what a move would take with millrace check", address, server.Version)
	}
}

// Connector returns all about one connector.
func (c Client) Connector(ctx context.Context, name string) (connector consoleapi.Connector, err error) {
	err = c.API.Get(ctx, consoleapi.ConnectorPath+"?connector="+url.QueryEscape(name), &connector)
	return connector, err
}

// Tables returns the longest page of a connector's tables whose names contain a text. Trouble comes first.
func (c Client) Tables(ctx context.Context, connector, text string) (tables consoleapi.Tables, err error) {
	query := url.Values{"connector": {connector}, "q": {text}, "limit": {strconv.Itoa(consoleapi.MaxTables)}}
	err = c.API.Get(ctx, consoleapi.TablesPath+"?"+query.Encode(), &tables)
	return tables, err
}

// Act does something to a connector.
func (c Client) Act(ctx context.Context, action consoleapi.Action) (outcome consoleapi.Outcome, err error) {
	err = c.post(ctx, consoleapi.ActionPath, action, &outcome)
	return outcome, err
}

// Save creates a connector, or replaces its config.
func (c Client) Save(ctx context.Context, edit consoleapi.Edit) error {
	return c.post(ctx, consoleapi.SavePath, edit, nil)
}

// Compare returns what saving each draft would do.
func (c Client) Compare(ctx context.Context, drafts []consoleapi.Draft) (all []consoleapi.Comparison, _ error) {
	for len(drafts) > 0 {
		batch := firstBatch(drafts)
		var reply consoleapi.Comparisons
		if err := c.post(ctx, consoleapi.ComparePath, consoleapi.Drafts{Drafts: batch}, &reply); err != nil {
			return nil, fmt.Errorf("comparing %s: %w", batch[0].Name, err)
		}
		if len(reply.Comparisons) != len(batch) {
			return nil, fmt.Errorf("%s does not answer as a worker does; check --url", c.API.Address())
		}
		all = append(all, reply.Comparisons...)
		drafts = drafts[len(batch):]
	}
	return all, nil
}

// firstBatch returns at least one draft, and as many more as stay well within a request's limit once they are JSON.
func firstBatch(drafts []consoleapi.Draft) []consoleapi.Draft {
	const maxBytes = 100 << 10
	size := 0
	for i, draft := range drafts {
		for key, value := range draft.Config {
			size += len(key) + len(value)
		}
		if size > maxBytes && i > 0 {
			return drafts[:i]
		}
	}
	return drafts
}

// post gives a refusal in the worker's own words, since the route would tell the user nothing.
func (c Client) post(ctx context.Context, path string, body, out any) error {
	err := c.API.Call(ctx, http.MethodPost, path, body, out)
	if refusal, ok := errors.AsType[*restclient.StatusError](err); ok && refusal.Message != "" {
		return errors.New(refusal.Message)
	}
	return err
}
