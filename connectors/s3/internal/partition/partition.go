// Package partition chooses a record's directory and names the objects.
package partition

import (
	"cmp"
	"strconv"

	"github.com/millrace-cdc/millrace/connect"
)

// Partitioner places records. It is for one goroutine at a time. Times are in
// milliseconds since the epoch.
type Partitioner interface {
	// Place depends on nothing but the record and clock, so a replay repeats it.
	Place(r *connect.Record, clock int64) (Place, error)
	// ClockPath is the part of a path that the wall clock decides, if any. Two
	// readings with the same ClockPath put any record in the same directory.
	ClockPath(clock int64) string
}

// Place is where a record belongs.
type Place struct {
	// Path is the directory below the topic's, such as partition=3.
	Path string
	// Time is the record's time, if the partitioner uses one.
	Time int64
}

type byKafkaPartition struct {
	paths connect.PlanCache[int32, string]
}

func (p *byKafkaPartition) Place(r *connect.Record, _ int64) (Place, error) {
	path, err := p.paths.Get(r.Partition, func(partition int32) (string, error) {
		return "partition=" + strconv.Itoa(int(partition)), nil
	})
	return Place{Path: path}, err
}

func (*byKafkaPartition) ClockPath(int64) string { return "" }

type bySchemaName struct {
	paths connect.PlanCache[*connect.Schema, string]
}

func (p *bySchemaName) Place(r *connect.Record, _ int64) (Place, error) {
	path, err := p.paths.Get(r.ValueSchema, func(schema *connect.Schema) (string, error) {
		if schema == nil || schema.Name == "" {
			return "schema_name=null", nil
		}
		return string(appendEscaped([]byte("schema_name="), schema.Name)), nil
	})
	return Place{Path: path}, err
}

func (*bySchemaName) ClockPath(int64) string { return "" }

// nested puts one partitioner's directories inside another's. At most one of them uses time.
type nested struct {
	outer, inner Partitioner
	delimiter    string
	paths        connect.PlanCache[[2]string, string]
}

func (p *nested) Place(r *connect.Record, clock int64) (Place, error) {
	outer, err := p.outer.Place(r, clock)
	if err != nil {
		return outer, err
	}
	inner, err := p.inner.Place(r, clock)
	if err != nil {
		return inner, err
	}
	path, err := p.paths.Get([2]string{outer.Path, inner.Path}, func(levels [2]string) (string, error) {
		return levels[0] + p.delimiter + levels[1], nil
	})
	return Place{Path: path, Time: cmp.Or(outer.Time, inner.Time)}, err
}

func (p *nested) ClockPath(clock int64) string {
	return p.outer.ClockPath(clock) + p.inner.ClockPath(clock)
}
