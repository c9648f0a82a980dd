package peer

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/millrace-cdc/millrace/internal/backoff"
)

// While the session key is replaced, two workers hold different ones for a moment. So a refused request is tried again.
const (
	keyAttempts = 4
	keyDelay    = 300 * time.Millisecond
)

// Relay sends requests to other workers on behalf of a caller whom this worker has let in.
type Relay struct {
	Client *Client
	// SessionKey returns the group's newest key, or nil.
	SessionKey func() []byte
}

// Send adds this worker's [Proof] to header, and sends the request to the worker at workerURL.
func (r Relay) Send(ctx context.Context, method, workerURL, uri string, header http.Header, body []byte) (*Answer, error) {
	for attempt := 1; ; attempt++ {
		if key := r.SessionKey(); key != nil {
			header.Set(ProofHeader, Proof(key, method, uri, body))
		}
		answer, err := r.Client.send(ctx, method, workerURL, uri, header, body)
		if err != nil || answer.Header.Get(LocalOnlyHeader) == "" {
			return answer, err
		}
		if attempt == keyAttempts || backoff.Sleep(ctx, keyDelay) != nil {
			return nil, fmt.Errorf("the worker %s does not know this one as a worker of its group; "+
				"check the rest.advertised.host.name of both, or use connect.protocol=sessioned", workerURL)
		}
	}
}
