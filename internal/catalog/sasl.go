package catalog

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kerberos"
)

// The statuses that begin the messages of Thrift's SASL login.
const (
	saslStart byte = iota + 1
	saslOK
	saslBad
	saslError
	saslComplete
)

const maxLoginMessage = 1 << 20

// MetastoreLogin is the Kerberos login to a metastore. The zero MetastoreLogin is none.
type MetastoreLogin struct {
	service     string
	credentials kerberos.Credentials
	accepted    kerberos.Protection
	// setting is the user's name for service.
	setting string
}

// Define declares the settings, whose names start with prefix.
func (l *MetastoreLogin) Define(d *connect.ConfigDef, prefix string) {
	c := &l.credentials
	l.setting = prefix + "kerberos.principal"
	d.String(&l.service, l.setting, "The metastore's Kerberos principal, such as hive/_HOST@EXAMPLE.COM. Setting it turns Kerberos on.")
	d.String(&c.Keytab, prefix+"client.keytab", "The keytab with which the sink logs in to the metastore. Default: the ticket cache of the worker's user.")
	d.String(&c.Principal, prefix+"client.principal", "The principal as which the sink logs in. Default: the only one in the keytab or the cache.")
	connect.Parsed(d, &l.accepted, prefix+"rpc.protection", "The protections that the sink accepts from a metastore with Kerberos. It takes the strongest that is offered.",
		kerberos.ParseProtection).Default("authentication,integrity,privacy")
	d.Rule(func() { c.UseKeytab, c.UseCache = c.Keytab != "", c.Keytab == "" })
}

// open logs in on a new connection, and returns the stream for Thrift's messages.
func (l *MetastoreLogin) open(ctx context.Context, socket net.Conn, address string) (io.ReadWriter, error) {
	if l.service == "" {
		return socket, nil
	}
	host, _, _ := net.SplitHostPort(address) // The socket is connected to it.
	exchange, message, err := l.credentials.Start(ctx, l.service, host, l.accepted)
	if err != nil {
		return nil, err
	}
	request := slices.Concat([]byte{saslStart}, framed([]byte("GSSAPI")), []byte{saslOK}, framed(message))
	for done := false; ; {
		status, reply, err := loginStep(socket, request)
		switch {
		case errors.Is(err, io.EOF), errors.Is(err, os.ErrDeadlineExceeded): // A plain metastore takes the login for the start of a long request.
			return nil, fmt.Errorf("it does not answer a Kerberos login; if its hive.metastore.sasl.enabled is false, remove %s", l.setting)
		case err != nil:
			return nil, err
		case status == saslBad || status == saslError:
			l.credentials.Forget()
			return nil, fmt.Errorf("it refuses the Kerberos login (%.200q); check that %s is its own, that its keytab is current, and both clocks", reply, l.setting)
		case done != (status == saslComplete):
			return nil, errors.New("it does not follow the steps of a Kerberos login")
		case done:
			return &saslStream{socket: socket, layer: exchange.Layer()}, nil
		}
		done, message, err = exchange.Challenge(reply)
		if err != nil {
			return nil, err
		}
		request = append([]byte{saslOK}, framed(message)...)
		if done {
			request[0] = saslComplete
		}
	}
}

func loginStep(socket net.Conn, request []byte) (status byte, reply []byte, _ error) {
	if _, err := socket.Write(request); err != nil {
		return 0, nil, err
	}
	first := make([]byte, 1)
	if _, err := io.ReadFull(socket, first); err != nil {
		return 0, nil, err
	}
	if first[0] < saslOK || first[0] > saslComplete {
		return 0, nil, cmp.Or(checkFirstByte(first[0]), io.EOF) // A plain metastore may answer with an exception.
	}
	reply, err := readFrame(socket, maxLoginMessage)
	return first[0], reply, err
}

func framed(content []byte) []byte {
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(content))), content...)
}

func readFrame(r io.Reader, limit uint32) ([]byte, error) {
	var size uint32
	if err := binary.Read(r, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	if size > limit {
		return nil, fmt.Errorf("its reply has more than %d MiB", limit>>20)
	}
	frame := make([]byte, size)
	_, err := io.ReadFull(r, frame)
	return frame, err
}

// saslStream carries bytes in frames, as Thrift does after a SASL login.
type saslStream struct {
	socket net.Conn
	// layer is nil if the frames are neither signed nor encrypted.
	layer  *kerberos.Layer
	unread []byte
}

func (s *saslStream) Read(p []byte) (int, error) {
	for len(s.unread) == 0 {
		frame, err := readFrame(s.socket, maxReplyBytes)
		if err == nil && s.layer != nil {
			frame, err = s.layer.Unwrap(frame)
		}
		if err != nil {
			return 0, err
		}
		s.unread = frame
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

func (s *saslStream) Write(p []byte) (written int, err error) {
	for written < len(p) {
		part := p[written:]
		frame := part
		if s.layer != nil {
			part = part[:min(len(part), s.layer.MaxMessage())]
			frame, err = s.layer.Wrap(part)
		}
		if err == nil {
			_, err = s.socket.Write(framed(frame))
		}
		if err != nil {
			return written, err
		}
		written += len(part)
	}
	return written, nil
}
