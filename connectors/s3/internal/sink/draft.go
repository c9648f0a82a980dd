package sink

import "github.com/millrace-cdc/millrace/connectors/s3/internal/cut"

// draft is the cut that a partition is still adding records to.
type draft struct {
	objects []*object // oldest first
	bundles map[directory]*bundle
	last    *bundle
	records int64
	// The records have the offsets from start up to end.
	start, end int64

	clock       int64  // at the first record
	clockPath   string // the partitioner's, for clock
	lastArrival int64
	scheduled   int64

	// The partitioner does not place tombstones, so they leave these as they are.
	placed    bool
	firstTime int64
	lastPath  string
}

// directory is a routed topic and the partitioner's path below it.
type directory struct{ topic, path string }

// bundle is the open objects of one directory, one for each share of a record.
type bundle struct {
	directory directory
	objects   []*object
}

// bundle returns nil if nothing is open in the directory.
func (d *draft) bundle(in directory) *bundle {
	if d.last != nil && d.last.directory == in {
		return d.last
	}
	return d.bundles[in]
}

func (d *draft) add(b *bundle) {
	if d.bundles == nil {
		d.bundles = map[directory]*bundle{}
	}
	d.objects, d.bundles[b.directory] = append(d.objects, b.objects...), b
}

func (d *draft) cut(bucket string) cut.Cut {
	objects := make([]cut.Object, len(d.objects))
	for i, o := range d.objects {
		objects[i] = cut.Object{Key: o.usual, Offsets: o.offsets}
	}
	return cut.Cut{End: d.end, Records: d.records, Clock: d.clock, Layout: cut.Layout(bucket, objects)}
}

// held returns the memory that sealing the draft would free.
func (d *draft) held() (n int64) {
	for _, o := range d.objects {
		n += o.fixed + o.spillable()
	}
	return n
}

func (d *draft) size() (n int64) {
	for _, o := range d.objects {
		n += o.size()
	}
	return n
}
