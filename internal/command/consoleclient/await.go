package consoleclient

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/millrace-cdc/millrace/internal/backoff"
	"github.com/millrace-cdc/millrace/internal/command/restclient"
	"github.com/millrace-cdc/millrace/internal/consoleapi"
)

// AwaitWorker returns the first overview of a worker that can take changes.
func (c Client) AwaitWorker(ctx context.Context, limit time.Duration, notes io.Writer) (consoleapi.Overview, error) {
	deadline := time.Now().Add(limit)
	for try := 0; ; try++ {
		overview, err := c.Overview(ctx)
		if err == nil && overview.KafkaDown {
			err = ErrKafkaDown
		}
		if !mayBeStarting(err) || time.Now().After(deadline) {
			return overview, err
		}
		if try == 0 {
			fmt.Fprintf(notes, "Waiting up to %v for a worker at %s.\n", limit, c.API.Address())
		}
		if err := backoff.Sleep(ctx, 250*time.Millisecond); err != nil {
			return overview, err
		}
	}
}

// mayBeStarting counts a connection that is closed at once, as by a container's port that nothing listens behind yet.
func mayBeStarting(err error) bool {
	network, isNetwork := errors.AsType[*net.OpError](err)
	return isNetwork && (network.Op == "dial" || network.Op == "read") || errors.Is(err, io.EOF) ||
		errors.Is(err, ErrKafkaDown) || restclient.HasStatus(err, http.StatusServiceUnavailable)
}
