package cluster

import (
	"context"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
	"github.com/millrace-cdc/millrace/internal/table"
)

// maxGapsInTrace keeps a trace readable when a sink of many tables has been down.
const maxGapsInTrace = 10

// Gaps returns the offsets that a sink has missed, and that nobody has acknowledged.
func (s *Statuses) Gaps(ctx context.Context, name string) ([]state.Gap, error) {
	if _, err := s.configs.Connector(ctx, name); err != nil {
		return nil, err
	}
	return s.store.Gaps(name), nil
}

// AcknowledgeGaps takes a sink's gaps out of its status and metrics, and returns them.
func (s *Statuses) AcknowledgeGaps(ctx context.Context, name string) ([]state.Gap, error) {
	if _, err := s.configs.Connector(ctx, name); err != nil {
		return nil, err
	}
	return s.store.AcknowledgeGaps(ctx, name)
}

// Losses returns the latest records of each kind that a sink has not written, whether or not that has been mended since.
func (s *Statuses) Losses(ctx context.Context, name string) ([]table.TopicLoss, error) {
	if _, err := s.configs.Connector(ctx, name); err != nil {
		return nil, err
	}
	if err := s.store.ReadToEnd(ctx); err != nil {
		return nil, err
	}
	return s.store.Losses(name), nil
}

// showGaps adds each gap to the trace of the task that found it, or to the connector's if that task is gone.
// They are added as the status is read, so that no restart or rebalance can overwrite them.
func (s *Status) showGaps(gaps []state.Gap) {
	byTask := map[int][]state.Gap{}
	for _, gap := range gaps {
		if _, exists := s.Tasks[gap.Task]; !exists {
			gap.Task = state.ConnectorItself
		}
		byTask[gap.Task] = append(byTask[gap.Task], gap)
	}
	for task, gaps := range byTask {
		add := func(status state.Status) state.Status {
			trace := describeGaps(s.Name, gaps)
			if status.Trace != nil {
				trace = *status.Trace + "\n\n" + trace
			}
			status.Trace = &trace
			return status
		}
		if task == state.ConnectorItself {
			s.Connector = add(s.Connector)
		} else {
			s.Tasks[task] = add(s.Tasks[task])
		}
	}
}

func describeGaps(connector string, gaps []state.Gap) string {
	route := "/millrace/connectors/" + url.PathEscape(connector) + "/missed"
	lines := []string{"Records may be missing from what this sink has written:"}
	for _, gap := range gaps[:min(len(gaps), maxGapsInTrace)] {
		lines = append(lines, fmt.Sprintf("- %s (found at %s).", describeGap(gap), time.UnixMilli(gap.FoundMs).UTC().Format(time.RFC3339)))
	}
	if more := len(gaps) - maxGapsInTrace; more > 0 {
		lines = append(lines, fmt.Sprintf("- GET %s lists %d more.", route, more))
	}
	return strings.Join(append(lines, "A sink with "+table.SourcesSetting+" has their tables reloaded. "+
		"Otherwise have the source send them again, with millrace rewind or millrace verify --repair. "+
		"To acknowledge this message, run millrace acknowledge "+connector), "\n")
}

func describeGap(gap state.Gap) string {
	removed := fmt.Sprintf("Kafka removed offsets %d to %d of %s", gap.First, gap.Last, gap.TopicPartition())
	switch gap.Cause {
	case state.GapExpiry:
		return removed + ", and also the group's offset, so the sink may not have read them; raise retention.ms and offsets.retention.minutes"
	case state.GapTruncation:
		return removed + ", as an unclean election does. The sink had read those, but any later ones are lost, " +
			"and the offsets now name other records; set unclean.leader.election.enable=false"
	case state.GapDeletion:
		return fmt.Sprintf("The topic of %s was deleted before the sink had finished its records from offset %d on", gap.TopicPartition(), gap.First)
	case state.GapRecreation:
		return fmt.Sprintf("The topic of %s was deleted and created again. If the earlier one had records that the sink had not read, "+
			"at offset %d or later, they are lost", gap.TopicPartition(), gap.First)
	default:
		return removed + " before the sink read them; raise the topic's retention.ms"
	}
}

// gapMetrics is served by every worker, so that an alert outlasts the task and the worker that found the gap.
type gapMetrics struct{ stores *state.Stores }

var missedOffsets = prometheus.NewDesc("millrace_sink_offsets_missed",
	"Offsets that Kafka removed before the sink read them, until that is acknowledged.", []string{"connector", "task", "topic", "partition"}, nil)

func (gapMetrics) Describe(out chan<- *prometheus.Desc) { out <- missedOffsets }

func (m gapMetrics) Collect(out chan<- prometheus.Metric) {
	type series struct {
		connect.TopicPartition
		task int
	}
	for name := range m.stores.Configs.Snapshot().Connectors {
		sums := map[series]int64{}
		for _, gap := range m.stores.Statuses.Gaps(name) {
			sums[series{gap.TopicPartition(), gap.Task}] += gap.Offsets()
		}
		for s, sum := range sums {
			out <- prometheus.MustNewConstMetric(missedOffsets, prometheus.GaugeValue, float64(sum),
				strings.ToValidUTF8(name, "\uFFFD"), strconv.Itoa(s.task), s.Topic, strconv.Itoa(int(s.Partition)))
		}
	}
}
