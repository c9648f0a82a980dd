package testenv

import (
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"
)

func startEcho(t *testing.T) (addr string) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				_, _ = io.Copy(conn, conn)
			}()
		}
	}()
	return listener.Addr().String()
}

func sendThrough(t *testing.T, relay *Relay, text string) net.Conn {
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", relay.Addr())
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	_, err = io.WriteString(conn, text)
	check(t, err)
	return conn
}

func receive(conn net.Conn, bytes int, timeout time.Duration) (string, error) {
	text := make([]byte, bytes)
	if err := conn.SetReadDeadline(time.Now().Add(timeout)); err != nil {
		return "", err
	}
	n, err := io.ReadFull(conn, text)
	return string(text[:n]), err
}

func TestAStalledRelayDeliversTheRestOnRelease(t *testing.T) {
	relay := StartRelay(t, startEcho(t))
	relay.StallAfter(2)
	conn := sendThrough(t, relay, "abcd")
	if got, err := receive(conn, 2, Timeout); got != "ab" {
		t.Fatalf("before the stall: %q, %v", got, err)
	}
	if got, err := receive(conn, 1, 50*time.Millisecond); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("during the stall: %q, %v", got, err)
	}
	relay.Release()
	if got, err := receive(conn, 2, Timeout); got != "cd" {
		t.Fatalf("after the stall: %q, %v", got, err)
	}
}

func TestACutClosesOpenConnectionsUntilRelease(t *testing.T) {
	relay := StartRelay(t, startEcho(t))
	conn := sendThrough(t, relay, "a")
	_, err := receive(conn, 1, Timeout)
	check(t, err)
	relay.Cut()
	if _, err := receive(conn, 1, Timeout); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("the connection is still open: %v", err)
	}
	relay.Release()
	if got, err := receive(sendThrough(t, relay, "b"), 1, Timeout); got != "b" {
		t.Fatalf("after the release: %q, %v", got, err)
	}
}
