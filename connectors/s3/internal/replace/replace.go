// Package replace works out which objects of an earlier run give way when a
// partition's records land again.
package replace

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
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

// Split parts the objects that start before an offset from the others.
func Split(objects []Object, offset int64) (before, rest []Object) {
	i, _ := slices.BinarySearchFunc(objects, offset, func(o Object, offset int64) int { return cmp.Compare(o.Start, offset) })
	return objects[:i], objects[i:]
}

// Plan is where a partition's records start to land again.
type Plan struct {
	Start int64
	// Unknown is the key of an object that may reach past Start, though it stays:
	// it does not say where it ends.
	Unknown string
}

// Choose moves the start of a claim out of the middle of a cut. There, an object
// could neither stay without duplicates nor go without loss. readNote returns the
// text of an object's [Note].
func Choose(claim connect.Claim, objects []Object, readNote func(key string) (string, error)) (Plan, error) {
	if _, beyond := Split(objects, claim.End); len(beyond) > 0 {
		return Plan{}, fmt.Errorf("%s starts past the end of %s, at %d, so it came from an earlier topic of that name "+
			"and nothing could replace it; choose another topics.dir, or set %s=false", beyond[0].Key, claim, claim.End, Setting)
	}
	c := chooser{claim, objects, readNote}
	return c.from(claim.Start)
}

type chooser struct {
	claim    connect.Claim
	objects  []Object
	readNote func(key string) (string, error)
}

func (c *chooser) from(start int64) (Plan, error) {
	before, rest := Split(c.objects, start)
	if len(before) == 0 {
		return Plan{Start: start}, nil
	}
	last := before[len(before)-1]
	cut, known, err := c.note(last)
	switch {
	case err != nil || !known:
		return Plan{Start: start, Unknown: last.Key}, err
	case cut.End != 0 && cut.End <= start:
		return Plan{Start: start}, nil
	case cut.End == 0 && len(rest) > 0 && rest[0].Start == start:
		if next, known, err := c.note(rest[0]); err != nil || known && next.Start == start {
			return Plan{Start: start}, err
		}
	}
	if cut.Start >= c.claim.Oldest {
		return c.from(cut.Start)
	}
	// Only the bucket has the cut's first records, so it stays. If it is whole, it has all the others too.
	_, fromCut := Split(c.objects, cut.Start)
	if members, _ := Split(fromCut, cut.End); cut.End != 0 && cut.End <= c.claim.End && len(members) == cut.Objects {
		return Plan{Start: cut.End}, nil
	}
	return Plan{}, fmt.Errorf("%s may hold records on both sides of offset %d of %s, and Kafka no longer has the earlier ones; "+
		"reset the partition to the offset in the name of a later object, or set %s=false and accept duplicates",
		last.Key, start, c.claim, Setting)
}

func (c *chooser) note(o Object) (n Note, known bool, _ error) {
	text, err := c.readNote(o.Key)
	if err != nil {
		return n, false, err
	}
	n, known = ParseNote(text)
	return n, known && n.Start <= o.Start && (n.End == 0 || n.End > o.Start), nil
}
