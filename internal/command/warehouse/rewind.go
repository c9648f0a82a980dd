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

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/inspect"
	"github.com/millrace-cdc/millrace/internal/backoff"
	"github.com/millrace-cdc/millrace/internal/command/restclient"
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
	pollInterval  = 200 * time.Millisecond
	statusTimeout = 2 * time.Minute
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
	target.Time, err = ParseTime(text, now)
	if err != nil {
		return target, fmt.Errorf("--to: %w; a source also takes FILE:POS or a GTID set", err)
	}
	return target, nil
}

// move gives the offsets to set. It is called once the connector has stopped.
type move func(ctx context.Context) ([]placedOffset, error)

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
	planned, err := plan(ctx, found, target, options.Forward, out)
	if err != nil || planned == nil {
		return err
	}
	if confirmed, err := options.Confirm(); err != nil || !confirmed {
		fmt.Fprintln(out, "Nothing was changed.")
		return err
	}
	return c.carryOut(ctx, name, planned, out)
}

func (c *Cluster) planSource(ctx context.Context, found *connector, target inspect.Target, forward bool, out io.Writer) (move, error) {
	s, err := c.openSource(ctx, found)
	if err != nil {
		return nil, err
	}
	present, err := c.movableOffset(ctx, s)
	if err != nil {
		return nil, err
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
	return c.moveSource(s, boundary), nil
}

// moveSource reads the offset again, since the source may have set a table aside or been asked for a snapshot while the user thought.
func (c *Cluster) moveSource(s *source, to *inspect.Boundary) move {
	return func(ctx context.Context) ([]placedOffset, error) {
		last, err := c.movableOffset(ctx, s)
		return []placedOffset{{s.Partition(), to.Offset(last)}}, err
	}
}

func (c *Cluster) movableOffset(ctx context.Context, s *source) (connect.SourceOffset, error) {
	offset, err := c.offsetOf(ctx, s)
	if err == nil && inspect.InSnapshot(offset) {
		err = fmt.Errorf("%s has not finished its snapshot, and moving it would leave rows out; wait for it", s.name)
	}
	return offset, err
}

// compact returns JSON for people to read.
func compact(v any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v) // It came from JSON.
	return strings.TrimSpace(text.String())
}

// carryOut leaves the connector running, paused or stopped, as it was.
func (c *Cluster) carryOut(ctx context.Context, name string, planned move, out io.Writer) error {
	// Only a connector that some worker has shows what it is meant to be.
	before, err := c.awaitStatus(ctx, name, func(s status) bool { return s.Connector.State != "UNASSIGNED" && s.Connector.State != "RESTARTING" })
	if err != nil {
		return fmt.Errorf("waiting for a worker to take %s: %w", name, err)
	}
	err = c.stopAndMove(ctx, name, planned)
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

func (c *Cluster) stopAndMove(ctx context.Context, name string, planned move) error {
	err := c.api.Call(ctx, http.MethodPut, restclient.ConnectorPath(name, "/stop"), nil, nil)
	if err == nil { // A Java worker answers before its tasks have stopped.
		_, err = c.awaitStatus(ctx, name, func(s status) bool { return s.Connector.State == "STOPPED" && len(s.Tasks) == 0 })
	}
	if err != nil {
		return fmt.Errorf("stopping %s: %w", name, err)
	}
	offsets, err := planned(ctx)
	if err != nil {
		return err
	}
	return c.api.Call(ctx, http.MethodPatch, restclient.ConnectorPath(name, "/offsets"), offsetList{offsets}, nil)
}

func (c *Cluster) awaitStatus(ctx context.Context, name string, wanted func(status) bool) (status, error) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	for {
		now, err := c.statusOf(ctx, name)
		if err != nil || wanted(now) {
			return now, err
		}
		if err := backoff.Sleep(ctx, pollInterval); err != nil {
			return now, err
		}
	}
}
