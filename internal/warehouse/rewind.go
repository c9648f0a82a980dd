package warehouse

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/connectors/mysql/inspect"
	"github.com/millrace-cdc/millrace/internal/backoff"
	"github.com/millrace-cdc/millrace/internal/restclient"
)

// RewindOptions are the flags of millrace rewind.
type RewindOptions struct {
	// To is a time, FILE:POS or a GTID set.
	To string
	// Forward allows a move that passes over changes.
	Forward bool
	// Confirm is asked once the plan has been shown.
	Confirm func() (bool, error)
}

const (
	pollInterval = 200 * time.Millisecond
	stopTimeout  = 2 * time.Minute
)

var (
	positionPattern = regexp.MustCompile(`^(\S+\.\d+):(\d+)$`)
	gtidPattern     = regexp.MustCompile(`^([0-9A-Fa-f-]{36}:|\d+-\d+-\d+(,|$))`)
	datePattern     = regexp.MustCompile(`^\d{4}-\d\d-\d\d`)
)

// ParseTime reads a time that says its zone, or a span before now such as 90m.
func ParseTime(text string, now time.Time) (time.Time, error) {
	text = strings.TrimSpace(text)
	if span, err := time.ParseDuration(text); err == nil && span > 0 {
		return now.Add(-span), nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05Z0700"} {
		if at, err := time.Parse(layout, strings.ToUpper(strings.Replace(text, " ", "T", 1))); err == nil {
			return at, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is no time with a zone, such as 2026-03-01T08:00:00+08:00, and no span before now, such as 90m", text)
}

func parseTarget(text string, now time.Time) (target inspect.Target, err error) {
	text = strings.TrimSpace(text)
	switch place := positionPattern.FindStringSubmatch(text); {
	case datePattern.MatchString(text):
	case place != nil:
		target.File = place[1]
		target.Pos, err = strconv.ParseInt(place[2], 10, 64)
		return target, err
	case gtidPattern.MatchString(text):
		return inspect.Target{GTIDs: text}, nil
	}
	if target.Time, err = ParseTime(text, now); err != nil {
		return target, fmt.Errorf("--to: %w; a source also takes FILE:POS or a GTID set", err)
	}
	return target, nil
}

// Rewind shows where a connector would go on from, and once that is confirmed moves it there.
func (c *Cluster) Rewind(ctx context.Context, name string, options RewindOptions, out io.Writer) error {
	target, err := parseTarget(options.To, time.Now())
	if err != nil {
		return err
	}
	found, err := c.connector(ctx, name)
	if err != nil {
		return err
	}
	plan := c.planSource
	if found.spec.Sink != nil {
		plan = planSink
	}
	offsets, err := plan(ctx, found, target, options.Forward, out)
	if err != nil || len(offsets) == 0 {
		return err
	}
	if confirmed, err := options.Confirm(); err != nil || !confirmed {
		fmt.Fprintln(out, "Nothing was changed.")
		return err
	}
	return c.setOffsets(ctx, name, offsets, out)
}

func (c *Cluster) planSource(ctx context.Context, found *connector, target inspect.Target, forward bool, out io.Writer) ([]placedOffset, error) {
	s, err := c.openSource(ctx, found)
	if err != nil {
		return nil, err
	}
	present, err := c.offsetOf(ctx, s)
	if err != nil {
		return nil, err
	}
	if inspect.InSnapshot(present) {
		return nil, fmt.Errorf("%s has not finished its snapshot, and moving it would leave rows out; wait for it", s.name)
	}
	boundary, err := s.Find(ctx, target)
	if err != nil {
		return nil, err
	}
	// An offset that cannot be read is as good as none, and a rewind is how to replace it.
	reached, _ := boundary.ReachedBy(present)
	if !reached && !forward {
		return nil, fmt.Errorf("%s has not committed an offset as far as %s, so changes could be passed over; add --forward if that is meant", s.name, boundary)
	}
	fmt.Fprintf(out, "%s will go on from %s.\n", s.name, boundary)
	if !boundary.Next.IsZero() {
		fmt.Fprintf(out, "  The transaction there is of %s, and %d bytes of binlog follow.\n", boundary.Next.UTC().Format(time.RFC3339Nano), boundary.Bytes)
	}
	fmt.Fprintf(out, "  The binlog and the schema history reach back to it.\n  The offset that it replaces: %s\n", compact(present))
	if !reached {
		fmt.Fprintln(out, "  The changes in between will NOT be delivered.")
	}
	return []placedOffset{{s.Partition(), boundary.Offset(present)}}, nil
}

// compact returns JSON for people to read.
func compact(v any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v) // It came from JSON.
	return strings.TrimSpace(text.String())
}

// setOffsets leaves the connector running, paused or stopped, as it was.
func (c *Cluster) setOffsets(ctx context.Context, name string, offsets []placedOffset, out io.Writer) error {
	before, err := c.statusOf(ctx, name)
	if err != nil {
		return err
	}
	if err = c.stop(ctx, name); err == nil {
		err = c.api.Call(ctx, http.MethodPatch, restclient.ConnectorPath(name, "/offsets"), offsetList{offsets}, nil)
	}
	action, outcome := "/resume", "resumed"
	switch before.Connector.State {
	case "STOPPED":
		action, outcome = "/stop", "left stopped"
	case "PAUSED":
		action, outcome = "/pause", "left paused"
	}
	// An interrupt must not leave it stopped.
	if restoreErr := c.api.Call(context.WithoutCancel(ctx), http.MethodPut, restclient.ConnectorPath(name, action), nil, nil); restoreErr != nil {
		return errors.Join(err, fmt.Errorf("%s may be left stopped; PUT %s: %w", name, restclient.ConnectorPath(name, action), restoreErr))
	}
	if err == nil {
		fmt.Fprintf(out, "%s was moved, and %s.\n", name, outcome)
	}
	return err
}

// stop also waits, since a Java worker answers before its tasks have stopped.
func (c *Cluster) stop(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	err := c.api.Call(ctx, http.MethodPut, restclient.ConnectorPath(name, "/stop"), nil, nil)
	for err == nil {
		var now status
		if now, err = c.statusOf(ctx, name); err == nil && now.Connector.State == "STOPPED" && len(now.Tasks) == 0 {
			return nil
		} else if err == nil {
			err = backoff.Sleep(ctx, pollInterval)
		}
	}
	return fmt.Errorf("stopping %s: %w", name, err)
}
