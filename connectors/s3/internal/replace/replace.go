// Package replace works out which objects of an earlier run are to be deleted when a partition's
// offset was reset, and its records are written again.
package replace

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/segment"
)

// Setting turns replacing on.
const Setting = "millrace.replay.replace"

// Object is one that the bucket holds. Lists of them are in the order of [Sort].
type Object struct {
	Key string
	// Start is the offset in its name.
	Start int64
}

// Sort orders objects by their first offsets.
func Sort(objects []Object) {
	slices.SortFunc(objects, func(a, b Object) int { return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.Key, b.Key)) })
}

// Split separates the objects that start before an offset from the others.
func Split(objects []Object, offset int64) (before, rest []Object) {
	i, _ := slices.BinarySearchFunc(objects, offset, func(o Object, offset int64) int { return cmp.Compare(o.Start, offset) })
	return objects[:i], objects[i:]
}

// Plan is where a partition's records start to land again.
type Plan struct {
	Start int64
	// Unknown is the key of an object whose metadata does not say where it ends.
	// It stays, although it may hold records from Start on.
	Unknown string
}

// Choose moves the start of a claim out of the middle of a segment. An object that holds records on
// both sides of the start could neither stay without duplicates nor be deleted without loss.
// readMetadata returns the text of an object's [segment.ObjectMetadata].
func Choose(claim connect.Claim, objects []Object, readMetadata func(key string) (string, error)) (Plan, error) {
	if _, beyond := Split(objects, claim.End); len(beyond) > 0 {
		return Plan{}, fmt.Errorf("%s starts past the end of %s, at %d, so it came from an earlier topic of that name "+
			"and nothing could replace it; choose another topics.dir, or set %s=false", beyond[0].Key, claim, claim.End, Setting)
	}
	c := chooser{claim, objects, readMetadata}
	return c.from(claim.Start)
}

type chooser struct {
	claim        connect.Claim
	objects      []Object
	readMetadata func(key string) (string, error)
}

// from returns the plan for a start, which it moves back to the start of each segment that it falls within.
func (c *chooser) from(start int64) (Plan, error) {
	before, rest := Split(c.objects, start)
	if len(before) == 0 {
		return Plan{Start: start}, nil
	}
	last := before[len(before)-1]
	stored, known, err := c.metadata(last)
	switch {
	case err != nil || !known:
		return Plan{Start: start, Unknown: last.Key}, err
	case stored.End != 0 && stored.End <= start:
		return Plan{Start: start}, nil
	case stored.End == 0 && len(rest) > 0 && rest[0].Start == start:
		if next, known, err := c.metadata(rest[0]); err != nil || known && next.Start == start {
			return Plan{Start: start}, err
		}
	}
	if stored.Start >= c.claim.Oldest {
		return c.from(stored.Start)
	}
	// Kafka has dropped the segment's first records, so its objects must stay. If none of them is missing, reading can start after them.
	_, fromSegment := Split(c.objects, stored.Start)
	members, _ := Split(fromSegment, stored.End)
	if stored.End != 0 && stored.End <= c.claim.End && len(members) == stored.Objects {
		return Plan{Start: stored.End}, nil
	}
	return Plan{}, fmt.Errorf("%s may hold records on both sides of offset %d of %s, and Kafka no longer has the earlier ones; "+
		"reset the partition to the offset in the name of a later object, or set %s=false and accept duplicates",
		last.Key, start, c.claim, Setting)
}

// metadata returns known only if the metadata covers the offset in the object's name.
func (c *chooser) metadata(o Object) (m segment.ObjectMetadata, known bool, _ error) {
	text, err := c.readMetadata(o.Key)
	if err != nil {
		return m, false, err
	}
	m, known = segment.ParseObjectMetadata(text)
	return m, known && m.Start <= o.Start && (m.End == 0 || m.End > o.Start), nil
}
