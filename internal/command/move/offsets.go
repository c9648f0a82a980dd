package move

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	stored "github.com/millrace-cdc/millrace/internal/runtime/state"
)

// offsets maps each partition to its offset. Both are JSON with sorted keys, so that two clusters' offsets compare as text.
type offsets map[string]string

// offsetList is the body of /connectors/NAME/offsets.
type offsetList struct {
	Offsets []offsetEntry `json:"offsets"`
}

type offsetEntry struct {
	Partition json.RawMessage `json:"partition"`
	Offset    json.RawMessage `json:"offset"`
}

const null = "null"

func (l offsetList) sorted() (offsets, error) {
	all := offsets{}
	for _, entry := range l.Offsets {
		var texts [2]string
		for i, raw := range []json.RawMessage{entry.Partition, entry.Offset} {
			members, err := stored.ParseFlat(raw)
			if err != nil {
				return nil, err
			}
			text, _ := json.Marshal(members) // They came from JSON.
			texts[i] = string(text)
		}
		if texts[1] != null {
			all[texts[0]] = texts[1]
		}
	}
	return all, nil
}

// replacing returns the request that turns old into o. A cluster keeps a source's offsets after the connector has left it.
func (o offsets) replacing(old offsets) (l offsetList) {
	changes := maps.Clone(o)
	for partition := range old {
		if o[partition] == "" {
			changes[partition] = null
		}
	}
	for _, partition := range slices.Sorted(maps.Keys(changes)) {
		l.Offsets = append(l.Offsets, offsetEntry{json.RawMessage(partition), json.RawMessage(changes[partition])})
	}
	return l
}

func (o offsets) positions() (positions []connect.SourcePosition) {
	for _, key := range slices.Sorted(maps.Keys(o)) {
		partition, _ := stored.ParseFlat([]byte(key)) // Both have been parsed before.
		offset, _ := stored.ParseFlat([]byte(o[key]))
		positions = append(positions, connect.SourcePosition{Partition: partition, Offset: offset})
	}
	return positions
}
