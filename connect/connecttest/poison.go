package connecttest

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

var errKeptMemory = errors.New("the plugin uses a record, struct, array or map after the call that received it has returned. " +
	"The worker fills that memory with other rows; keep the result of Value.Clone or Record.Clone instead")

// poisonedName shows in whatever a plugin makes of a poisoned value: its panic, its error or its output.
var poisonedName = connect.TypePoisoned.String()

// explainPoison puts the cause and the remedy before an error that a poisoned value led to.
func explainPoison(err error) error {
	if err == nil || errors.Is(err, errKeptMemory) || !strings.Contains(err.Error(), poisonedName) {
		return err
	}
	return fmt.Errorf("%w. The check overwrote it with %s values, and then: %w", errKeptMemory, poisonedName, err)
}

// endBatch poisons what the worker would reuse: the arena's values and the records themselves.
// It leaves strings and bytes alone, since a plugin may keep those.
func endBatch(arena *connect.Arena, records []connect.Record) {
	arena.Poison()
	poisoned := arena.Values(1)
	arena.Poison()
	for i := range records {
		records[i] = connect.Record{Topic: poisonedName, Key: poisoned[0], Value: poisoned[0]}
	}
}

// newBatch copies records into an empty arena, where the worker's converters would have put them.
func newBatch(arena *connect.Arena, records ...connect.Record) []connect.Record {
	copyAll := func() []connect.Record {
		copies := slices.Clone(records)
		for i := range copies {
			r := &copies[i]
			r.Key = copyValue(arena, r.Key)
			r.Value = copyValue(arena, r.Value)
			r.Headers = slices.Clone(r.Headers)
			for j := range r.Headers {
				r.Headers[j].Value = copyValue(arena, r.Headers[j].Value)
			}
		}
		return copies
	}
	// An arena poisons only its latest block, so grow that until it holds the input and the plugin's output.
	for range 4 {
		copyAll()
	}
	arena.Reset()
	return copyAll()
}

func copyValue(arena *connect.Arena, v connect.Value) connect.Value {
	copyAll := func(values []connect.Value) []connect.Value {
		copies := arena.Values(len(values))
		for i, element := range values {
			copies[i] = copyValue(arena, element)
		}
		return copies
	}
	switch v.Type() {
	case connect.TypeStruct:
		return (&connect.Struct{Schema: v.Struct().Schema, Values: copyAll(v.Struct().Values)}).Value()
	case connect.TypeArray:
		return connect.Array(copyAll(v.Elements()))
	case connect.TypeMap:
		return connect.Map(copyAll(v.Elements()))
	}
	return v
}
