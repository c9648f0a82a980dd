package shop

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Landed is one line of an object.
type Landed struct {
	Change
	// Object is the key of the object, and Line the line's number in it, from 0.
	Object string
	Line   int
	// Time is the binlog's time of the change.
	Time     time.Time
	Position Position
}

// Position orders the changes of one server.
type Position struct {
	File string `json:"__file"`
	Pos  int64  `json:"__pos"`
	Row  int    `json:"__row"`
}

func (p Position) compare(other Position) int {
	return cmp.Or(cmp.Compare(p.File, other.File), cmp.Compare(p.Pos, other.Pos), cmp.Compare(p.Row, other.Row))
}

// ReadObjects parses every line of the given objects, in the order of their keys.
func ReadObjects(objects map[string][]byte) ([]Landed, error) {
	var all []Landed
	for _, key := range slices.Sorted(maps.Keys(objects)) {
		if strings.Contains(key, "/_millrace/") { // the sink's own objects, such as floors
			continue
		}
		content, err := uncompress(key, objects[key])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
		for number, line := range slices.Collect(bytes.Lines(content)) {
			landed, err := ParseLine(line)
			if err != nil {
				return nil, fmt.Errorf("%s, line %d: %w", key, number+1, err)
			}
			landed.Object, landed.Line = key, number
			all = append(all, landed)
		}
	}
	return all, nil
}

func uncompress(key string, content []byte) ([]byte, error) {
	if !strings.HasSuffix(key, ".gz") {
		return content, nil
	}
	reader, err := gzip.NewReader(bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(reader)
}

// ParseLine reads a row as ExtractNewRecordState writes it, with the fields that locate it in the binlog.
func ParseLine(line []byte) (Landed, error) {
	var added struct {
		Position
		ID      int64  `json:"id"`
		Server  string `json:"__name"`
		Table   string `json:"__table"`
		Deleted string `json:"__deleted"`
		// Binlog time has the first name under add.source.fields, and the second under add.fields.
		OldMillis int64 `json:"__ts_ms"`
		Millis    int64 `json:"__source_ts_ms"`
	}
	if err := json.Unmarshal(line, &added); err != nil {
		return Landed{}, err
	}
	if added.Deleted != "true" && added.Deleted != "false" {
		return Landed{}, fmt.Errorf(`__deleted is neither "true" nor "false" in %s`, line)
	}
	row, err := parseColumns(line)
	return Landed{
		Change:   Change{Key: Key{added.Server, added.Table, added.ID}, Deleted: added.Deleted == "true", Row: row},
		Time:     time.UnixMilli(cmp.Or(added.Millis, added.OldMillis)),
		Position: added.Position,
	}, err
}

func parseColumns(line []byte) (Row, error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(line, &fields); err != nil {
		return nil, err
	}
	row := Row{}
	for name, value := range fields {
		if strings.HasPrefix(name, "__") {
			continue
		}
		row[name] = string(value)
		if value[0] == '"' { // JSON has several ways to escape the same text.
			var text string
			if err := json.Unmarshal(value, &text); err != nil {
				return nil, err
			}
			row[name] = strconv.Quote(text)
		}
	}
	return row, nil
}

// Latest is the warehouse's query: the last row of each key by binlog position, unless that is a delete.
func Latest(landed []Landed) map[Key]Landed {
	latest := map[Key]Landed{}
	for _, row := range landed {
		if best, seen := latest[row.Key]; !seen || row.Position.compare(best.Position) > 0 {
			latest[row.Key] = row
		}
	}
	maps.DeleteFunc(latest, func(_ Key, row Landed) bool { return row.Deleted })
	return latest
}
