package capture

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"time"
)

// ServerUUID stands for the UUID of whichever server a case ran on.
const ServerUUID = "00000000-0000-0000-0000-00000000c0de"

const runIDHeader = "__debezium.context.runId"

var (
	clockField    = regexp.MustCompile(`(ts_(?:ms|us|ns|sec)|timestamp)(" ?: ?|=)(\d+)`)
	clockHeader   = regexp.MustCompile(`ts_(?:ms|us|ns|sec)$`)
	sourceVersion = regexp.MustCompile(`version(":"|=)[^",]+("?,"?connector["=])`)
	addedVersion  = regexp.MustCompile(`__(source_)?version":"[^"]+"`)
	position      = regexp.MustCompile(`pos(" ?: ?|=)\d+`)
	drawnID       = regexp.MustCompile(`"id":"` + uuid.String() + `"`)
	details       = regexp.MustCompile(`"additional_data":\{[^}]*\}`)
	uuid          = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
)

// Run is what varies between two runs of a case.
type Run struct {
	// Time is a moment of the run, at most seven minutes from any other.
	Time       time.Time
	ServerUUID string
}

// Mask replaces readings of the real clock, the connector's version, the ids of the run and of notifications, and the
// server's UUID. Binlog times come from the case's own clock, which is years behind, so they stay.
func (run Run) Mask(records []Record) []Record {
	masked := rewrite(records, run.maskBody)
	for _, record := range masked {
		for i, header := range record.Headers {
			record.Headers[i].Value = run.maskHeader(header)
		}
	}
	return masked
}

// MaskPositions replaces binlog positions, for servers whose events differ in size.
func MaskPositions(records []Record) []Record {
	return rewrite(records, func(body []byte) []byte { return position.ReplaceAll(body, []byte(`pos${1}0`)) })
}

func rewrite(records []Record, edit func([]byte) []byte) []Record {
	apply := func(body []byte) []byte {
		if len(body) == 0 {
			return body
		}
		return edit(body)
	}
	edited := make([]Record, len(records))
	for i, r := range records {
		edited[i] = Record{Topic: r.Topic, Partition: r.Partition, Key: apply(r.Key), Value: apply(r.Value)}
		for _, header := range r.Headers {
			edited[i].Headers = append(edited[i].Headers, Header{header.Key, apply(header.Value)})
		}
	}
	return edited
}

func (run Run) maskBody(body []byte) []byte {
	if run.ServerUUID != "" {
		body = bytes.ReplaceAll(body, []byte(run.ServerUUID), []byte(ServerUUID))
	}
	body = sourceVersion.ReplaceAll(body, []byte(`version${1}<version>${2}`))
	body = addedVersion.ReplaceAll(body, []byte(`__${1}version":"<version>"`))
	body = drawnID.ReplaceAll(body, []byte(`"id":"<uuid>"`))
	body = details.ReplaceAllFunc(body, sortDetails)
	return clockField.ReplaceAllFunc(body, func(field []byte) []byte {
		part := clockField.FindSubmatch(field)
		if mask, ok := run.clock(string(part[1]), part[3]); ok {
			return fmt.Appendf(nil, "%s%s%q", part[1], part[2], mask)
		}
		return field
	})
}

// sortDetails sorts a notification's additional_data, whose order varies from one JVM to the next.
func sortDetails(member []byte) []byte {
	name, object, _ := bytes.Cut(member, []byte(":"))
	var pairs map[string]json.RawMessage
	if json.Unmarshal(object, &pairs) != nil {
		return member
	}
	sorted, _ := json.Marshal(pairs) // Its parts are valid JSON.
	return fmt.Appendf(nil, "%s:%s", name, sorted)
}

func (run Run) maskHeader(header Header) []byte {
	if header.Key == runIDHeader && uuid.Match(header.Value) {
		return uuid.ReplaceAll(header.Value, []byte("<run id>"))
	}
	if mask, ok := run.clock(clockHeader.FindString(header.Key), header.Value); ok {
		return []byte(mask)
	}
	return header.Value
}

// clock masks a number that is now, in the unit that its field names. A reading in the wrong time zone keeps its shift.
func (run Run) clock(field string, digits []byte) (mask string, ok bool) {
	units := map[string]time.Duration{
		"ts_sec": time.Second, "ts_ms": time.Millisecond, "ts_us": time.Microsecond, "ts_ns": time.Nanosecond,
		"timestamp": time.Millisecond, // of a notification
	}
	n, err := strconv.ParseFloat(string(digits), 64)
	unit, named := units[field]
	ahead := n*float64(unit) - float64(run.Time.UnixNano())
	if err != nil || !named || max(ahead, -ahead) > float64(27*time.Hour) {
		return "", false
	}
	if shift := time.Duration(ahead).Round(15 * time.Minute); shift != 0 {
		return fmt.Sprintf("<clock %+g h>", shift.Hours()), true
	}
	return "<clock>", true
}
