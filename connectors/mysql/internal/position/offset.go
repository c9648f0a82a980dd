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

// KeyQueue holds the snapshots that are yet to be read beside the binlog.
const KeyQueue = "millrace_snapshot"

const (
	// keySeal tells an offset as it was written from one that was edited.
	keySeal     = "millrace_seal"
	keyOwnCount = "millrace_event"
)

// IsOfPlace reports whether one of Millrace's own keys holds only for the offset's place in the binlog.
func IsOfPlace(key string) bool {
	return key == keySeal || key == keyOwnCount || key == debezium.OffsetWatermark || key == KeyFileTime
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

// OffsetWithChecksum is Offset with a note of the server that p was read from and of its
// parts' checksums. Such an offset needs no search of the binlog to be trusted.
func (p Position) OffsetWithChecksum(serverID uint32) connect.SourceOffset {
	offset := p.Offset()
	gtids, _ := offset["gtids"].(string)
	seal := strconv.AppendUint(make([]byte, 0, 32), uint64(serverID), 10)
	seal = strconv.AppendUint(append(seal, '-'), uint64(p.placeSum()), 16)
	seal = strconv.AppendUint(append(seal, '-'), uint64(crc32.ChecksumIEEE([]byte(gtids))), 16)
	offset[keySeal] = string(seal)
	return offset
}

// MarkSnapshot notes in an offset that a snapshot has begun there and not finished.
func MarkSnapshot(offset connect.SourceOffset) { offset["snapshot"] = "INITIAL" }

func (p Position) placeSum() uint32 {
	return crc32.ChecksumIEEE(strconv.AppendInt([]byte(p.File), p.Pos, 10))
}

// Stored is an offset as it was read back.
type Stored struct {
	Position
	// InSnapshot means that a snapshot at this position did not finish.
	InSnapshot bool
	// HasChecksum is false for an offset that Debezium or a person wrote. Without a
	// seal, nothing is known about edits.
	HasChecksum, PlaceEdited, GTIDsEdited bool
	// ServerID is the sealing server's.
	ServerID uint32
	// FileTime is 0 if it is not known.
	FileTime int64
	// Dated means that a connector wrote it, though a person may have changed it since.
	Dated bool
}

// Untouched reports whether the offset is as Millrace wrote it.
func (s Stored) Untouched() bool { return s.HasChecksum && !s.PlaceEdited && !s.GTIDsEdited }

// Parse reads an offset that Millrace, Debezium or a person wrote.
func Parse(offset connect.SourceOffset) (Stored, error) {
	f := fields{offset: offset}
	s := Stored{
		Position: Position{File: f.text("file"), Pos: f.number("pos"), Event: f.number("event"), Row: f.number("row")},
		Dated:    offset["ts_sec"] != nil, FileTime: f.number(KeyFileTime),
	}
	if own := f.number(keyOwnCount); own > 0 {
		s.Event, s.OwnCount = own, true
	}
	s.InSnapshot = isUnfinishedSnapshot(offset)
	var err error
	s.GTIDs, err = ParseGTIDSet(f.text("gtids"))
	if err != nil {
		f.problems = append(f.problems, fmt.Errorf(`"gtids": %w`, err))
	}
	switch {
	case s.File == "" && len(s.GTIDs) == 0:
		f.problems = append(f.problems, errors.New(`it needs "file" and "pos", or "gtids"`))
	case s.File != "" && offset["pos"] == nil:
		f.problems = append(f.problems, errors.New(`"file" needs a "pos"; the start of a file is 4`))
	case s.File != "":
		s.Pos = max(s.Pos, FirstEvent)
	}
	s.checkSeal(f.text(keySeal))
	f.refuseMisspelledKeys()
	return s, errors.Join(f.problems...)
}

func isUnfinishedSnapshot(offset connect.SourceOffset) bool {
	kind := strings.ToLower(fmt.Sprint(offset["snapshot"]))
	return (kind == "true" || kind == "initial") && fmt.Sprint(offset["snapshot_completed"]) != "true"
}

func (s *Stored) checkSeal(seal string) {
	var server, place, gtids uint32
	if _, err := fmt.Sscanf(seal, "%d-%x-%x", &server, &place, &gtids); err != nil {
		return
	}
	s.HasChecksum, s.ServerID = true, server
	s.PlaceEdited = place != s.placeSum()
	s.GTIDsEdited = gtids != crc32.ChecksumIEEE([]byte(s.GTIDs.String()))
}

type fields struct {
	offset   connect.SourceOffset
	problems []error
}

func (f *fields) text(key string) string {
	text, ok := f.offset[key].(string)
	if !ok && f.offset[key] != nil {
		f.problems = append(f.problems, fmt.Errorf("%q must be a string, not %v", key, f.offset[key]))
	}
	return strings.TrimSpace(text)
}

func (f *fields) number(key string) int64 {
	n := int64(-1)
	switch v := f.offset[key].(type) {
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
		f.problems = append(f.problems, fmt.Errorf("%q must be a whole number from 0 up, not %v", key, f.offset[key]))
	}
	return n
}

// refuseMisspelledKeys catches an edit that would otherwise do nothing.
func (f *fields) refuseMisspelledKeys() {
	meant := map[string]string{
		"file": "file", "pos": "pos", "position": "pos", "gtids": "gtids", "gtid": "gtids", "gtid_set": "gtids",
	}
	for _, key := range slices.Sorted(maps.Keys(f.offset)) {
		if want, known := meant[strings.ToLower(strings.TrimSpace(key))]; known && key != want {
			f.problems = append(f.problems, fmt.Errorf("%q must be spelled %q", key, want))
		}
	}
}
