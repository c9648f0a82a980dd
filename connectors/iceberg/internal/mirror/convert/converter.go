package convert

import (
	"errors"
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/datafile"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/mirror/layout"
	"github.com/millrace-cdc/millrace/internal/codec/jsoncodec"
	"github.com/millrace-cdc/millrace/internal/debezium"
	"github.com/millrace-cdc/millrace/internal/table"
)

var (
	// ErrOtherShape is the error for a record that was written under other transforms or settings than the source has today.
	ErrOtherShape = errors.New("it lacks source.order or a column")
	// ErrUnknownShard is the error for a record of a table that no source of the mirror captures.
	ErrUnknownShard = errors.New("it is from a table that the mirror's sources do not capture")

	errNoObject = errors.New("it is no JSON object")
)

// Converter reads the records of one layout. It is for one goroutine at a time.
type Converter struct {
	layout *layout.Layout
	names  memberNames
	// shards holds each shard by the JSON texts of the parts of its name that the records have.
	shards map[string]*shardReader

	// The rest is reused from record to record.
	top, source, row []jsoncodec.Member
	shardName        []byte
	deleted, added   datafile.Row
}

// memberNames are the names, as JSON, of the members that describe a change. One that the records lack is "".
type memberNames struct {
	before, after, source, operation string
	order, time                      string
	shard                            [3]string
	// marker is the member that tells a delete from a plain row, and deleted its value there.
	marker, deleted string
}

func quoted(name string) string {
	if name == "" {
		return ""
	}
	return string(jsoncodec.AppendString(nil, name))
}

// New returns a converter into a layout.
func New(l *layout.Layout) *Converter {
	metadata, shape := &l.Model.Metadata, l.Model.Shape
	inRecord := func(name string) string {
		for _, f := range table.SourceFields {
			if shape.IsEnvelope() && f.Name == name {
				return quoted(f.Member)
			}
		}
		return quoted(name)
	}
	c := &Converter{layout: l, shards: map[string]*shardReader{}, names: memberNames{
		before: quoted(shape.Before), after: quoted(shape.After), source: quoted(shape.Source), operation: quoted(shape.Operation),
		order: inRecord(metadata.Order), time: inRecord(metadata.Time), marker: quoted(metadata.Delete.Field), deleted: metadata.Delete.Deleted,
		shard: [3]string{inRecord(metadata.Server), inRecord(metadata.Database), inRecord(metadata.Table)},
	}}
	for _, s := range l.Shards[:len(l.Model.Shards)] {
		id := metadata.LandedID(s.Model.ID)
		c.shards[quoted(id.Server)+quoted(id.Database)+quoted(id.Table)] = newShardReader(l, s)
	}
	return c
}

// valueOf returns "" if there is no such member. It starts at the end, where transforms add their fields.
func valueOf(members []jsoncodec.Member, name string) string {
	for i := len(members) - 1; i >= 0; i-- {
		if members[i].Name == name {
			return members[i].Value
		}
	}
	return ""
}

// Change is what one record does to a table. Either row may be nil. A deleted row has only its key, its shard and its order.
type Change struct{ Deleted, Added datafile.Row }

// Convert takes a record's [Lines.Text]. The change is valid until the next call.
// Besides this package's errors there is [layout.NullError]. Any other is about a value that does not fit.
func (c *Converter) Convert(line string) (none Change, _ error) {
	defer c.forgetLine()
	err := c.split(line)
	if err != nil || len(c.top) == 0 {
		return none, err
	}
	described := c.top
	if c.layout.Model.Shape.IsEnvelope() {
		c.source, _ = jsoncodec.AppendMembers(c.source[:0], valueOf(c.top, c.names.source)) // Without the block there is no order.
		described = c.source
	}
	order := valueOf(described, c.names.order)
	if len(order) < len(`"0"`) || order[0] != '"' {
		return none, ErrOtherShape
	}
	c.shardName = c.shardName[:0]
	for _, name := range c.names.shard {
		c.shardName = append(c.shardName, valueOf(described, name)...)
	}
	shard := c.shards[string(c.shardName)]
	if shard == nil {
		return none, ErrUnknownShard
	}
	at := place{order: order[1 : len(order)-1], millis: valueOf(described, c.names.time)}
	if at.order < shard.shard.State.Floor {
		return none, nil
	}
	if cap(c.deleted)+cap(c.added) > maxKeptLine {
		c.deleted, c.added = nil, nil
	}
	if c.layout.Model.Shape.IsEnvelope() {
		return c.convertEnvelope(shard, at)
	}
	return c.convertPlainRow(shard, at)
}

// forgetLine lets go of the record. It may be part of a reply of Kafka's, and each table would keep one of those in memory.
func (c *Converter) forgetLine() {
	clear(c.top[:cap(c.top)])
	clear(c.source[:cap(c.source)])
	clear(c.row[:cap(c.row)])
}

// split leaves top empty for a tombstone. It takes records with and without JsonConverter's wrapper, since schemas.enable may have changed.
func (c *Converter) split(line string) error {
	for mayBeWrapped := c.layout.Model.Shape != (table.Shape{}); line != "null"; mayBeWrapped = false {
		var isObject bool
		c.top, isObject = jsoncodec.AppendMembers(c.top[:0], line)
		if !isObject {
			return errNoObject
		}
		line = valueOf(c.top, `"`+table.WrapperPayload+`"`)
		if !mayBeWrapped || len(c.top) != 2 || line == "" {
			return nil
		}
	}
	c.top = c.top[:0]
	return nil
}

func (c *Converter) convertPlainRow(shard *shardReader, at place) (change Change, err error) {
	switch strings.Trim(valueOf(c.top, c.names.marker), `"`) {
	case "":
		return change, ErrOtherShape
	case c.names.deleted:
		c.deleted, err = shard.appendRow(c.deleted[:0], c.top, at, asDeleted)
		return Change{Deleted: c.deleted}, err
	}
	c.added, err = shard.appendRow(c.added[:0], c.top, at, asAdded)
	return Change{Added: c.added}, err
}

// convertEnvelope makes nothing of a truncate, which has its floor.
func (c *Converter) convertEnvelope(shard *shardReader, at place) (change Change, err error) {
	image := func(name string) []jsoncodec.Member {
		c.row, _ = jsoncodec.AppendMembers(c.row[:0], valueOf(c.top, name)) // Without the image every column is missing.
		return c.row
	}
	operation := strings.Trim(valueOf(c.top, c.names.operation), `"`)
	if operation == debezium.OpDelete || operation == debezium.OpUpdate && len(c.layout.Stored.State.Key) == 0 {
		c.deleted, err = shard.appendRow(c.deleted[:0], image(c.names.before), at, asDeleted)
		change.Deleted = c.deleted
	}
	if err == nil && (operation == debezium.OpCreate || operation == debezium.OpRead || operation == debezium.OpUpdate) {
		c.added, err = shard.appendRow(c.added[:0], image(c.names.after), at, asAdded)
		change.Added = c.added
	}
	return change, err
}

// place is where a change lies in its source's log. millis is its source.ts_ms as JSON, or "".
type place struct{ order, millis string }

// precedes reports whether the change was made before a version took effect. Orders tell that within one epoch.
// In a later one the source may have read older changes again from another server, and then only the time does.
func (p place) precedes(start connect.VersionStart) bool {
	epoch, _, _ := strings.Cut(p.order, "-")
	if p.order < start.Order || strings.HasPrefix(start.Order, epoch) || p.millis == "" || start.Earliest.IsZero() {
		return p.order < start.Order
	}
	millis, err := strconv.ParseInt(p.millis, 10, 64)
	return err == nil && millis < start.Earliest.UnixMilli()
}
