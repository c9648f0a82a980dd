package smt

import (
	"github.com/millrace-cdc/millrace/connect"
)

// MapBuilder is a schemaless map that is being built. It holds keys and values in turn.
type MapBuilder []connect.Value

// NewMap returns an empty map with room for size entries.
func NewMap(arena *connect.Arena, size int) MapBuilder { return arena.Values(2 * size)[:0] }

// CopyMap returns the entries of a map, with room for extra ones.
func CopyMap(arena *connect.Arena, from connect.Value, extra int) MapBuilder {
	return append(NewMap(arena, len(from.Elements())/2+extra), from.Elements()...)
}

// Put sets the value of a key. It changes every entry with that key, since JSON may repeat one.
func (m MapBuilder) Put(key string, v connect.Value) MapBuilder {
	found := false
	for i := 0; i < len(m); i += 2 {
		if m[i].Equal(connect.String(key)) {
			m[i+1] = v
			found = true
		}
	}
	if found {
		return m
	}
	return m.Add(key, v)
}

// Add appends an entry, without looking for the key.
func (m MapBuilder) Add(key string, v connect.Value) MapBuilder {
	return append(m, connect.String(key), v)
}

// Value returns the finished map.
func (m MapBuilder) Value() connect.Value { return connect.Map(m) }

// Lookup returns the value of a key in a map, or null if the map lacks it.
func Lookup(m connect.Value, key string) connect.Value {
	v, _ := m.Lookup(key)
	return v
}
