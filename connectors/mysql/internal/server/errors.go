package server

import (
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/millrace-cdc/millrace/connect"
)

// erSecureTransportRequired has no name in the client library.
const erSecureTransportRequired = 3159

// Code returns the number of the server's error in err, or 0.
func Code(err error) uint16 {
	if e, ok := errors.AsType[*mysql.MyError](err); ok {
		return e.Code
	}
	return 0
}

// IsDenied reports whether the server refused a statement for want of a grant.
func IsDenied(err error) bool {
	return slices.Contains([]uint16{
		mysql.ER_ACCESS_DENIED_ERROR, mysql.ER_DBACCESS_DENIED_ERROR, mysql.ER_TABLEACCESS_DENIED_ERROR,
		mysql.ER_COLUMNACCESS_DENIED_ERROR, mysql.ER_SPECIFIC_ACCESS_DENIED_ERROR,
	}, Code(err))
}

func parseError(payload []byte) error {
	const codeEnd, stateEnd = 3, 9
	if len(payload) < codeEnd {
		return errors.New("the server sent a malformed error")
	}
	err := &mysql.MyError{Code: binary.LittleEndian.Uint16(payload[1:]), State: mysql.DEFAULT_MYSQL_STATE, Message: string(payload[codeEnd:])}
	if len(payload) >= stateEnd && payload[codeEnd] == '#' { // A proxy may leave the state out.
		err.State, err.Message = string(payload[codeEnd+1:stateEnd]), string(payload[stateEnd:])
	}
	if isTransient(err) {
		return connect.Retriable(err)
	}
	return err
}

func (c *Conn) lost(err error) error {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return connect.Retriable(fmt.Errorf("the connection to MySQL at %s has been silent for %v", c.addr, c.socket.silence))
	}
	return connect.Retriable(fmt.Errorf("lost the connection to MySQL at %s: %w", c.addr, err))
}

// isTLSUnavailable covers a server without TLS, and one whose versions or
// ciphers are too old.
func isTLSUnavailable(err error) bool {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return false
	}
	return strings.Contains(err.Error(), "does not support TLS") || strings.Contains(err.Error(), "tls: ")
}

func explainLogin(opts Options, err error) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	var remedy string
	switch code := Code(err); {
	case code == mysql.ER_ACCESS_DENIED_ERROR, code == mysql.ER_HOST_NOT_PRIVILEGED:
		remedy = "check database.user and database.password, that the account may connect from this host, " +
			"and whether it requires TLS"
	case code == erSecureTransportRequired:
		remedy = "set database.ssl.mode to required"
	case untrusted:
		remedy = "put the server's CA in database.ssl.truststore, connect by a name in its certificate, " +
			"or lower database.ssl.mode"
	case code == mysql.ER_HOST_IS_BLOCKED:
		remedy = "empty the server's host cache, and raise its max_connect_errors"
	case isTLSUnavailable(err):
		remedy = "set up TLS 1.2 or later on the server, with an ECDHE or RSA cipher for AES; " +
			"or, to go without TLS, remove any database.ssl.truststore and lower database.ssl.mode"
	case isTransient(err):
		return connect.Retriable(fmt.Errorf("cannot reach MySQL at %s (database.hostname, database.port): %w", opts.Addr, err))
	default:
		remedy = "check database.hostname, database.port and the account"
	}
	return fmt.Errorf("cannot log in to MySQL at %s as %q: %w; %s", opts.Addr, opts.User, err, remedy)
}
