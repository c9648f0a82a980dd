package rewind

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/connect"
)

// planSource moves a source to the last boundary between transactions at or before a target.
func (r *Rewinder) planSource(ctx context.Context, log connect.ChangeLog, target connect.LogTarget) (Move, error) {
	current, err := r.movableOffset(ctx, log)
	if err != nil {
		return nil, err
	}
	start, err := log.Find(ctx, target)
	if err != nil {
		return nil, err
	}
	// An offset that cannot be read counts as none, since a rewind is the way to replace it.
	reached, _ := start.ReachedBy(current)
	if !reached && !r.Forward {
		return nil, fmt.Errorf("%s has not committed an offset as far as %s, so changes could be passed over; if that is meant, use millrace rewind --forward", r.Connector.Name, start)
	}
	fmt.Fprintf(r.Out, "%s will go on from %s.\n", r.Connector.Name, start)
	if !start.NextTransaction.IsZero() {
		fmt.Fprintf(r.Out, "  The next transaction there was made at %s, and %d bytes of binlog follow.\n", start.NextTransaction.UTC().Format(time.RFC3339Nano), start.BytesAfter)
	}
	fmt.Fprintf(r.Out, "  MySQL still has that binlog, and the tables' definitions of that time are known.\n  The offset that it replaces: %s\n", readableJSON(current))
	if !reached {
		fmt.Fprintln(r.Out, "  The changes in between will NOT be delivered.")
	}
	return r.moveSource(log, start), nil
}

// moveSource reads the offset again, since the source may have set a table aside or queued a snapshot while the user read the plan.
func (r *Rewinder) moveSource(log connect.ChangeLog, to connect.LogPosition) Move {
	return func(ctx context.Context) error {
		last, err := r.movableOffset(ctx, log)
		if err != nil {
			return err
		}
		return r.Connector.SetOffsets(ctx, []connect.SourcePosition{{Partition: log.Partition(), Offset: to.Offset(last)}})
	}
}

// movableOffset returns the source's offset, and fails during its first snapshot.
func (r *Rewinder) movableOffset(ctx context.Context, log connect.ChangeLog) (connect.SourceOffset, error) {
	offset, err := r.Connector.Offset(ctx, log.Partition())
	if err == nil && log.Progress(offset).InSnapshot {
		err = fmt.Errorf("%s has not finished its snapshot, and moving it would leave rows out; wait for it", r.Connector.Name)
	}
	return offset, err
}

func readableJSON(offset connect.SourceOffset) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(offset) // It cannot fail, since the offset came from JSON.
	return strings.TrimSpace(text.String())
}
