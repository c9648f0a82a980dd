package rest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/millrace-cdc/millrace/cluster"
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/backoff"
)

// While the session key is replaced, two workers hold different ones for a moment.
const keyAttempts, keyDelay = 4, 300 * time.Millisecond

// forward passes a request on, at most twice: to the leader, and from there to an owner.
func (a *api) forward(r *request, to *cluster.ElsewhereError) (reply, error) {
	query := r.URL.Query()
	if to.URL == "" || !r.flag("forward", true) {
		return reply{}, failure(http.StatusConflict, "%v", to)
	}
	query.Set("forward", fmt.Sprint(!query.Has("forward")))
	header := http.Header{}
	for _, name := range []string{"Authorization", signatureHeader, algorithmHeader} {
		if value := r.Header.Get(name); value != "" {
			header.Set(name, value)
		}
	}
	answer, err := a.askWorker(r.Context(), r.Method, to.URL, r.URL.EscapedPath()+"?"+query.Encode(), header, r.body)
	if err != nil {
		return reply{}, err
	}
	a.maskRelayed(r, answer)
	relayed := reply{handler: answer}
	if location, err := url.Parse(answer.header.Get("Location")); err == nil {
		relayed.location = location.EscapedPath()
	}
	return relayed, nil
}

// askWorker sends a request on behalf of a caller whom this worker has let in.
func (a *api) askWorker(ctx context.Context, method, worker, uri string, header http.Header, body []byte) (*peerReply, error) {
	for attempt := 1; ; attempt++ {
		if key := a.worker.SessionKey(); key != nil {
			header.Set(workerHeader, workerProof(key, method, uri, body))
		}
		answer, err := a.peers.send(ctx, method, worker, uri, header, body)
		if err != nil || answer.header.Get(closedHeader) == "" {
			return answer, err
		}
		if attempt == keyAttempts || backoff.Sleep(ctx, keyDelay) != nil {
			return nil, fmt.Errorf("the worker %s does not know this one as a worker of its group; "+
				"check the rest.advertised.host.name of both, or use connect.protocol=sessioned", worker)
		}
	}
}

// checkedHere reports whether this worker has worked out a connector's new config for a leader that cannot.
func checkedHere(err error) (*cluster.ElsewhereError, bool) {
	elsewhere, ok := errors.AsType[*cluster.ElsewhereError](err)
	return elsewhere, ok && elsewhere.After != nil
}

// difference returns the body of a PATCH that turns one config into the other.
func difference(before, after connect.Props) map[string]*string {
	changes := map[string]*string{}
	for key := range before {
		if _, stays := after[key]; !stays {
			changes[key] = nil
		}
	}
	for key, value := range after {
		if old, known := before[key]; !known || old != value {
			changes[key] = &value
		}
	}
	return changes
}

func jsonOf(value any) []byte {
	var text bytes.Buffer
	writeJSON(&text, value)
	return text.Bytes()
}
