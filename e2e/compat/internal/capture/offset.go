package capture

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// latestGTID finds the number of the first source's latest transaction.
var latestGTID = regexp.MustCompile(`^"[^,]*[-:](\d+)[,"]`)

// AlignOffsets makes the last offsets comparable. Debezium's offset is that of its last record, inside a transaction,
// while Millrace's is past the commit. So Debezium's is moved there too, and gets Millrace's "pos", which the caller has checked against the server.
func AlignOffsets(java, millrace []Record) (a, b []Record) {
	var end json.RawMessage
	b = editOffset(millrace, func(offset map[string]json.RawMessage) {
		delete(offset, "millrace_seal")
		delete(offset, "millrace_file_time")
		delete(offset, "millrace_retention")
		delete(offset, "millrace_lists")
		end = offset["pos"]
	})
	return editOffset(java, func(offset map[string]json.RawMessage) {
		if offset["event"] == nil {
			return
		}
		maps.DeleteFunc(offset, func(key string, _ json.RawMessage) bool {
			return key == "event" || key == "row" || strings.HasPrefix(key, "transaction_")
		})
		offset["pos"] = end
		if at := latestGTID.FindSubmatchIndex(offset["gtids"]); at != nil {
			gtids := string(offset["gtids"])
			number, _ := strconv.Atoi(gtids[at[2]:at[3]]) // The pattern has matched digits.
			offset["gtids"] = []byte(gtids[:at[2]] + strconv.Itoa(number+1) + gtids[at[3]:])
		}
	}), b
}

// editOffset also sorts the keys and the GTID sources, whose order follows Java's maps.
func editOffset(records []Record, edit func(map[string]json.RawMessage)) []Record {
	records = slices.Clone(records)
	for i, r := range records {
		var offset map[string]json.RawMessage
		if r.Topic == OffsetTopic && json.Unmarshal(r.Value, &offset) == nil && offset != nil {
			edit(offset)
			if gtids := offset["gtids"]; gtids != nil {
				sources := slices.Sorted(strings.SplitSeq(strings.Trim(string(gtids), `"`), ","))
				offset["gtids"] = []byte(`"` + strings.Join(sources, ",") + `"`)
			}
			records[i].Value, _ = json.Marshal(offset) // Its parts are valid JSON.
		}
	}
	return records
}
