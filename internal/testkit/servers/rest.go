package servers

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"
)

// REST is a client for Connect's REST API.
type REST struct {
	// URL is the worker's listener, with no path.
	URL string
	// Client, if set, replaces the default one.
	Client *http.Client
}

// Response is a reply of any status.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

// Do sends a request. A string or []byte body is sent as it is, nil means none, and any other is sent as JSON.
func (r REST) Do(ctx context.Context, method, path string, body any) (Response, error) {
	payload, err := encodeBody(body)
	if err != nil {
		return Response{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, r.URL+path, bytes.NewReader(payload))
	if err != nil {
		return Response{}, err
	}
	request.Close = true // A kept connection would outlive a worker that is killed and restarted.
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	reply, err := cmp.Or(r.Client, http.DefaultClient).Do(request)
	if err != nil {
		return Response{}, err
	}
	defer reply.Body.Close()
	content, err := io.ReadAll(reply.Body)
	return Response{Status: reply.StatusCode, Header: reply.Header, Body: content}, err
}

func encodeBody(body any) ([]byte, error) {
	switch body := body.(type) {
	case nil:
		return nil, nil
	case string:
		return []byte(body), nil
	case []byte:
		return body, nil
	default:
		return json.Marshal(body)
	}
}

// Call is Do for a request that must succeed. It decodes the reply into out, unless that is nil.
func (r REST) Call(ctx context.Context, method, path string, body, out any) error {
	reply, err := r.Do(ctx, method, path, body)
	if err != nil {
		return err
	}
	if reply.Status >= http.StatusMultipleChoices {
		return fmt.Errorf("%s %s: status %d: %s", method, path, reply.Status, reply.Body)
	}
	if out == nil {
		return nil
	}
	return json.Unmarshal(reply.Body, out)
}

// Status is the reply to GET /connectors/NAME/status.
type Status struct {
	Connector State   `json:"connector"`
	Tasks     []State `json:"tasks"`
}

// State is the status of a connector or of one task.
type State struct {
	ID       int    `json:"id"`
	State    string `json:"state"`
	WorkerID string `json:"worker_id"`
	Trace    string `json:"trace"`
}

// Status returns the status of a connector and its tasks.
func (r REST) Status(ctx context.Context, connector string) (Status, error) {
	var status Status
	err := r.Call(ctx, http.MethodGet, "/connectors/"+url.PathEscape(connector)+"/status", nil, &status)
	return status, err
}

// TasksAre returns an error unless there are tasks, and all of them are in the given state.
func (s Status) TasksAre(state string) error {
	if len(s.Tasks) == 0 {
		return fmt.Errorf("the connector is %s and has no tasks. %s", s.Connector.State, s.Connector.Trace)
	}
	for _, task := range s.Tasks {
		if task.State != state {
			return fmt.Errorf("task %d is %s, not %s. %s", task.ID, task.State, state, task.Trace)
		}
	}
	return nil
}

// Stopped returns an error unless the connector is stopped and its tasks are gone.
func (s Status) Stopped() error {
	if s.Connector.State != "STOPPED" || len(s.Tasks) > 0 {
		return fmt.Errorf("the connector has not stopped: %+v", s)
	}
	return nil
}

// Failure returns the trace of the first task that has failed, or nil.
func (s Status) Failure() error {
	for _, task := range s.Tasks {
		if task.State == "FAILED" {
			return fmt.Errorf("task %d failed: %s", task.ID, task.Trace)
		}
	}
	return nil
}
