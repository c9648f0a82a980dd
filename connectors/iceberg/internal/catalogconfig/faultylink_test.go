package catalogconfig_test

import (
	"bytes"
	"io"
	"net"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// commitMarks are in the request that makes a commit, in each catalog's protocol.
var commitMarks = []string{`"requirements"`, "alter_table", "AWSGlue.UpdateTable"}

// faultyLink stands before a catalog. It takes the first commit, and closes the client's connection without a reply.
type faultyLink struct {
	// catalog has the link's address.
	catalog testenv.IcebergCatalog
	// deliver lets the commit go on to the catalog. answered is closed once that has replied.
	deliver  func()
	answered chan struct{}

	delivered chan struct{}
	struck    atomic.Bool
}

func startFaultyLink(t *testing.T, catalog testenv.IcebergCatalog) *faultyLink {
	setting := "uri"
	if catalog["type"] == "glue" {
		setting = "glue.endpoint"
	}
	address, err := url.Parse(catalog[setting])
	check(t, err)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(t, err)
	target := address.Host
	address.Host = listener.Addr().String()
	l := &faultyLink{catalog: with(catalog, props{setting: address.String()}), answered: make(chan struct{}), delivered: make(chan struct{})}
	l.deliver = sync.OnceFunc(func() { close(l.delivered) })
	t.Cleanup(func() {
		_ = listener.Close()
		l.deliver()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go l.serve(t, client, target)
		}
	}()
	return l
}

func (l *faultyLink) serve(t *testing.T, client net.Conn, target string) {
	defer client.Close()
	server, err := new(net.Dialer).DialContext(t.Context(), "tcp", target)
	if err != nil {
		return
	}
	defer server.Close()
	replied := make(chan struct{})
	go func() {
		defer close(replied)
		_, _ = io.Copy(client, server) // Once the client is closed, this ends at the first reply.
	}()
	buffer := make([]byte, 1<<16)
	for {
		n, err := client.Read(buffer)
		if err != nil {
			return
		}
		request := buffer[:n]
		if slices.ContainsFunc(commitMarks, func(mark string) bool { return bytes.Contains(request, []byte(mark)) }) && !l.struck.Swap(true) {
			_ = client.SetReadDeadline(time.Now().Add(300 * time.Millisecond))
			rest, _ := io.ReadAll(client)
			_ = client.Close()
			<-l.delivered
			_, _ = server.Write(slices.Concat(request, rest))
			<-replied
			close(l.answered)
			return
		}
		_, _ = server.Write(request)
	}
}
