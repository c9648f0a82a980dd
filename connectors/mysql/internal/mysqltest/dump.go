package mysqltest

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/google/uuid"
)

// Which offsets a task emits depends on timing, so a replay may ask for a dump that the recording never saw.
// Dumps are therefore served from the recorded binlog files. Recording checks each against the real server's.

// The layout of events. It is spelled out here so that the server shares no code with the reader under test.
const (
	firstEvent, headerSize, checksumSize                           = 4, 19, 4
	typeOffset, serverIDOffset, sizeOffset, endOffset, flagsOffset = 4, 5, 9, 13, 17
	flagArtificial                                                 = 0x20

	stopEvent, rotateEvent, heartbeatEvent, gtidEvent = 3, 4, 27, 33
	checkpointEvent, mariaDBGTIDEvent, gtidListEvent  = 161, 162, 163
)

var (
	le           = binary.LittleEndian
	connectState = regexp.MustCompile(`@slave_connect_state='(.*?)'`)
)

type dumpRequest struct {
	command []byte
	// The dump starts at file and pos, or if file is "", with the first transaction that gtids lacks.
	file  string
	pos   int
	gtids mysql.GTIDSet
	// follows means that the dump waits for new events at the end of the binlog.
	follows bool
}

// parseDumpRequest takes the query before the command as well, since that carries MariaDB's GTIDs.
func parseDumpRequest(command []byte, setup string) dumpRequest {
	const nonBlocking = 1
	r := dumpRequest{command: command, pos: firstEvent}
	if command[0] == mysql.COM_BINLOG_DUMP_GTID {
		const flags, gtids = 1, 23
		r.follows = command[flags]&nonBlocking == 0
		r.gtids = must(mysql.DecodeMysqlGTIDSet(command[gtids:]))
		return r
	}
	const pos, flags, file = 1, 5, 11
	r.follows = command[flags]&nonBlocking == 0
	r.file, r.pos = string(command[file:]), int(le.Uint32(command[pos:]))
	if state := connectState.FindStringSubmatch(setup); state != nil {
		r.gtids = must(mysql.ParseMariadbGTIDSet(state[1]))
	}
	return r
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (r dumpRequest) String() string {
	if r.file == "" {
		return fmt.Sprintf("the binlog after the GTIDs %q", r.gtids)
	}
	return fmt.Sprintf("the binlog from %s:%d", r.file, r.pos)
}

// dump is a reader's place in the binlog.
type dump struct {
	dumpRequest
	fileID int
	// serverID is 0 until the first events have been sent.
	serverID uint32
	// inFile means that the present file's opening events have been sent.
	inFile bool
	// skipping means that the reader has the present transaction already.
	skipping bool
}

// newDump finds the file to start in, and returns nil if there is none.
func newDump(request dumpRequest, files []binlogFile) *dump {
	for _, file := range slices.Backward(files) {
		if file.Name == request.file || request.file == "" && request.gtids.Contain(gtidsBefore(file)) {
			request.file = file.Name
			return &dump{dumpRequest: request, fileID: file.ID}
		}
	}
	return nil
}

// next returns the events that files hold beyond the dump's place.
func (d *dump) next(files []binlogFile) (events [][]byte) {
	current := slices.IndexFunc(files, func(f binlogFile) bool { return f.ID == d.fileID })
	if current < 0 { // The file was purged or reset after the reader had left.
		return nil
	}
	for _, file := range files[current:] {
		if file.ID != d.fileID {
			d.fileID, d.file = file.ID, file.Name
			d.pos = firstEvent
			d.inFile = false
		}
		if !d.inFile {
			events = append(events, d.open(file)...)
		}
		for d.pos < len(file.Content) {
			event := eventAt(file, d.pos)
			wasSkipping := d.skipping
			d.skipping = d.skips(event)
			if wasSkipping && !d.skipping { // The server tells the reader how far it has skipped.
				events = append(events, d.heartbeat())
			}
			if !d.skipping {
				events = append(events, event)
			}
			d.pos += len(event)
		}
	}
	return events
}

// open returns what the server sends before a file's events: the file's name, and its format description.
func (d *dump) open(file binlogFile) [][]byte {
	format := slices.Clone(eventAt(file, firstEvent))
	isFirstFile := d.serverID == 0
	d.serverID, d.inFile = le.Uint32(format[serverIDOffset:]), true
	rotate := d.event(rotateEvent, 0, flagArtificial, append(le.AppendUint64(nil, uint64(d.pos)), d.file...))
	if isFirstFile { // No checksum is agreed on before the first format description.
		rotate = rotate[:len(rotate)-checksumSize]
		le.PutUint32(rotate[sizeOffset:], uint32(len(rotate)))
	}
	if d.pos == firstEvent {
		d.pos += len(format)
	} else {
		le.PutUint32(format[endOffset:], 0)
	}
	return [][]byte{rotate, withChecksum(format[:len(format)-checksumSize])}
}

func (d *dump) skips(event []byte) bool {
	body := event[headerSize:]
	switch kind := event[typeOffset]; {
	case d.gtids == nil, kind == rotateEvent, kind == stopEvent, kind == checkpointEvent:
		return false
	case kind == gtidEvent:
		const source, number = 1, 17
		gtid := fmt.Sprintf("%s:%d", uuid.UUID(body[source:number]), le.Uint64(body[number:]))
		return d.gtids.Contain(must(mysql.ParseMysqlGTIDSet(gtid)))
	case kind == mariaDBGTIDEvent:
		const domain = 8
		gtid := fmt.Sprintf("%d-%d-%d", le.Uint32(body[domain:]), le.Uint32(event[serverIDOffset:]), le.Uint64(body))
		return d.gtids.Contain(must(mysql.ParseMariadbGTIDSet(gtid)))
	}
	return d.skipping
}

func (d *dump) heartbeat() []byte { return d.event(heartbeatEvent, d.pos, 0, []byte(d.file)) }

// event makes up an event that is in no file.
func (d *dump) event(kind byte, end int, flags uint16, body []byte) []byte {
	event := le.AppendUint32([]byte{0, 0, 0, 0, kind}, d.serverID)
	event = le.AppendUint32(event, uint32(headerSize+len(body)+checksumSize))
	event = le.AppendUint16(le.AppendUint32(event, uint32(end)), flags)
	return withChecksum(append(event, body...))
}

func withChecksum(event []byte) []byte { return le.AppendUint32(event, crc32.ChecksumIEEE(event)) }

func eventAt(file binlogFile, pos int) []byte {
	return file.Content[pos : pos+int(le.Uint32(file.Content[pos+sizeOffset:]))]
}

// gtidsBefore reads a file's second event, which lists the transactions of all earlier files.
func gtidsBefore(file binlogFile) mysql.GTIDSet {
	event := eventAt(file, firstEvent+len(eventAt(file, firstEvent)))
	body := event[headerSize : len(event)-checksumSize]
	if event[typeOffset] != gtidListEvent {
		return must(mysql.DecodeMysqlGTIDSet(body))
	}
	const countSize, entrySize = 4, 16
	set := must(mysql.ParseMariadbGTIDSet(""))
	for entry := range slices.Chunk(body[countSize:][:le.Uint16(body)*entrySize], entrySize) {
		_ = set.Update(fmt.Sprintf("%d-%d-%d", le.Uint32(entry), le.Uint32(entry[4:]), le.Uint64(entry[8:]))) // Three numbers always parse.
	}
	return set
}
