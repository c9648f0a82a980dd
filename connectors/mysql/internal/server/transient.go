package server

import (
	"errors"
	"io"
	"net"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// transientCodes are the errors that can end with no change to the connector or to the server's
// settings. Any other is permanent. They come from the error references of MySQL, MariaDB and the proxies.
var transientCodes = map[uint16]bool{
	// The server is starting, stopping or out of service.
	mysql.ER_SERVER_SHUTDOWN:   true,
	mysql.ER_NORMAL_SHUTDOWN:   true,
	mysql.ER_SHUTDOWN_COMPLETE: true,
	mysql.ER_FORCING_CLOSE:     true,
	mysql.ER_UNKNOWN_COM_ERROR: true, // from a Galera node that is joining, or has no quorum
	3032:                       true, // ER_SERVER_OFFLINE_MODE
	3168:                       true, // ER_SERVER_ISNT_AVAILABLE

	// The server is short of a resource.
	mysql.ER_DISK_FULL:                 true,
	mysql.ER_OUTOFMEMORY:               true,
	mysql.ER_OUT_OF_RESOURCES:          true,
	mysql.ER_CON_COUNT_ERROR:           true,
	mysql.ER_CANT_CREATE_THREAD:        true,
	mysql.ER_TOO_MANY_USER_CONNECTIONS: true,
	mysql.ER_USER_LIMIT_REACHED:        true,
	mysql.ER_TOO_MANY_CONCURRENT_TRXS:  true,

	// Another session was in the way, or ended this one or its statement.
	mysql.ER_LOCK_WAIT_TIMEOUT: true,
	mysql.ER_LOCK_DEADLOCK:     true,
	mysql.ER_TABLE_DEF_CHANGED: true,
	mysql.ER_QUERY_INTERRUPTED: true,
	1927:                       true, // ER_CONNECTION_KILLED, of MariaDB and MaxScale
	1969:                       true, // ER_STATEMENT_TIMEOUT, of MariaDB
	3024:                       true, // ER_QUERY_TIMEOUT
	3169:                       true, // ER_SESSION_WAS_KILLED
	4031:                       true, // ER_CLIENT_INTERACTION_TIMEOUT

	// The network failed.
	mysql.ER_BAD_HOST_ERROR:           true,
	mysql.ER_ABORTING_CONNECTION:      true,
	mysql.ER_NEW_ABORTING_CONNECTION:  true,
	mysql.ER_NET_PACKETS_OUT_OF_ORDER: true,
	mysql.ER_NET_READ_ERROR:           true,
	mysql.ER_NET_READ_INTERRUPTED:     true,
	mysql.ER_NET_ERROR_ON_WRITE:       true,
	mysql.ER_NET_WRITE_INTERRUPTED:    true,

	// A proxy has no server. MySQL Router and others pass on the codes of the client library.
	2002: true, // CR_CONNECTION_ERROR
	2003: true, // CR_CONN_HOST_ERROR
	2005: true, // CR_UNKNOWN_HOST
	2006: true, // CR_SERVER_GONE_ERROR
	2013: true, // CR_SERVER_LOST
	2055: true, // CR_SERVER_LOST_EXTENDED
	1999: true, // TencentDB's proxy
	9001: true, // ProxySQL: timeout
	9002: true, // ProxySQL: too many failed connections
	9004: true, // ProxySQL: the server is offline
}

// isTransient reports whether an error of the server or the network may end by itself.
func isTransient(err error) bool {
	switch code := Code(err); code {
	case 0:
		_, network := errors.AsType[*net.OpError](err)
		return network || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, mysql.ErrBadConn)
	case mysql.ER_MASTER_FATAL_ERROR_READING_BINLOG:
		// A file was purged or reset under the reader, which the next start explains or mends.
		return strings.Contains(strings.ToLower(err.Error()), "could not find next log")
	default:
		return transientCodes[code]
	}
}
