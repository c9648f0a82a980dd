package transforms

import "github.com/millrace-cdc/millrace/connect"

// members is a schemaless map that is being built: keys and values in turn.
type members []connect.Value

// copyMembers returns the pairs of a map, with room for more of them.
func copyMembers(arena *connect.Arena, from connect.Value, more int) members {
	return append(arena.Values(len(from.Elements()) + 2*more)[:0], from.Elements()...)
}

// put changes every pair with the key, since JSON may repeat one, or else adds a pair.
func (m members) put(key string, v connect.Value) members {
	found := false
	for i := 0; i < len(m); i += 2 {
		if m[i].Equal(connect.String(key)) {
			m[i+1], found = v, true
		}
	}
	if found {
		return m
	}
	return m.add(key, v)
}

func (m members) add(key string, v connect.Value) members { return append(m, connect.String(key), v) }

func (m members) value() connect.Value { return connect.Map(m) }

// member returns null for a key that the map lacks.
func member(m connect.Value, key string) connect.Value {
	v, _ := m.Lookup(key)
	return v
}
