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

	// unstalled is for the replies on connections that a stall spares.
	requests, replies, unstalled valve

	mu               sync.Mutex
	server           string
	isCut, sparesNew bool
	// epoch ends the connections that are open when it is cancelled.
	epoch    context.Context
	endEpoch context.CancelFunc
}

// StartRelay listens on a loopback port until the test ends.
func StartRelay(t testing.TB, serverAddr string) *Relay {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(t, err)
	r := &Relay{Host: "127.0.0.1", Port: listener.Addr().(*net.TCPAddr).Port, endEpoch: func() {}}
	for _, v := range []*valve{&r.requests, &r.replies, &r.unstalled} {
		v.changed, v.allowed = sync.NewCond(new(sync.Mutex)), math.MaxInt
	}
	r.PointAt(serverAddr)
	t.Cleanup(func() { _ = listener.Close(); r.Cut(); r.Release() })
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
	epoch, address, isCut, replies := r.epoch, r.server, r.isCut, &r.replies
	if r.sparesNew {
		replies = &r.unstalled
	}
	r.mu.Unlock()
	if isCut {
		return
	}
	server, err := new(net.Dialer).DialContext(epoch, "tcp", address)
	if err != nil {
		return
	}
	hangUp := func() { _, _ = client.Close(), server.Close() }
	defer context.AfterFunc(epoch, hangUp)()
	pass := func(to, from net.Conn, through *valve) {
		_, _ = io.Copy(heldWriter{to, through}, from) // Either end's closing ends it.
		hangUp()
	}
	go pass(server, client, &r.requests)
	pass(client, server, replies)
}

// PointAt closes the open connections, and passes new ones to another server.
func (r *Relay) PointAt(serverAddr string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.server = serverAddr
	r.nextEpoch()
}

func (r *Relay) nextEpoch() {
	r.endEpoch()
	r.epoch, r.endEpoch = context.WithCancel(context.Background())
}

// Cut closes the open connections, and new ones until Release.
func (r *Relay) Cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.isCut = true
	r.nextEpoch()
}

// StallAfter lets the server's next bytes through, and then keeps the connections open and silent.
func (r *Relay) StallAfter(bytes int) { r.replies.allow(bytes) }

// StallOpenAfter is StallAfter for the connections that are open now.
func (r *Relay) StallOpenAfter(bytes int) {
	r.StallAfter(bytes)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sparesNew = true
}

// HoldRequests keeps what clients send until Release. It then reaches the server even if they have given up.
func (r *Relay) HoldRequests() { r.requests.allow(0) }

// Release ends a stall, a hold or a cut.
func (r *Relay) Release() {
	r.requests.allow(math.MaxInt)
	r.replies.allow(math.MaxInt)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.isCut, r.sparesNew = false, false
}

// valve lets a number of bytes through.
type valve struct {
	changed *sync.Cond
	allowed int
}

func (v *valve) allow(bytes int) {
	v.changed.L.Lock()
	defer v.changed.L.Unlock()
	v.allowed = bytes
	v.changed.Broadcast()
}

func (v *valve) take(bytes int) int {
	v.changed.L.Lock()
	defer v.changed.L.Unlock()
	for v.allowed == 0 {
		v.changed.Wait()
	}
	bytes = min(bytes, v.allowed)
	v.allowed -= bytes
	return bytes
}

type heldWriter struct {
	to    io.Writer
	valve *valve
}

func (w heldWriter) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		var n int
		n, err = w.to.Write(p[written:][:w.valve.take(len(p)-written)])
		written += n
	}
	return written, err
}
