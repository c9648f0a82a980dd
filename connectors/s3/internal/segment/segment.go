// Package segment is the protocol that puts each record in exactly one object. It has no I/O and no clock.
//
// A segment is a range of one partition's offsets, and the objects that those records become. It is recorded
// in the metadata of an offset commit before any of its objects is published. A task that later finds such
// a pending segment cannot know which objects were published, so it writes the same records to the same
// keys again. If the former owner of the partition publishes late, it also writes only the same content.
package segment

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
)

// Segment describes a run of records to which no more are added. It is stored
// in Kafka, so a field's name and meaning never change within a version.
type Segment struct {
	// Start is the offset that the segment is committed with.
	Start int64 `json:"start"`
	// End is the offset after the last record written.
	End int64 `json:"end"`
	// Records counts the records written, and leaves out those that were dropped.
	Records int64 `json:"records"`
	// Clock is the reading of the wall clock, in milliseconds, that the partitioner used for all the records.
	Clock int64 `json:"clock"`
	// Layout comes from [Layout], and tells which record went to which object.
	Layout string `json:"layout"`
}

func (s Segment) plausible() bool {
	return 0 <= s.Start && s.Start < s.End && 0 < s.Records && s.Records <= s.End-s.Start && s.Layout != ""
}

// checkReplay fails unless replayed has the same records in the same objects.
func (s Segment) checkReplay(replayed Segment) error {
	switch {
	case replayed.Records != s.Records:
		return fmt.Errorf("offsets %d to %d may be published already as %d records, but now give %d: "+
			"retention or compaction removed some, or the settings drop others than before",
			s.Start, s.End-1, s.Records, replayed.Records)
	case replayed.Layout != s.Layout:
		return fmt.Errorf("offsets %d to %d may be published already, but would now go to other objects: "+
			"the bucket, a transform or a setting that shapes object names has changed", s.Start, s.End-1)
	}
	return nil
}

// OffsetHash is a hash of the offsets of one object's records, in order.
type OffsetHash uint64

// Add takes the next record's offset.
func (h *OffsetHash) Add(offset int64) {
	const fnvPrime = 1099511628211
	*h = *h*fnvPrime + OffsetHash(offset) + 1
}

// Object is one object of a segment.
type Object struct {
	Key     string
	Offsets OffsetHash
}

// Layout is a hash of a segment's objects, given in the order of their first records. It covers the outcome and
// not the settings, so it also notices a changed transform or time zone, and allows a change that moves no record.
func Layout(bucket string, objects []Object) string {
	hash := sha256.New()
	for _, o := range objects {
		_, _ = fmt.Fprintf(hash, "%s/%s\n%d\n", bucket, o.Key, o.Offsets) // a hash never fails
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}
