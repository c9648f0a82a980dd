package spec

import (
	"cmp"
	"context"
	"fmt"

	"github.com/millrace-cdc/millrace/connect"
)

// TaskConfigs returns the task configs to store, with placeholders in place of secrets.
func (c *Connector) TaskConfigs() (tasks []connect.Props, err error) {
	err = connect.Guard(func() (err error) {
		tasks, err = c.instance.TaskConfigs(c.config.props.With(nil), c.maxTasks)
		return err
	})
	if err != nil {
		return nil, err
	}
	if len(tasks) > c.maxTasks && c.enforceMaxTasks {
		return nil, fmt.Errorf("the connector asks for %d tasks and tasks.max is %d; raise it, or set tasks.max.enforce=false", len(tasks), c.maxTasks)
	}
	info := c.Plugin.Info()
	added := connect.Props{"task.class": cmp.Or(info.TaskClass, info.Class)}
	for _, key := range []string{TopicsKey, TopicsRegexKey} {
		if value, ok := c.config.props.Lookup(key); ok && c.Sink != nil {
			added[key] = value
		}
	}
	stored := make([]connect.Props, len(tasks))
	for i, task := range tasks {
		stored[i] = task.With(added)
	}
	if err := c.config.restorePlaceholders(stored...); err != nil {
		return nil, err
	}
	return stored, nil
}

// Instance returns the connector's plugin, filled in from its config.
func (c *Connector) Instance() connect.Connector { return c.instance }

// OpenDatabase logs in to the server that a source captures. logs opens the source's own topics.
func (c *Connector) OpenDatabase(ctx context.Context, logs connect.LogOpener) (connect.Database, error) {
	source, ok := c.instance.(connect.TableSource)
	if !ok {
		return nil, fmt.Errorf("%s is no MySQL or MariaDB source", c.Name)
	}
	return source.OpenDatabase(ctx, logs)
}

// TaskInstance returns the connector's plugin, filled in from a stored task config.
func (w *Worker) TaskInstance(c *Connector, task connect.Props) (connect.Configurable, error) {
	instance := c.Plugin.Instance()
	if err := w.Providers.ParseResolved(instance, task); err != nil {
		return nil, err
	}
	return instance, nil
}
