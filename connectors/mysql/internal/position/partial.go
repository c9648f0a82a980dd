package position

import "slices"

// A reader that starts while gtid_mode is not ON, and lists only the GTIDs that it meets,
// stores a partial set: one that lacks the beginning of some source.

// LacksBeginningOf reports whether o has a source whose first transaction is not in s.
func (s GTIDSet) LacksBeginningOf(o GTIDSet) bool {
	return slices.ContainsFunc(o, func(e sourceSet) bool { return !s.Has(GTID{e.source, e.server, e.spans[0].first}) })
}

// IsEndOf reports whether s is a part of o that holds the last transaction of each of its own sources.
func (s GTIDSet) IsEndOf(o GTIDSet) bool {
	return o.Contains(s) && !slices.ContainsFunc(s, func(e sourceSet) bool {
		i, _ := o.search(e.source)
		return o[i].latest() != e.latest()
	})
}

// WithBeginningsOf returns s with the transactions of o that come before its own first one of the same source.
func (s GTIDSet) WithBeginningsOf(o GTIDSet) GTIDSet {
	whole := s.Clone()
	for i := range whole {
		whole[i].spans[0].first = 1
	}
	return s.Union(whole.Minus(whole.Minus(o)))
}
