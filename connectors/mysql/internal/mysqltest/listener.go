package mysqltest

import (
	"bytes"
	"context"
	"io"
	"net"
	"sync"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/packet"
)

// backend is where answers come from: a recording, or the real server while a recording is made.
type backend interface {
	// exec runs the test's statements, which begins the next step.
	exec(statements []string) error
	login(user string) (session, error)
}

type session interface {
	// query returns the packets of an answer.
	query(text string) ([][]byte, error)
	// dump sends the binlog until the dump or the context ends.
	dump(ctx context.Context, request dumpRequest, send func(packet []byte) error) error
	close()
}

// listener speaks as much of the MySQL protocol as the connector does. It accepts any password.
type listener struct {
	backend backend
	port    int
	// afterQuery is called once a query's answer is fixed, and before it is sent.
	afterQuery func(query string)
	// dumps are the connections on which the binlog is being sent.
	dumps sync.Map
}

func listen(t *testing.T, b backend, afterQuery func(string)) *listener {
	socket, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	l := &listener{backend: b, port: socket.Addr().(*net.TCPAddr).Port, afterQuery: afterQuery}
	ctx, cancel := context.WithCancel(context.WithoutCancel(t.Context()))
	var serving sync.WaitGroup
	serving.Go(func() {
		for {
			conn, err := socket.Accept()
			if err != nil {
				return
			}
			serving.Go(func() { _ = l.serve(ctx, conn) }) // The client reports a lost connection.
		}
	})
	t.Cleanup(func() {
		cancel()
		_ = socket.Close()
		serving.Wait()
	})
	return l
}

func (l *listener) disconnectDumps() {
	for conn := range l.dumps.Range {
		_ = conn.(net.Conn).Close()
	}
}

func (l *listener) serve(ctx context.Context, raw net.Conn) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = raw.Close() })
	conn := packet.NewConn(raw)
	send := func(payload []byte) error { return conn.WritePacket(append(make([]byte, 4), payload...)) }
	s, err := l.greet(conn, send)
	if err != nil {
		return err
	}
	defer s.close()
	var lastQuery string
	for {
		conn.ResetSequence()
		command, err := conn.ReadPacket()
		if err != nil || command[0] == mysql.COM_QUIT {
			return err
		}
		if command[0] != mysql.COM_QUERY {
			l.dumps.Store(raw, true)
			go func() { // A client ends a dump by closing the connection.
				_, _ = io.Copy(io.Discard, raw)
				l.dumps.Delete(raw)
				cancel()
			}()
			return s.dump(ctx, parseDumpRequest(command, lastQuery), send)
		}
		lastQuery = string(command[1:])
		answer, err := s.query(lastQuery)
		if err != nil {
			return err
		}
		l.afterQuery(lastQuery)
		if err := sendAll(send, answer); err != nil {
			return err
		}
	}
}

func sendAll(send func([]byte) error, packets [][]byte) error {
	for _, p := range packets {
		if err := send(p); err != nil {
			return err
		}
	}
	return nil
}

// greet does the handshake, of which only the user's name matters.
func (l *listener) greet(conn *packet.Conn, send func([]byte) error) (session, error) {
	const (
		capabilities = mysql.CLIENT_PROTOCOL_41 | mysql.CLIENT_SECURE_CONNECTION | mysql.CLIENT_PLUGIN_AUTH
		userOffset   = 32
	)
	greeting := []byte("\x0areplay\x00" + "\x01\x00\x00\x00" + "12345678\x00") // the version, a connection id, and the salt's start
	greeting = le.AppendUint16(greeting, uint16(capabilities&0xffff))
	greeting = append(greeting, mysql.DEFAULT_COLLATION_ID, 0, 0) // and no status
	greeting = le.AppendUint16(greeting, uint16(capabilities>>16))
	greeting = append(append(greeting, 21), make([]byte, 10)...) // the salt's length
	greeting = append(greeting, "123456789012\x00"+mysql.AUTH_NATIVE_PASSWORD+"\x00"...)
	if err := send(greeting); err != nil {
		return nil, err
	}
	response, err := conn.ReadPacket()
	if err != nil {
		return nil, err
	}
	user, _, _ := bytes.Cut(response[userOffset:], []byte{0})
	s, err := l.backend.login(string(user))
	if err == nil {
		_ = send([]byte{mysql.OK_HEADER, 0, 0, 0, 0, 0, 0}) // If the client has left, the next read says so.
	}
	return s, err
}
