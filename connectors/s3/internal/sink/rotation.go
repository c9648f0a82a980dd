package sink

import (
	"math"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/partition"
	"github.com/millrace-cdc/millrace/internal/java/javatime"
)

const never = math.MaxInt64

// rotation decides when a partition's open segment is closed. Times are in
// milliseconds.
type rotation struct {
	records    int
	bytes      int64
	interval   int64
	schedule   int64
	onNewPath  bool
	maxObjects int
	zone       javatime.Zone
	// intervalIgnored is true if interval is set but the partitioner gives records no time.
	intervalIgnored bool
}

func (r *rotation) define(d *connect.ConfigDef, partitioner *partition.Config) {
	d.Int(&r.records, "flush.size", "Publish the objects of a Kafka partition when they hold this many records.").Required()
	d.Long(&r.bytes, "millrace.rotate.bytes", "Publish the objects of a Kafka partition when one of them has this many bytes.").Default("-1")
	d.Long(&r.interval, "rotate.interval.ms", "Publish objects when the times of their records span this interval.").Default("-1")
	d.Long(&r.schedule, "rotate.schedule.interval.ms", "Publish objects at each multiple of this interval, counted from midnight.").Default("-1")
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
		r.zone = partitioner.Zone
		r.records = max(r.records, 1)
		if r.interval > 0 && !partitioner.Timed() {
			r.interval = -1
			r.intervalIgnored = true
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

// dueAt reports whether the clock alone closes s.
func (r *rotation) dueAt(s *openSegment, now int64) bool {
	since := s.lastArrival
	if s.clockPath != "" {
		since = s.clock // records take their time from the clock, so the interval ends without waiting for one
	}
	return now >= s.scheduledAt || r.interval > 0 && now-since >= r.interval
}

// dueBefore reports whether s is closed before a record. group is that of the record's directory, or nil if none is open.
func (r *rotation) dueBefore(s *openSegment, record *placedRecord, group *objectGroup) bool {
	if r.interval > 0 && s.anyPlaced && !record.tombstone {
		intervalOver := record.Time-s.firstTime >= r.interval
		if intervalOver || r.onNewPath && record.Path != s.lastPath {
			return true
		}
	}
	return group == nil && r.maxObjects > 0 && len(s.groups) >= r.maxObjects
}

// dueAfter reports whether s is closed after the record just written.
func (r *rotation) dueAfter(s *openSegment) bool {
	return s.records >= int64(r.records) ||
		slices.ContainsFunc(s.lastGroup.objects, func(o *object) bool { return o.full() || r.bytes > 0 && o.buffer.size() >= r.bytes })
}
