package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
)

type side string

const (
	millrace side = "Millrace"
	java     side = "Java"
	baseline side = "Baseline"
)

func (s *suite) sides() []side {
	if s.opts.java {
		return []side{millrace, java}
	}
	return []side{millrace}
}

// benchWorker is a worker in a group of its own, with one connector that is stopped between runs.
type benchWorker struct {
	*servers.Worker
	side      side
	connector string
}

func (s *suite) startWorker(ctx context.Context, which side, w workload) (c *benchWorker, err error) {
	props := servers.WorkerProperties(s.kafka.Addr, s.unique("group"))
	props["scheduled.rebalance.max.delay.ms"] = "0"
	c = &benchWorker{side: which, connector: s.unique("connector")}
	if which == java && w.hasIcebergSink {
		jars, err := servers.IcebergSinkJars(ctx)
		if err != nil {
			return nil, err
		}
		props["plugin.path"] = filepath.Dir(jars)
		props["offset.flush.interval.ms"] = "1000" // An idle task answers its coordinator only this often.
	}
	if which == java {
		c.Worker, err = servers.StartJavaConnect(ctx, props, true)
		return c, err
	}
	maps.Copy(props, w.worker)
	props["millrace.pprof.enable"] = "true"
	binary := s.opts.binary
	if which == baseline {
		binary = s.opts.baseline
	}
	c.Worker, err = servers.StartWorker(ctx, binary, props, w.env...)
	return c, err
}

// finish ends the worker, and adds its log to an error.
func (c *benchWorker) finish(err *error) {
	if *err != nil {
		*err = fmt.Errorf("%w\n%s", *err, c.LogTail())
	}
	*err = errors.Join(*err, c.Close())
}

func (c *benchWorker) path() string { return "/connectors/" + c.connector }

// call tries again while the worker is rebalancing.
func (c *benchWorker) call(ctx context.Context, method, path string, body any) error {
	var reply servers.Response
	err := servers.Poll(ctx, waitTimeout, func() (err error) {
		reply, err = c.Do(ctx, method, path, body)
		if err == nil && reply.Status == http.StatusConflict {
			return errors.New(string(reply.Body))
		}
		return err
	})
	if err == nil && reply.Status >= http.StatusMultipleChoices {
		return fmt.Errorf("%s: %s %s: status %d: %s", c.side, method, path, reply.Status, reply.Body)
	}
	return err
}

func (c *benchWorker) create(ctx context.Context, config map[string]string) error {
	body := map[string]any{"name": c.connector, "config": config, "initial_state": "STOPPED"}
	if err := c.call(ctx, http.MethodPost, "/connectors", body); err != nil {
		return err
	}
	return c.awaitStopped(ctx)
}

// rewind sets the stopped connector's offsets, or with nil deletes them.
func (c *benchWorker) rewind(ctx context.Context, offsets json.RawMessage) error {
	if offsets == nil {
		return c.call(ctx, http.MethodDelete, c.path()+"/offsets", nil)
	}
	return c.call(ctx, http.MethodPatch, c.path()+"/offsets", offsets)
}

func (c *benchWorker) resume(ctx context.Context) error {
	return c.call(ctx, http.MethodPut, c.path()+"/resume", nil)
}

func (c *benchWorker) stop(ctx context.Context) error {
	if err := c.call(ctx, http.MethodPut, c.path()+"/stop", nil); err != nil {
		return err
	}
	return c.awaitStopped(ctx)
}

func (c *benchWorker) awaitStopped(ctx context.Context) error {
	return servers.Poll(ctx, waitTimeout, func() error {
		status, err := c.Status(ctx, c.connector)
		return cmp.Or(err, status.Stopped())
	})
}

// failure returns the trace of a failed task.
func (c *benchWorker) failure(ctx context.Context) error {
	status, err := c.Status(ctx, c.connector)
	for _, state := range append(status.Tasks, status.Connector) {
		if state.State == "FAILED" {
			return fmt.Errorf("%s failed: %s", c.side, state.Trace)
		}
	}
	return err
}
