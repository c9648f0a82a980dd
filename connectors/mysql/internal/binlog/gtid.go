package binlog

import (
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/google/uuid"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
)

// Opening is what a GTID event says about its transaction.
type Opening struct {
	// GTID is zero for an anonymous transaction.
	GTID position.GTID
	// CommitMicros is when the first server committed it, or 0 if unknown.
	CommitMicros int64
	// Begins means that the event replaces BEGIN, as in MariaDB. XA means that the
	// transaction starts with XA START.
	Begins, XA bool
	// Void means that the statement changes no table: it is the start or the
	// rollback of an ALTER that MariaDB logs in two phases.
	Void bool
}

// GTIDParser parses GTID events, without allocating while their source stays the same.
type GTIDParser struct {
	id     uuid.UUID
	tag    string
	source string
}

// Parse reads an event for which [Event.IsGTID] holds.
func (p *GTIDParser) Parse(e *Event) (Opening, error) {
	c := cursor{rest: e.Body}
	var o Opening
	switch e.Type {
	case TypeMariaDBGTID:
		o = parseMariaDB(&c, e.ServerID)
	case TypeTaggedGTID:
		o = p.parseTagged(&c)
	case TypeGTID:
		o = p.parsePlain(&c)
	}
	return o, c.err()
}

func (p *GTIDParser) sourceOf(id uuid.UUID, tag []byte) string {
	if p.source == "" || id != p.id || string(tag) != p.tag {
		p.id, p.tag = id, string(tag)
		p.source = id.String()
		if p.tag != "" {
			p.source += ":" + p.tag
		}
	}
	return p.source
}

func (p *GTIDParser) parsePlain(c *cursor) (o Opening) {
	const logicalClockSize, timeSize, originalFollows = 17, 7, 1 << 55
	var id uuid.UUID
	c.bytes(1) // flags
	copy(id[:], c.bytes(len(id)))
	o.GTID = position.GTID{Source: p.sourceOf(id, nil), Number: c.uint(8)}
	if len(c.rest) >= logicalClockSize+timeSize { // since MySQL 8.0
		c.bytes(logicalClockSize)
		o.CommitMicros = int64(c.uint(timeSize))
		if o.CommitMicros&originalFollows != 0 {
			o.CommitMicros = int64(c.uint(timeSize))
		}
	}
	return o
}

// parseTagged reads MySQL's serialization format: a version, a size, the last
// field that a reader must know, and then numbered fields.
func (p *GTIDParser) parseTagged(c *cursor) (o Opening) {
	const fieldUUID, fieldNumber, fieldTag, fieldImmediateTime, fieldOriginalTime = 1, 2, 3, 6, 7
	var id uuid.UUID
	var tag []byte
	for range 3 {
		c.varint()
	}
	for len(c.rest) > 0 {
		field := c.varint()
		if field > fieldOriginalTime {
			break
		}
		switch value := c.varint(); field {
		case fieldUUID:
			id[0] = byte(value)
			for i := 1; i < len(id); i++ {
				id[i] = byte(c.varint())
			}
		case fieldNumber:
			o.GTID.Number = value >> 1 // the lowest bit is the sign
		case fieldTag:
			tag = c.bytes(int(value))
		case fieldImmediateTime, fieldOriginalTime:
			o.CommitMicros = int64(value)
		}
	}
	o.GTID.Source = p.sourceOf(id, tag)
	return o
}

func parseMariaDB(c *cursor, serverID uint32) Opening {
	const standalone, hasCommitID, preparedXA, completedXA = 1, 2, 64, 128
	const startsAlter, rollsBackAlter = 2, 8
	number, domain, flags := c.uint(8), c.uint(4), c.uint(1)
	if flags&hasCommitID != 0 {
		c.bytes(8)
	}
	var extraFlags uint64
	if flags&(preparedXA|completedXA) == 0 && len(c.rest) > 0 { // An XA id would come first.
		extraFlags = c.uint(1)
	}
	return Opening{
		GTID:   position.GTID{Source: strconv.FormatUint(domain, 10), Server: serverID, Number: number},
		Begins: flags&standalone == 0,
		XA:     flags&preparedXA != 0,
		Void:   extraFlags&(startsAlter|rollsBackAlter) != 0,
	}
}

// EarlierGTIDs parses the event that lists the transactions of earlier files.
func (e *Event) EarlierGTIDs() (position.GTIDSet, error) {
	if e.Type == TypePreviousGTIDs {
		set, err := mysql.DecodeMysqlGTIDSet(e.Body)
		if err != nil {
			return nil, err
		}
		return position.ParseGTIDSet(set.String())
	}
	const countMask = 1<<28 - 1
	c := cursor{rest: e.Body}
	var gtids []string
	for n := c.uint(4) & countMask; n > 0 && !c.short; n-- {
		g := position.GTID{Source: strconv.FormatUint(c.uint(4), 10), Server: uint32(c.uint(4)), Number: c.uint(8)}
		gtids = append(gtids, g.String())
	}
	if c.short {
		return nil, ErrMalformed
	}
	return position.ParseGTIDState(strings.Join(gtids, ","))
}
