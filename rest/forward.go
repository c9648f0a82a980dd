package rest

import (
	"errors"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/millrace-cdc/millrace/cluster"
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/backoff"
	"github.com/millrace-cdc/millrace/rest/internal/peer"
	"github.com/millrace-cdc/millrace/rest/internal/web"
)

// handoverTime is how long the group may take to notice that a worker has ended, and to replace it.
const handoverTime = 15 * time.Second

// handleOrForward serves a request wherever it belongs. If no connection to that worker can be made, as just after the leader
// has stopped, a change waits for its successor. Nothing has been sent then, so the change cannot be made twice.
func (d *dispatcher) handleOrForward(r *web.Request, handle web.Handler) (web.Reply, error) {
	body, deadline := r.RawBody, time.Now().Add(handoverTime)
	pause := backoff.Backoff{Min: 50 * time.Millisecond, Max: time.Second}
	for {
		reply, err := handle(r)
		elsewhere, ok := errors.AsType[*cluster.ElsewhereError](err)
		if !ok {
			return reply, err
		}
		reply, err = d.forward(r, elsewhere)
		failure, ok := errors.AsType[*net.OpError](err)
		if !ok || failure.Op != "dial" || r.Method == http.MethodGet || time.Now().After(deadline) || pause.Wait(r.Context()) != nil {
			return reply, err
		}
		r.RawBody = body // A handler may have replaced it for the worker that is gone.
	}
}

// forward sends a request to the worker that can serve it, and returns that worker's reply.
//
// A request is forwarded at most twice: to the leader, and from there to the worker that runs the connector or task.
// As in Connect, the first hop adds forward=true to the query and the second forward=false.
func (d *dispatcher) forward(r *web.Request, to *cluster.ElsewhereError) (web.Reply, error) {
	if to.URL == "" || !r.Flag("forward", true) {
		return web.Reply{}, web.Errorf(http.StatusConflict, "%v", to)
	}
	query := r.URL.Query()
	isFirstHop := !query.Has("forward")
	query.Set("forward", strconv.FormatBool(isFirstHop))
	header := http.Header{}
	for _, name := range []string{"Authorization", peer.SignatureHeader, peer.AlgorithmHeader} {
		if value := r.Header.Get(name); value != "" {
			header.Set(name, value)
		}
	}
	answer, err := d.relay.Send(r.Context(), r.Method, to.URL, r.URL.EscapedPath()+"?"+query.Encode(), header, r.RawBody)
	if err != nil {
		return web.Reply{}, err
	}
	d.mask.forwarded(r, answer)
	reply := web.Reply{Handler: answer}
	if location, err := url.Parse(answer.Header.Get("Location")); err == nil {
		reply.Location = location.EscapedPath()
	}
	return reply, nil
}

// editToForward reports whether err carries a config that must be forwarded in place of the caller's.
// That happens under a Java leader, which would store a mask as if it were the secret.
func editToForward(err error) (*cluster.ElsewhereError, bool) {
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
