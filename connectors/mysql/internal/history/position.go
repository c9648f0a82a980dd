package history

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	binlog "github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
)

// position is a record's or an offset's place in the binlog.
type position struct {
	coordinates
	// gtids is nil if the position has none.
	gtids    binlog.GTIDSet
	snapshot bool
}

// coordinates are comparable only on one server.
type coordinates struct {
	base                  string
	file, pos, event, row int64
}

func (o Options) parsePosition(offset map[string]any) (position, error) {
	var p position
	p.pos, p.event, p.row = integer(offset["pos"]), integer(offset["event"]), integer(offset["row"])
	p.base, _ = offset["file"].(string)
	if dot := strings.LastIndexByte(p.base, '.'); dot >= 0 {
		p.base, p.file = p.base[:dot], integer(p.base[dot+1:])
	}
	p.snapshot = isInSnapshot(offset)
	text, _ := offset["gtids"].(string)
	if strings.TrimSpace(text) == "" {
		return p, nil
	}
	set, err := binlog.ParseGTIDSet(strings.Join(strings.Fields(text), ""))
	if err != nil {
		return p, fmt.Errorf("gtids %q is no GTID set: %w", text, err)
	}
	p.gtids = o.filterGTIDs(set)
	return p, nil
}

func isInSnapshot(offset map[string]any) bool {
	snapshot := offset["snapshot"]
	return snapshot != nil && snapshot != false && snapshot != "false"
}

func integer(v any) int64 {
	switch n := v.(type) {
	case int64:
		return n
	case float64:
		return int64(n)
	case string:
		i, _ := strconv.ParseInt(strings.TrimSpace(n), 10, 64)
		return i
	case nil:
		return 0
	}
	return integer(fmt.Sprint(v))
}

// filterGTIDs leaves out the server UUIDs that gtid.source.* excludes. The result is not nil.
func (o Options) filterGTIDs(set binlog.GTIDSet) binlog.GTIDSet {
	if o.GTIDSource != nil && len(set.Servers()) == 0 {
		set = set.From(o.GTIDSource)
	}
	return append(binlog.GTIDSet{}, set...)
}

// compare orders c and other. Files of another name count as older, as in Java.
func (c coordinates) compare(other coordinates) int {
	if c.base != other.base {
		return -1
	}
	return cmp.Or(cmp.Compare(c.file, other.file), cmp.Compare(c.pos, other.pos),
		cmp.Compare(c.event, other.event), cmp.Compare(c.row, other.row))
}

func (c coordinates) sameEvent(other coordinates) bool {
	return c.base == other.base && c.file == other.file && c.pos == other.pos
}

func (p position) sameGTIDs(other position) bool {
	return p.gtids != nil && other.gtids != nil && p.gtids.String() == other.gtids.String()
}

// compare orders p and other by GTIDs if both have them, and else by coordinates.
// p counts as later if it has any GTID that other lacks.
func (p position) compare(other position) int {
	switch {
	case p.gtids == nil || other.gtids == nil:
		return p.coordinates.compare(other.coordinates)
	case !other.gtids.Contains(p.gtids):
		return 1
	case !p.gtids.Contains(other.gtids):
		return -1
	case !p.snapshot && other.snapshot:
		// A statement's set lacks its own GTID, so the snapshot came first.
		return 1
	}
	return cmp.Compare(p.event, other.event)
}

// onAnotherServer reports whether p is later than previous by GTIDs but not by
// coordinates, which shows a failover between the two.
func (p position) onAnotherServer(previous position) bool {
	return p.gtids != nil && previous.gtids != nil && p.base == previous.base &&
		p.coordinates.compare(previous.coordinates) < 0 && !previous.gtids.Contains(p.gtids)
}
