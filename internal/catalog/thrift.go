package catalog

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"time"

	"github.com/apache/thrift/lib/go/thrift"
	hms "github.com/beltran/gohive/hive_metastore"

	"github.com/millrace-cdc/millrace/connect"
)

const dialTimeout = 10 * time.Second

type thriftClient = hms.ThriftHiveMetastoreClient

// thriftServers keeps a connection to one of several servers of the same metastore.
type thriftServers struct {
	addresses []string
	setting   string
	login     MetastoreLogin
	// current is the index of the address that is in use, or is tried next.
	current int
	conn    *thriftConn
}

// call runs requests that may be repeated. If the connection fails, it tries each address once.
func (s *thriftServers) call(ctx context.Context, action string, timeout time.Duration, requests func(*thriftClient) error) error {
	var failures []string
	for len(failures) < len(s.addresses) {
		address, reused := s.addresses[s.current], s.conn != nil
		err := s.attempt(ctx, timeout, requests)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			s.disconnect()
			return ctx.Err()
		case s.conn != nil && !isConnectionFailure(err):
			return explainRefusal(action, err)
		}
		cause := connectionFailure(err, s.conn, timeout)
		s.disconnect()
		if reused && !errors.Is(err, os.ErrDeadlineExceeded) {
			continue // Servers and firewalls close idle connections.
		}
		failures = append(failures, address+": "+cause)
		s.current = (s.current + 1) % len(s.addresses)
	}
	return connect.Retriable(fmt.Errorf("no metastore answers; check that one runs, and %s: %s", s.setting, strings.Join(failures, "; ")))
}

func (s *thriftServers) attempt(ctx context.Context, timeout time.Duration, requests func(*thriftClient) error) error {
	if s.conn == nil {
		socket, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", s.addresses[s.current])
		if err != nil {
			return err
		}
		s.conn = &thriftConn{socket: socket}
	}
	socket := s.conn.socket
	if err := socket.SetDeadline(time.Now().Add(timeout)); err != nil {
		return thrift.NewTTransportExceptionFromError(err)
	}
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()
	if s.conn.client == nil {
		stream, err := s.login.open(ctx, socket, s.addresses[s.current])
		if err != nil {
			return err
		}
		s.conn.speakOn(stream)
	}
	s.conn.allowance = maxReplyBytes
	return requests(s.conn.client)
}

func (s *thriftServers) disconnect() {
	if s.conn != nil {
		_ = s.conn.socket.Close()
		s.conn = nil
	}
}

// thriftConn is a connection that checks how its first reply begins, and limits the size of each reply.
type thriftConn struct {
	socket net.Conn
	// stream is the socket, or SASL's frames over it. It and client are nil until the login is done.
	stream io.Reader
	client *thriftClient
	// allowance is how many more bytes the replies of this call may have.
	allowance int
	answered  bool
	// fault says why Read has given up on the server. Thrift's own errors keep only part of it.
	fault error
}

func (c *thriftConn) speakOn(stream io.ReadWriter) {
	c.stream = stream
	transport := &thrift.StreamTransport{Reader: bufio.NewReader(c), Writer: bufio.NewWriter(stream)}
	protocol := thrift.NewTBinaryProtocolConf(transport, &thrift.TConfiguration{MaxMessageSize: maxReplyBytes, TBinaryStrictRead: new(true)})
	c.client = hms.NewThriftHiveMetastoreClient(thrift.NewTStandardClient(protocol, &omitEmptyStrings{TProtocol: protocol}))
}

func (c *thriftConn) Read(p []byte) (int, error) {
	if c.allowance <= 0 {
		c.fault = fmt.Errorf("its reply has more than %d MiB", maxReplyBytes>>20)
		return 0, c.fault
	}
	n, err := c.stream.Read(p)
	c.allowance -= n
	if n > 0 && !c.answered {
		c.answered = true
		c.fault = checkFirstByte(p[0])
	}
	if c.fault != nil {
		return 0, c.fault
	}
	return n, err
}

// checkFirstByte recognizes a server that expects something other than plain Thrift.
func checkFirstByte(first byte) error {
	const thriftVersion, tlsAlert = 0x80, 0x15
	switch first {
	case thriftVersion:
		return nil
	case saslBad, saslError:
		return errors.New("it asks for Kerberos or another SASL login; " + kerberosRemedy)
	case tlsAlert:
		return errors.New("it asks for TLS, which is not supported; name a metastore without TLS, or create the tables with millrace hive")
	}
	return errors.New("it does not speak Thrift's binary protocol; a metastore's port is usually 9083")
}

const kerberosRemedy = "for Kerberos, give the sink its hive.metastore.kerberos.principal, in the setting that ends in metastore.kerberos.principal"

// omitEmptyStrings leaves out the fields whose value is "". The generated structs cannot say that a string is
// absent, and Hive and Spark fail on an empty location or class name where they expect none.
type omitEmptyStrings struct {
	thrift.TProtocol
	// held is the id of a string field whose header has not been written, or 0.
	held int16
}

func (p *omitEmptyStrings) WriteFieldBegin(ctx context.Context, name string, kind thrift.TType, id int16) error {
	if kind == thrift.STRING {
		p.held = id
		return nil
	}
	return p.TProtocol.WriteFieldBegin(ctx, name, kind, id)
}

func (p *omitEmptyStrings) WriteString(ctx context.Context, value string) error {
	if id := p.held; id != 0 {
		p.held = 0
		if value == "" {
			return nil
		}
		if err := p.TProtocol.WriteFieldBegin(ctx, "", thrift.STRING, id); err != nil {
			return err
		}
	}
	return p.TProtocol.WriteString(ctx, value)
}

// WriteBinary is needed because binary fields have the type of strings.
func (p *omitEmptyStrings) WriteBinary(ctx context.Context, value []byte) error {
	return p.WriteString(ctx, string(value))
}

// isConnectionFailure tells a broken exchange from a reply that reports an exception.
func isConnectionFailure(err error) bool {
	exception, ok := errors.AsType[thrift.TException](err)
	return !ok || exception.TExceptionType() != thrift.TExceptionTypeCompiled && !isServerException(err)
}

// isServerException recognizes an exception that the call does not declare. The client reports a reply
// that is out of step with the same type, and other codes.
func isServerException(err error) bool {
	exception, ok := errors.AsType[thrift.TApplicationException](err)
	return ok && exception.TypeId() == thrift.INTERNAL_ERROR
}

func connectionFailure(err error, conn *thriftConn, timeout time.Duration) string {
	switch {
	case conn == nil:
		return err.Error()
	case conn.fault != nil:
		return conn.fault.Error()
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Sprintf("no reply within %v", timeout)
	case !conn.answered && errors.Is(err, io.EOF):
		return "it closed the connection at once, as a metastore does that asks for Kerberos, or for TLS, which is not supported; " + kerberosRemedy
	}
	// The text of a socket's error has the local port, which differs at each attempt.
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		return failure.Err.Error()
	}
	return err.Error()
}

// explainRefusal words an exception from the metastore.
func explainRefusal(action string, err error) error {
	message := err.Error()
	if exception, ok := err.(interface{ GetMessage() string }); ok {
		message = exception.GetMessage()
	}
	message, _, _ = strings.Cut(message, "\n\tat ") // Java's stack follows.
	remedy := "its log tells more"
	switch {
	case strings.Contains(message, "FileSystem") || strings.Contains(message, "s3a") || strings.Contains(message, "Amazon"):
		remedy = "it opens each location itself, so check that it has the store's Hadoop file system, and keys that may list and write the bucket"
	case strings.Contains(message, "VIEW_EXPANDED_TEXT"):
		remedy = "the view may be too long for its database; Derby takes only 32,700 characters, so keep the catalog in MySQL or PostgreSQL"
	case strings.Contains(message, "incompatible"):
		remedy = "set " + typeCheckSetting + "=false on it"
	}
	return fmt.Errorf("the metastore refuses to %s; %s: %.1000s", action, remedy, message)
}
