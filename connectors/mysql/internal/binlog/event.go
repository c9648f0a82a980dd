// Package binlog reads a server's binlog over the replication protocol. It checks each event,
// works out its position and its transaction, and parses all but its rows, which package column decodes.
package binlog

import (
	"encoding/binary"
	"errors"
)

// Type is an event's type code.
type Type uint8

// The types that this package or its callers treat specially.
const (
	TypeQuery             Type = 2
	TypeRotate            Type = 4
	TypeFormatDescription Type = 15
	TypeXID               Type = 16
	TypeExecuteLoadQuery  Type = 18
	TypeTableMap          Type = 19
	TypeWriteRowsV1       Type = 23
	TypeUpdateRowsV1      Type = 24
	TypeDeleteRowsV1      Type = 25
	TypeIncident          Type = 26
	TypeHeartbeat         Type = 27
	TypeRowsQuery         Type = 29
	TypeWriteRows         Type = 30
	TypeUpdateRows        Type = 31
	TypeDeleteRows        Type = 32
	TypeGTID              Type = 33
	TypeAnonymousGTID     Type = 34
	TypePreviousGTIDs     Type = 35
	TypeXAPrepare         Type = 38
	TypePartialUpdateRows Type = 39
	TypePayload           Type = 40
	TypeTaggedGTID        Type = 42

	TypeAnnotateRows    Type = 160
	TypeMariaDBGTID     Type = 162
	TypeMariaDBGTIDList Type = 163

	typeCompressedQuery       Type = 165
	typeCompressedWriteRowsV1 Type = 166
	typeCompressedWriteRows   Type = 169
	typeCompressedDeleteRows  Type = 171
)

const (
	headerSize     = 19
	typeOffset     = 4
	serverIDOffset = 5
	sizeOffset     = 9
	endOffset      = 13
	flagsOffset    = 17
	checksumSize   = 4

	flagArtificial = 0x20
	flagIgnorable  = 0x80
)

// ErrMalformed means that an event does not have the form that its type promises.
var ErrMalformed = errors.New("malformed binlog event")

// Event is one binlog event.
type Event struct {
	Type Type
	// Time is in seconds since the epoch.
	Time     uint32
	ServerID uint32
	// File, Start and End are the event's position. An event that the server generates
	// for the dump, and that is in no file, has Start equal to End.
	File       string
	Start, End int64
	// Packed means that the event is part of a compressed transaction. It then has the position of the whole payload.
	Packed bool
	// Body lies between the header and the checksum, and never changes.
	Body []byte

	flags uint16
}

// parseHeader fills in what the header holds, and returns its end position.
func (e *Event) parseHeader(raw []byte) (end uint32, err error) {
	if len(raw) < headerSize || int64(binary.LittleEndian.Uint32(raw[sizeOffset:])) != int64(len(raw)) {
		return 0, ErrMalformed
	}
	e.Time = binary.LittleEndian.Uint32(raw)
	e.Type = Type(raw[typeOffset])
	e.ServerID = binary.LittleEndian.Uint32(raw[serverIDOffset:])
	e.flags = binary.LittleEndian.Uint16(raw[flagsOffset:])
	e.Body = raw[headerSize:]
	return binary.LittleEndian.Uint32(raw[endOffset:]), nil
}

// IsRows reports whether the event holds row images.
func (e *Event) IsRows() bool {
	return TypeWriteRowsV1 <= e.Type && e.Type <= TypeDeleteRowsV1 ||
		TypeWriteRows <= e.Type && e.Type <= TypeDeleteRows || e.Type == TypePartialUpdateRows
}

// IsGTID reports whether the event opens a transaction, with a GTID or anonymous.
func (e *Event) IsGTID() bool {
	return e.Type == TypeGTID || e.Type == TypeAnonymousGTID || e.Type == TypeTaggedGTID || e.Type == TypeMariaDBGTID
}

// IsKnown reports whether the event has a known type, or is marked as safe to ignore.
// Any other event might hold rows.
func (e *Event) IsKnown() bool {
	const firstMySQL5, lastMySQL5, lastMariaDB = 2, 19, 164
	return firstMySQL5 <= e.Type && e.Type <= lastMySQL5 || TypeWriteRowsV1 <= e.Type && e.Type <= TypeTaggedGTID ||
		TypeAnnotateRows <= e.Type && e.Type <= lastMariaDB || e.flags&flagIgnorable != 0
}
