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
func (h *Host) Errors(id state.WorkID) []taskreport.Error {
	return h.past.latestErrors(taskKey{id, h.stored(id.Connector).Created})
}

// Doubts lists the tables that were stale or suspect when a stopped connector's tasks ended on this worker.
func (h *Host) Doubts(connector string) taskreport.Tables {
	return h.past.lastDoubts(stopOf(h.stored(connector)))
}

// ForgetOutdated frees what is remembered of connectors that have been deleted or resumed.
func (h *Host) ForgetOutdated() { h.past.forgetOutdated(h.Stores.Configs.Snapshot().Connectors) }

// stored returns the zero Connector on a host without stores.
func (h *Host) stored(connector string) state.Connector {
	if h.Stores == nil {
		return state.Connector{}
	}
	return h.Stores.Configs.Snapshot().Connectors[connector]
}

// StoredReport returns what a source's stored offset tells, for when no task reports. Any worker can answer, with no I/O.
func (h *Host) StoredReport(connector string) connect.Report {
	return h.reportOffset(connector, newMetricSet(state.WorkID{Connector: connector}))
}

func (h *Host) reportOffset(connector string, metrics *MetricSet) (report connect.Report) {
	plugin, err := h.Spec.PluginOf(h.stored(connector).Config)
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

// Definitions returns the versions of a source's table, given as database.table, oldest first. Any worker can
// answer, whether or not the source runs. It logs in to the source's server and reads its whole schema history.
func (h *Host) Definitions(ctx context.Context, connector, table string) ([]taskreport.Definition, error) {
	logs := kafka.LogOpener{ClientID: "connector-console-" + connector, Logger: h.Loggers.Named("millrace.task"), Limits: h.Spec.Limits()}
	source, err := h.Spec.Parse(h.stored(connector).Config)
	if err != nil {
		return nil, fmt.Errorf("the config of %s: %w", connector, err)
	}
	database, err := source.OpenDatabase(ctx, logs)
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
