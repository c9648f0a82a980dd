package history

import "hash/maphash"

// selector picks the records at or before an offset.
type selector struct {
	stop position
	all  bool
	// allBefore is a Kafka offset. The records before it are from earlier servers, and are all selected.
	allBefore int64

	previous position
	sawGTIDs bool
	// failover is the Kafka offset of the latest server's first record, or 0.
	failover int64
}

func (s *selector) selects(kafkaOffset int64, at position) bool {
	if at.onAnotherServer(s.previous) {
		s.failover = kafkaOffset
	}
	s.previous = at
	if at.gtids != nil {
		s.sawGTIDs = true
	}
	beforeGTIDs := s.stop.gtids != nil && !s.sawGTIDs
	return s.all || kafkaOffset < s.allBefore || beforeGTIDs || at.compare(s.stop) <= 0
}

// repeatFilter finds the records of statements that were read again after a
// restart or a rewind.
type repeatFilter struct {
	seed maphash.Seed
	seen map[uint64]struct{}
	// latest is the position of the last record that was no repeat.
	latest position
}

// isRepeat is false for a statement that was seen before but lies after the latest record. In that case a
// new snapshot, or a statement that was missed at first, has set the catalog back, so it must be applied again.
func (f *repeatFilter) isRepeat(r *record, at position) bool {
	if !at.snapshot && f.markSeen(r, at) {
		order := at.compare(f.latest)
		if order > 0 && !at.gtids.Comparable(f.latest.gtids) {
			order = at.coordinates.compare(f.latest.coordinates)
		}
		if order < 0 || order == 0 && !f.latest.snapshot {
			return true
		}
	}
	f.latest = at
	return false
}

// markSeen remembers a record, and reports whether it was seen before under its coordinates or its GTIDs.
func (f *repeatFilter) markSeen(r *record, at position) (seen bool) {
	type identity struct {
		coordinates
		gtids, ddl, table string
		repeat            int
	}
	byCoordinates := identity{coordinates: at.coordinates, ddl: r.DDL, repeat: r.Millrace.Repeat}
	if len(r.TableChanges) > 0 {
		byCoordinates.table = r.TableChanges[0].ID
	}
	identities := []identity{byCoordinates}
	if at.gtids != nil {
		byGTIDs := byCoordinates
		byGTIDs.coordinates, byGTIDs.gtids = coordinates{}, at.gtids.String()
		identities = append(identities, byGTIDs)
	}
	for _, id := range identities {
		hash := maphash.Comparable(f.seed, id)
		if _, known := f.seen[hash]; known {
			seen = true
		}
		f.seen[hash] = struct{}{}
	}
	return seen
}
