//go:build servers && long

package chaos

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// brokerProxy passes a broker's frames on, but can make it answer like one that has not caught up with the controller.
type brokerProxy struct {
	address, broker string
	// stale makes each reply to a Metadata request deny every topic.
	stale atomic.Bool
}

func startBrokerProxy(t *testing.T, broker string) *brokerProxy {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	f := &brokerProxy{address: listener.Addr().String(), broker: broker}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go f.serve(t.Context(), client)
		}
	}()
	return f
}

func (f *brokerProxy) serve(ctx context.Context, client net.Conn) {
	defer client.Close()
	server, err := new(net.Dialer).DialContext(ctx, "tcp", f.broker)
	if err != nil {
		return
	}
	defer server.Close()
	var asked sync.Map // the versions of Metadata requests, by correlation id
	go func() {
		// The broker still carries out the requests that it has been sent.
		defer func() { _ = server.(*net.TCPConn).CloseWrite() }()
		copyFrames(server, client, func(request []byte) []byte {
			if kmsg.Key(binary.BigEndian.Uint16(request)) == kmsg.Metadata {
				asked.Store(string(request[4:8]), int16(binary.BigEndian.Uint16(request[2:])))
			}
			return request
		})
	}()
	copyFrames(client, server, func(reply []byte) []byte {
		if version, is := asked.LoadAndDelete(string(reply[:4])); is && f.stale.Load() {
			return denyTopics(reply, version.(int16))
		}
		return reply
	})
}

func copyFrames(to io.Writer, from io.Reader, edit func([]byte) []byte) {
	for size := make([]byte, 4); ; {
		if _, err := io.ReadFull(from, size); err != nil {
			return
		}
		frame := make([]byte, binary.BigEndian.Uint32(size))
		if _, err := io.ReadFull(from, frame); err != nil {
			return
		}
		frame = edit(frame)
		if _, err := to.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(frame))), frame...)); err != nil {
			return
		}
	}
}

func denyTopics(frame []byte, version int16) []byte {
	reply, header := kmsg.MetadataResponse{Version: version}, 4
	if reply.IsFlexible() {
		header++ // its empty list of tags
	}
	if err := reply.ReadFrom(frame[header:]); err != nil {
		panic(err)
	}
	for i, topic := range reply.Topics {
		reply.Topics[i] = kmsg.MetadataResponseTopic{Topic: topic.Topic, ErrorCode: kerr.UnknownTopicOrPartition.Code}
	}
	return reply.AppendTo(frame[:header:header])
}

func (r *run) staleMetadata(_ context.Context, which int, wait func()) error {
	r.brokerProxys[which].stale.Store(true)
	wait()
	r.brokerProxys[which].stale.Store(false)
	return nil
}
