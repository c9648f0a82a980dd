package binlog

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
)

// Request says what to read.
type Request struct {
	// The dump starts at File and Pos if File is given, and otherwise with the
	// first transaction that GTIDs lacks.
	File  string
	Pos   int64
	GTIDs position.GTIDSet
	// ReplicaID makes the dump wait for new events. With 0 it stops at the end of
	// the binlog, and disturbs no other reader.
	ReplicaID uint32
	// Heartbeat is how often an idle server is to send a heartbeat event. If nothing
	// arrives for as long as Silence, the connection counts as lost.
	Heartbeat, Silence time.Duration
	Omit               Omissions
}

// Open starts a dump on a connection of its own.
func Open(ctx context.Context, srv *server.Server, req Request) (*Reader, error) {
	conn, err := srv.Dial(ctx)
	if err != nil {
		return nil, err
	}
	r := &Reader{close: conn.Close, omitter: omitter{Omissions: req.Omit}}
	if req.Pos > math.MaxUint32 {
		r.skipTo = req.Pos
		req.Pos = position.FirstEvent
	}
	packets, err := startDump(conn, srv.MariaDB, req)
	if err != nil {
		conn.Close()
		return nil, err
	}
	packets.ReadLarge = r.readLarge
	r.packets = packets
	return r, nil
}

func startDump(conn *server.Conn, mariaDB bool, req Request) (*server.Packets, error) {
	// Naming any algorithm tells the server that the reader understands checksums. The one
	// that is named applies only to the rotate event before the first format description.
	setup := fmt.Sprintf("SET @master_binlog_checksum='NONE', @source_binlog_checksum='NONE', "+
		"@master_heartbeat_period=%[1]d, @source_heartbeat_period=%[1]d", req.Heartbeat.Nanoseconds())
	const nonBlocking, sendAnnotations = 1, 2
	var flags uint16
	if req.ReplicaID == 0 {
		flags = nonBlocking
	}
	if mariaDB {
		flags |= sendAnnotations
		setup += ", @mariadb_slave_capability=4"
		if req.File == "" {
			setup += fmt.Sprintf(", @slave_connect_state='%s'", req.GTIDs)
		}
	}
	if err := conn.Exec(setup); err != nil {
		return nil, err
	}
	le := binary.LittleEndian
	if req.File != "" || mariaDB {
		payload := le.AppendUint16(le.AppendUint32(nil, uint32(max(req.Pos, position.FirstEvent))), flags)
		return conn.Command(mysql.COM_BINLOG_DUMP, append(le.AppendUint32(payload, req.ReplicaID), req.File...), req.Silence)
	}
	set, err := mysql.ParseMysqlGTIDSet(req.GTIDs.String())
	if err != nil {
		return nil, err
	}
	encoded := set.Encode()
	payload := le.AppendUint32(le.AppendUint16(nil, flags), req.ReplicaID)
	payload = le.AppendUint64(le.AppendUint32(payload, 0), position.FirstEvent) // no file name
	payload = append(le.AppendUint32(payload, uint32(len(encoded))), encoded...)
	return conn.Command(mysql.COM_BINLOG_DUMP_GTID, payload, req.Silence)
}

// CheckAccess finds out whether the account may read the binlog.
func CheckAccess(ctx context.Context, srv *server.Server) error {
	// The grant is checked before the file's name, so no binlog needs to be sent.
	r, err := Open(ctx, srv, Request{File: "-"})
	if err != nil {
		return err
	}
	defer r.Close()
	if _, err = r.packets.Next(); server.Code(err) == mysql.ER_MASTER_FATAL_ERROR_READING_BINLOG {
		return nil
	}
	return srv.MissingGrant(err, "read the binlog", "REPLICATION SLAVE", "*.*")
}

func explainDumpError(err error) error {
	const erMariaDBSameID = 4052
	code := server.Code(err)
	switch {
	case code == erMariaDBSameID, strings.Contains(err.Error(), "same server_uuid/server_id"):
		return fmt.Errorf("another reader took this connector's place: %w; give each connector and replica of the "+
			"server its own database.server.id", err)
	case code == mysql.ER_MASTER_FATAL_ERROR_READING_BINLOG && connect.IsRetriable(err):
		return fmt.Errorf("the server stopped sending its binlog: %w", err)
	case code == mysql.ER_MASTER_FATAL_ERROR_READING_BINLOG:
		return fmt.Errorf("the server cannot send its binlog: %w; restart the task to check the offset against it", err)
	}
	return err
}
