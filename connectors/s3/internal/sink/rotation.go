package sink

import (
	"math"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/partition"
	"github.com/millrace-cdc/millrace/internal/java/javatime"
)

const never = math.MaxInt64

// rotation decides when a partition's open objects are sealed. Times are in
// milliseconds.
type rotation struct {
	records    int
	bytes      int64
	interval   int64
	schedule   int64
	onNewPath  bool
	maxObjects int
	zone       javatime.Zone
	// intervalIgnored is true if interval is set but has no time to go by.
	intervalIgnored bool
}

func (r *rotation) define(d *connect.ConfigDef, partitioner *partition.Config) {
	d.Int(&r.records, "flush.size", "Records of one Kafka partition at which its objects are published.").Required()
	d.Long(&r.bytes, "millrace.rotate.bytes", "Size of one object at which its partition's objects are published.").Default("-1")
	d.Long(&r.interval, "rotate.interval.ms", "Span of record time at which objects are published.").Default("-1")
	d.Long(&r.schedule, "rotate.schedule.interval.ms", "Publish at each multiple of this after midnight.").Default("-1")
	d.Bool(&r.onNewPath, "rotate.file.on.partition.change",
		"With rotate.interval.ms, also publish when the directory changes.").Default("true")
	d.Int(&r.maxObjects, "partitioner.max.open.files", "Most open objects of one Kafka partition.").Default("-1")
	d.Rule(func() {
		if r.schedule > 0 && !d.IsSet("timezone") {
			d.Reject("timezone", "rotate.schedule.interval.ms needs a zone, such as UTC or Asia/Shanghai")
		}
		if r.schedule > 0 {
			partitioner.UseZone()
		}
		r.zone, r.records = partitioner.Zone, max(r.records, 1)
		if r.interval > 0 && !partitioner.Timed() {
			r.interval, r.intervalIgnored = -1, true
		}
	})
}

// nextScheduled returns the first scheduled rotation after now.
func (r *rotation) nextScheduled(now int64) int64 {
	if r.schedule <= 0 {
		return never
	}
	midnight, nextMidnight := r.zone.Day(now)
	return midnight + min(((now-midnight)/r.schedule+1)*r.schedule, nextMidnight-midnight)
}

// dueAt reports whether the clock alone ends d.
func (r *rotation) dueAt(d *draft, now int64) bool {
	quietSince := d.lastArrival
	if d.clockPath != "" {
		quietSince = d.clock // the records' time is the clock's, so no record need show that it has passed
	}
	return now >= d.scheduled || r.interval > 0 && now-quietSince >= r.interval
}

// dueBefore reports whether d ends before a record, which may open a directory.
func (r *rotation) dueBefore(d *draft, a *arrival, opens bool) bool {
	if r.interval > 0 && d.placed && !a.tombstone &&
		(a.Time-d.firstTime >= r.interval || r.onNewPath && a.Path != d.lastPath) {
		return true
	}
	return opens && r.maxObjects > 0 && len(d.bundles) >= r.maxObjects
}

// dueAfter reports whether d ends with the record just written.
func (r *rotation) dueAfter(d *draft) bool {
	return d.records >= int64(r.records) ||
		slices.ContainsFunc(d.last.objects, func(o *object) bool { return o.full() || r.bytes > 0 && o.size() >= r.bytes })
}
