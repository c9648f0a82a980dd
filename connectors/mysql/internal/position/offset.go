package position

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/debezium"
)

// KeyFileTime holds the second in which the offset's file was created, which tells it from a later one of the same name.
const KeyFileTime = "millrace_file_time"

// KeyRetention holds, as text, for how many seconds the server kept its binlog. An alert needs that while no task runs.
const KeyRetention = "millrace_retention"

// KeyXA holds checksums of the ids of the XA transactions that are prepared before the offset, and not yet decided.
const KeyXA = "millrace_xa"

// KeyQueue holds the snapshots that are yet to be read beside the binlog.
const KeyQueue = "millrace_snapshot"

const (
	// keyChecksum tells an offset as it was written from one that was edited.
	keyChecksum = "millrace_seal"
	keyOwnCount = "millrace_event"
)

// IsOfPlace reports whether one of Millrace's own keys is valid only with the offset's position, and must go if that is changed.
func IsOfPlace(key string) bool {
	return key == keyChecksum || key == keyOwnCount || key == debezium.OffsetWatermark || key == KeyFileTime || key == KeyRetention || key == KeyXA
}

// Partition returns the source partition of the connector with a topic prefix.
func Partition(prefix string) connect.SourcePartition {
	return connect.SourcePartition{"server": prefix}
}

// Offset returns p in Debezium's form.
func (p Position) Offset() connect.SourceOffset {
	offset := make(connect.SourceOffset, 8)
	offset["file"], offset["pos"] = p.File, p.Pos
	if len(p.GTIDs) > 0 {
		offset["gtids"] = p.GTIDs.String()
	}
	switch {
	case p.Event == 0:
	case p.OwnCount:
		offset[keyOwnCount] = p.Event
	default:
		offset["event"] = p.Event
	}
	if p.Row > 0 {
		offset["row"] = p.Row
	}
	return offset
}

// OffsetWithChecksum is Offset with the id of the server that p was read from, and checksums of the position
// and the GTIDs. If they still match at the next start, the offset is trusted without a search of the binlog.
func (p Position) OffsetWithChecksum(serverID uint32) connect.SourceOffset {
	offset := p.Offset()
	gtids, _ := offset["gtids"].(string)
	checksum := strconv.AppendUint(make([]byte, 0, 32), uint64(serverID), 10)
	checksum = strconv.AppendUint(append(checksum, '-'), uint64(p.positionSum()), 16)
	checksum = strconv.AppendUint(append(checksum, '-'), uint64(crc32.ChecksumIEEE([]byte(gtids))), 16)
	offset[keyChecksum] = string(checksum)
	return offset
}

// MarkSnapshot records in an offset that a snapshot has begun there and not finished.
func MarkSnapshot(offset connect.SourceOffset) { offset["snapshot"] = "INITIAL" }

func (p Position) positionSum() uint32 {
	return crc32.ChecksumIEEE(strconv.AppendInt([]byte(p.File), p.Pos, 10))
}

// Stored is an offset as it was read back.
type Stored struct {
	Position
	// InSnapshot means that a snapshot at this position did not finish.
	InSnapshot bool
	// HasChecksum is false for an offset that Debezium or a person wrote. Without a
	// checksum, nothing is known about edits. PlaceEdited is about "file" and "pos".
	HasChecksum, PlaceEdited, GTIDsEdited bool
	// ServerID is the server that the offset was read from, if it has a checksum.
	ServerID uint32
	// FileTime is 0 if it is not known.
	FileTime int64
	// Dated means that it has "ts_sec", so a connector wrote it, though a person may have changed it since.
	Dated bool
}

// Untouched reports whether the offset is as Millrace wrote it.
func (s Stored) Untouched() bool { return s.HasChecksum && !s.PlaceEdited && !s.GTIDsEdited }

// Parse reads an offset that Millrace, Debezium or a person wrote.
func Parse(offset connect.SourceOffset) (Stored, error) {
	r := offsetReader{offset: offset}
	s := Stored{
		Position: Position{File: r.text("file"), Pos: r.number("pos"), Event: r.number("event"), Row: r.number("row")},
		Dated:    offset["ts_sec"] != nil, FileTime: r.number(KeyFileTime),
	}
	if own := r.number(keyOwnCount); own > 0 {
		s.Event = own
		s.OwnCount = true
	}
	s.InSnapshot = isUnfinishedSnapshot(offset)
	var err error
	s.GTIDs, err = ParseGTIDSet(r.text("gtids"))
	if err != nil {
		r.problems = append(r.problems, fmt.Errorf(`"gtids": %w`, err))
	}
	switch {
	case s.File == "" && len(s.GTIDs) == 0:
		r.problems = append(r.problems, errors.New(`it needs "file" and "pos", or "gtids"`))
	case s.File != "" && offset["pos"] == nil:
		r.problems = append(r.problems, errors.New(`"file" needs a "pos"; the start of a file is 4`))
	case s.File != "":
		s.Pos = max(s.Pos, FirstEvent)
	}
	s.verifyChecksum(r.text(keyChecksum))
	r.refuseMisspelledKeys()
	return s, errors.Join(r.problems...)
}

func isUnfinishedSnapshot(offset connect.SourceOffset) bool {
	kind := strings.ToLower(fmt.Sprint(offset["snapshot"]))
	return (kind == "true" || kind == "initial") && fmt.Sprint(offset["snapshot_completed"]) != "true"
}

func (s *Stored) verifyChecksum(checksum string) {
	var server, place, gtids uint32
	if _, err := fmt.Sscanf(checksum, "%d-%x-%x", &server, &place, &gtids); err != nil {
		return
	}
	s.HasChecksum = true
	s.ServerID = server
	s.PlaceEdited = place != s.positionSum()
	s.GTIDsEdited = gtids != crc32.ChecksumIEEE([]byte(s.GTIDs.String()))
}

// offsetReader reads an offset's keys, and collects what is wrong with them.
type offsetReader struct {
	offset   connect.SourceOffset
	problems []error
}

func (r *offsetReader) text(key string) string {
	text, ok := r.offset[key].(string)
	if !ok && r.offset[key] != nil {
		r.problems = append(r.problems, fmt.Errorf("%q must be a string, not %v", key, r.offset[key]))
	}
	return strings.TrimSpace(text)
}

func (r *offsetReader) number(key string) int64 {
	n := int64(-1)
	switch v := r.offset[key].(type) {
	case nil:
		return 0
	case int64:
		n = v
	case float64:
		if v == math.Trunc(v) && v < math.MaxInt64 {
			n = int64(v)
		}
	case json.Number:
		if parsed, err := v.Int64(); err == nil {
			n = parsed
		}
	case string:
		if parsed, err := strconv.ParseInt(strings.TrimSpace(v), 10, 64); err == nil {
			n = parsed
		}
	}
	if n < 0 {
		r.problems = append(r.problems, fmt.Errorf("%q must be a whole number from 0 up, not %v", key, r.offset[key]))
	}
	return n
}

// refuseMisspelledKeys catches an edit that would otherwise do nothing.
func (r *offsetReader) refuseMisspelledKeys() {
	meant := map[string]string{
		"file": "file", "pos": "pos", "position": "pos", "gtids": "gtids", "gtid": "gtids", "gtid_set": "gtids",
	}
	for _, key := range slices.Sorted(maps.Keys(r.offset)) {
		if want, known := meant[strings.ToLower(strings.TrimSpace(key))]; known && key != want {
			r.problems = append(r.problems, fmt.Errorf("%q must be spelled %q", key, want))
		}
	}
}
