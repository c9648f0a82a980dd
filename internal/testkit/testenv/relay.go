package testenv

import (
	"context"
	"io"
	"math"
	"net"
	"strconv"
	"sync"
	"testing"
)

// Relay passes connections on to a server of the test's, and can stall or cut them. It is safe for concurrent use.
type Relay struct {
	Host string
	Port int

	// unstalled is for the replies on connections opened after StallOpenAfter.
	requests, replies, unstalled throttle

	mu                   sync.Mutex
	server               string
	isCut, stallOnlyOpen bool
	// connCtx is that of the open connections, which cancelling it closes.
	connCtx    context.Context
	closeConns context.CancelFunc
}

// StartRelay listens on a loopback port until the test ends.
func StartRelay(t testing.TB, serverAddr string) *Relay {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(t, err)
	r := &Relay{Host: "127.0.0.1", Port: listener.Addr().(*net.TCPAddr).Port, closeConns: func() {}}
	for _, th := range []*throttle{&r.requests, &r.replies, &r.unstalled} {
		th.changed = sync.NewCond(new(sync.Mutex))
		th.allowed = math.MaxInt
	}
	r.PointAt(serverAddr)
	t.Cleanup(func() {
		_ = listener.Close()
		r.Cut()
		r.Release()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go r.serve(client)
		}
	}()
	return r
}

// Addr returns the relay's host:port.
func (r *Relay) Addr() string { return net.JoinHostPort(r.Host, strconv.Itoa(r.Port)) }

func (r *Relay) serve(client net.Conn) {
	defer client.Close()
	r.mu.Lock()
	connCtx, address, isCut := r.connCtx, r.server, r.isCut
	replies := &r.replies
	if r.stallOnlyOpen {
		replies = &r.unstalled
	}
	r.mu.Unlock()
	if isCut {
		return
	}
	server, err := new(net.Dialer).DialContext(connCtx, "tcp", address)
	if err != nil {
		return
	}
	closeBoth := func() { _, _ = client.Close(), server.Close() }
	defer context.AfterFunc(connCtx, closeBoth)()
	pass := func(to, from net.Conn, through *throttle) {
		_, _ = io.Copy(throttledWriter{to, through}, from) // Either end's closing ends it.
		closeBoth()
	}
	go pass(server, client, &r.requests)
	pass(client, server, replies)
}

// PointAt closes the open connections, and passes new ones to another server.
func (r *Relay) PointAt(serverAddr string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.server = serverAddr
	r.dropConnections()
}

func (r *Relay) dropConnections() {
	r.closeConns()
	r.connCtx, r.closeConns = context.WithCancel(context.Background())
}

// Cut closes the open connections, and new ones until Release.
func (r *Relay) Cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.isCut = true
	r.dropConnections()
}

// StallAfter lets the server's next bytes through, and then keeps the connections open and silent.
func (r *Relay) StallAfter(bytes int) { r.replies.allow(bytes) }

// StallOpenAfter is StallAfter for the connections that are open now.
func (r *Relay) StallOpenAfter(bytes int) {
	r.StallAfter(bytes)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stallOnlyOpen = true
}

// HoldRequests keeps what clients send until Release. It then reaches the server even if they have given up.
func (r *Relay) HoldRequests() { r.requests.allow(0) }

// Release ends a stall, a hold or a cut.
func (r *Relay) Release() {
	r.requests.allow(math.MaxInt)
	r.replies.allow(math.MaxInt)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.isCut, r.stallOnlyOpen = false, false
}

// throttle lets a number of bytes through, and then blocks until more are allowed.
type throttle struct {
	changed *sync.Cond
	allowed int
}

func (th *throttle) allow(bytes int) {
	th.changed.L.Lock()
	defer th.changed.L.Unlock()
	th.allowed = bytes
	th.changed.Broadcast()
}

func (th *throttle) take(bytes int) int {
	th.changed.L.Lock()
	defer th.changed.L.Unlock()
	for th.allowed == 0 {
		th.changed.Wait()
	}
	bytes = min(bytes, th.allowed)
	th.allowed -= bytes
	return bytes
}

type throttledWriter struct {
	to       io.Writer
	throttle *throttle
}

func (w throttledWriter) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		var n int
		n, err = w.to.Write(p[written:][:w.throttle.take(len(p)-written)])
		written += n
	}
	return written, err
}
