package task

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
	"github.com/millrace-cdc/millrace/internal/taskreport"
)

// ErrNoTable is wrapped by the error of [Host.Definitions] if the connector has never captured the table.
var ErrNoTable = errors.New("no such table")

// Tasks returns the tasks that are on this worker, failed ones included, in no order.
func (h *Host) Tasks() (all []*Task) {
	for _, t := range h.tasks.Range {
		all = append(all, t.(*Task))
	}
	return all
}

// Errors returns the latest errors that a task has had on this worker, newest first. They outlast its restarts.
func (h *Host) Errors(id state.WorkID) []taskreport.Error { return h.errors.newestFirst(id) }

// StoredReport returns what a source's stored offset tells, for when no task reports. Any worker can answer, with no I/O.
func (h *Host) StoredReport(connector string) connect.Report {
	return h.reportOffset(connector, newMetricSet(state.WorkID{Connector: connector}))
}

func (h *Host) reportOffset(connector string, metrics *MetricSet) (report connect.Report) {
	if h.Stores == nil {
		return report
	}
	plugin, err := h.Spec.PluginOf(h.Stores.Configs.Snapshot().Connectors[connector].Config)
	if err != nil {
		return report
	}
	reporter, ok := plugin.Instance().(connect.OffsetReporter)
	offset := h.Stores.Offsets.Latest(connector)
	if !ok || offset == nil {
		return report
	}
	_ = connect.Guard(func() error { // After a panic, nothing is known.
		report = reporter.ReportOffset(offset, time.Now(), metrics)
		return nil
	})
	report.Notices = ownNotices(connector, report.Notices)
	return report
}

// OpenDatabase opens the server of a source, whose stored config is given.
func (h *Host) OpenDatabase(ctx context.Context, name string, config connect.Props, logs connect.LogOpener) (connect.Database, error) {
	plugin, err := h.Spec.PluginOf(config)
	if err != nil {
		return nil, err
	}
	instance := plugin.Instance()
	source, ok := instance.(connect.TableSource)
	if !ok {
		return nil, fmt.Errorf("%s is no MySQL or MariaDB source", name)
	}
	if err := h.Spec.Providers.ParseResolved(instance, config); err != nil {
		return nil, fmt.Errorf("the config of %s: %w", name, err)
	}
	return source.OpenDatabase(ctx, logs)
}

// Definitions returns the versions of a source's table, given as database.table, oldest first. Any worker can
// answer, whether or not the source runs. It logs in to the source's server and reads its whole schema history.
func (h *Host) Definitions(ctx context.Context, connector, table string) ([]taskreport.Definition, error) {
	logs := kafka.LogOpener{ClientID: "connector-console-" + connector, Logger: h.Loggers.Named("millrace.task"), Limits: h.Spec.Limits()}
	database, err := h.OpenDatabase(ctx, connector, h.Stores.Configs.Snapshot().Connectors[connector].Config, logs)
	if err != nil {
		return nil, err
	}
	defer database.Close()
	tables, err := database.Tables(ctx)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(tables, func(t *connect.Table) bool { return t.Database+"."+t.Name == table })
	if i < 0 {
		return nil, fmt.Errorf("%w: %s has never captured %s", ErrNoTable, connector, table)
	}
	return taskreport.Definitions(tables[i]), nil
}
