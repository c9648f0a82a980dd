package incremental

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/column"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/record"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/report"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/stream"
)

// Signals come from the signal table, from the signal topic, or over the routes.

const signalInterval = time.Second

// warnUnlessFatal warns of a signal that was not carried out, since its sender gets no reply.
func warnUnlessFatal(reporter *report.Reporter, id string, err error) error {
	if err == nil || isFatal(err) {
		return err
	}
	reporter.Warn(report.IgnoredSignal, "", fmt.Sprintf("ignoring the signal %.100q: %.500v", id, err))
	return nil
}

// signalsIn decodes the rows of an insert into the signal table.
func signalsIn(e *record.RowsEvent, columns []byte) (signals []signal, err error) {
	source := e.Table.Plan.Source()
	source.Key = []int{0, 1, 2}
	if len(source.Table.Columns) < len(source.Key) {
		return nil, errors.New("the table in signal.data.collection needs the columns id, type and data, in that order")
	}
	plan, err := column.PlanKey(source)
	if err != nil {
		return nil, err
	}
	layout, err := plan.Bind(columns)
	if err != nil {
		return nil, err
	}
	images, err := layout.Images(e.Kind, e.Body)
	for err == nil && images.More() {
		var texts [3]string
		cells := make([]connect.Value, len(texts))
		err = images.Next(&column.Decoder{Arena: new(connect.Arena)}, column.Row{Key: cells})
		for i, cell := range cells {
			if cell.Type() == connect.TypeString {
				texts[i] = cell.Text()
			}
		}
		signals = append(signals, signal{texts[0], texts[1], []byte(texts[2])})
	}
	return signals, err
}

// signalTopic reads signals from Kafka, on a goroutine of its own.
type signalTopic struct {
	log    connect.Log
	report *report.Reporter
	// key is topic.prefix. Records with another key are for other connectors.
	key  string
	next int64
}

// openSignalTopic starts at the end of a topic that the connector has never read, since the
// signals in it were meant for an earlier connector.
func (l *Loader) openSignalTopic(ctx context.Context) error {
	settings, q := &l.source.Config.Signals, &l.state.scheduler.queue
	if settings.Topic == "" {
		q.NextSignal = nil
		return nil
	}
	unreadable := func(err error) error {
		return fmt.Errorf("cannot read the signal topic %s (signal.kafka.*): %w", settings.Topic, err)
	}
	log, err := l.source.Env.Logs.OpenLog(ctx, connect.LogConfig{Topic: settings.Topic, Producer: settings.Consumer, Consumer: settings.Consumer})
	if err != nil {
		return unreadable(err)
	}
	l.signals = &signalTopic{log: log, report: l.source.Report, key: l.source.Config.Records.Prefix}
	if q.NextSignal == nil {
		end, err := log.Read(ctx, 0, func(connect.LogRecord) error { return nil })
		if err != nil {
			return unreadable(err)
		}
		q.NextSignal = &end
	}
	l.signals.next = *q.NextSignal
	return nil
}

func (t *signalTopic) poll(ctx context.Context, shared guardedState) error {
	tick := time.Tick(signalInterval)
	for {
		end, err := t.log.Read(ctx, t.next, func(r connect.LogRecord) error {
			t.next = r.Offset + 1
			if string(r.Key) != t.key {
				t.report.Log.Info("passing over a signal whose key is not this connector's topic.prefix", "offset", r.Offset)
				return nil
			}
			return fatal(shared.atAnyBoundary(ctx, func(b *stream.Boundary, st *state) error { return t.handle(ctx, b, st.scheduler, r) }))
		})
		if isFatal(err) {
			return err
		}
		t.next = max(t.next, end)
		if err != nil && ctx.Err() == nil {
			t.report.Warn(report.IgnoredSignal, "", "cannot read the signal topic, and trying again", "cause", err.Error())
		}
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
		}
	}
}

func (t *signalTopic) handle(ctx context.Context, b *stream.Boundary, s *scheduler, r connect.LogRecord) error {
	var received signal
	err := json.Unmarshal(r.Value, &received)
	if err == nil {
		err = s.handleSignal(ctx, received)
	}
	if err := warnUnlessFatal(t.report, received.ID, err); err != nil {
		return err
	}
	s.queue.NextSignal = new(r.Offset + 1)
	s.save()
	return b.Flush(ctx)
}
