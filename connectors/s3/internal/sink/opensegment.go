package sink

import (
	"github.com/millrace-cdc/millrace/connectors/s3/internal/segment"
)

// openSegment is the segment that a partition's writer is still adding records to. Times are in milliseconds.
type openSegment struct {
	objects   []*object // oldest first
	groups    map[directory]*objectGroup
	lastGroup *objectGroup // that of the last record
	records   int64
	// The records have the offsets from start up to end.
	start, end int64

	clock       int64  // the wall clock at the first record
	clockPath   string // the partitioner's ClockPath for clock
	lastArrival int64  // the wall clock at the last record
	scheduledAt int64  // when rotate.schedule.interval.ms closes the segment

	// These describe the records that the partitioner has placed, which tombstones are not.
	anyPlaced bool
	firstTime int64
	lastPath  string
}

// directory is a routed topic and the partitioner's path below it.
type directory struct{ topic, path string }

// objectGroup is the open objects of one directory: one for the values, and one each for the keys and the headers if they are stored.
type objectGroup struct {
	directory directory
	objects   []*object
}

// group returns nil if nothing is open in the directory.
func (s *openSegment) group(in directory) *objectGroup {
	if s.lastGroup != nil && s.lastGroup.directory == in {
		return s.lastGroup
	}
	return s.groups[in]
}

func (s *openSegment) addGroup(group *objectGroup) {
	if s.groups == nil {
		s.groups = map[directory]*objectGroup{}
	}
	s.groups[group.directory] = group
	s.objects = append(s.objects, group.objects...)
}

// append adds an encoded record to the objects of its group.
func (s *openSegment) append(group *objectGroup, r *placedRecord, now int64) error {
	for i, o := range group.objects {
		if err := o.append(r.Offset, r.views[i].row); err != nil {
			return err
		}
	}
	s.lastGroup = group
	s.end = r.Offset + 1
	s.lastArrival = now
	s.records++
	if r.tombstone {
		return nil
	}
	if !s.anyPlaced {
		s.anyPlaced = true
		s.firstTime = r.Time
	}
	s.lastPath = r.Path
	return nil
}

// describe returns what is recorded in Kafka about the segment.
func (s *openSegment) describe(bucket string) segment.Segment {
	objects := make([]segment.Object, len(s.objects))
	for i, o := range s.objects {
		objects[i] = segment.Object{Key: o.key.usual, Offsets: o.offsets}
	}
	return segment.Segment{End: s.end, Records: s.records, Clock: s.clock, Layout: segment.Layout(bucket, objects)}
}

// memory returns the bytes that publishing the segment would free.
func (s *openSegment) memory() (n int64) {
	for _, o := range s.objects {
		n += o.buffer.memory()
	}
	return n
}

func (s *openSegment) size() (n int64) {
	for _, o := range s.objects {
		n += o.buffer.size()
	}
	return n
}
