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

const signalInterval = time.Second

// settle warns of a signal that was not carried out. Its sender hears of it in no other way.
func (l *Loader) settle(id string, err error) error {
	if _, isFatal := errors.AsType[fatal](err); err == nil || isFatal {
		return err
	}
	l.Report.Warn(report.IgnoredSignal, "", fmt.Sprintf("ignoring the signal %.100q: %.500v", id, err))
	return nil
}

// Signalled implements [stream.Guest].
func (l *Loader) Signalled(ctx context.Context, e *record.RowsEvent, columns []byte) error {
	signals, err := signalsIn(e, columns)
	if err != nil {
		return l.settle("", err)
	}
	for _, s := range signals {
		if err := l.settle(s.ID, l.obey(ctx, s)); err != nil {
			return err
		}
	}
	return nil
}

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

// openSignalTopic passes over what was sent before the topic was first read, which is for another task.
func (l *Loader) openSignalTopic(ctx context.Context) (err error) {
	settings := &l.Config.Signals
	if settings.Topic == "" {
		l.queue.NextSignal = nil
		return nil
	}
	l.signalLog, err = l.Env.Logs.OpenLog(ctx, connect.LogConfig{Topic: settings.Topic, Producer: settings.Consumer, Consumer: settings.Consumer})
	if err == nil && l.queue.NextSignal == nil {
		l.queue.NextSignal = new(int64)
		*l.queue.NextSignal, err = l.signalLog.Read(ctx, 0, func(connect.LogRecord) error { return nil })
	}
	if err != nil {
		return fmt.Errorf("cannot read the signal topic %s (signal.kafka.*): %w", settings.Topic, err)
	}
	return nil
}

func (l *Loader) pollSignals(ctx context.Context) error {
	next := *l.queue.NextSignal // Only this goroutine changes it.
	for tick := time.Tick(signalInterval); ; {
		end, err := l.signalLog.Read(ctx, next, func(r connect.LogRecord) error {
			next = r.Offset + 1
			if string(r.Key) != l.Config.Records.Prefix {
				l.Report.Log.Info("passing over a signal whose key is not this connector's topic.prefix", "offset", r.Offset)
				return nil
			}
			return asFatal(l.host.Turn(ctx, anywhere, func(turn stream.Turn) error { return l.obeyRecord(ctx, turn, r) }))
		})
		if _, isFatal := errors.AsType[fatal](err); isFatal {
			return err
		}
		next = max(next, end)
		if err != nil && ctx.Err() == nil {
			l.Report.Warn(report.IgnoredSignal, "", "cannot read the signal topic, and trying again", "cause", err.Error())
		}
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
		}
	}
}

func (l *Loader) obeyRecord(ctx context.Context, turn stream.Turn, r connect.LogRecord) error {
	var s signal
	err := json.Unmarshal(r.Value, &s)
	if err == nil {
		err = l.obey(ctx, s)
	}
	if err := l.settle(s.ID, err); err != nil {
		return err
	}
	*l.queue.NextSignal = r.Offset + 1
	l.save()
	return turn.Flush(ctx)
}
