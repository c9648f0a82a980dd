package main

import (
	"context"
	"fmt"

	"github.com/millrace-cdc/millrace/connect"
)

// One schema serves every record, so that transforms and converters prepare for it only once.
var countSchema = &connect.Schema{Type: connect.TypeStruct, Name: "com.example.Count", Fields: []connect.Field{
	{Name: "n", Schema: &connect.Schema{Type: connect.TypeInt64}},
	{Name: "label", Schema: &connect.Schema{Type: connect.TypeString}},
}}

// counter is both the connector and its task.
type counter struct {
	topic            string
	limit, batchSize int64
	partition        connect.SourcePartition
	// last is the last number that an earlier task delivered.
	last int64
}

func (c *counter) Define(d *connect.ConfigDef) {
	d.String(&c.topic, "topic", "The topic to write to.").Required()
	d.Long(&c.limit, "limit", "The last number.").Default("100").Min(1).Max(1e15)
	d.Long(&c.batchSize, "batch.size", "The most records in one batch.").Default("1000").Min(1).Max(1e5)
}

// TaskConfigs makes one task, since counting cannot be divided.
func (*counter) TaskConfigs(props connect.Props, _ int) ([]connect.Props, error) {
	return []connect.Props{props}, nil
}

func (c *counter) StartTask(ctx context.Context, env *connect.SourceEnv) (connect.SourceTask, error) {
	c.partition = connect.SourcePartition{"topic": c.topic}
	offset, err := env.Offsets.Offset(ctx, c.partition)
	if err != nil || offset == nil {
		return c, err
	}
	var ok bool
	c.last, ok = offset["last"].(int64)
	if !ok {
		return nil, fmt.Errorf("the offset %v has no whole number as last; stop the connector and correct it", offset)
	}
	return c, nil
}

func (c *counter) Run(ctx context.Context, out connect.SourceOutput) error {
	for first := c.last + 1; first <= c.limit; first += c.batchSize {
		last := min(first+c.batchSize-1, c.limit)
		// The worker calls this function later, perhaps on another core.
		fill := func(batch *connect.SourceBatch) error {
			var label []byte
			for n := first; n <= last; n++ {
				label = fmt.Appendf(label[:0], "number %d", n)
				row := batch.Struct(countSchema)
				row.Values[0], row.Values[1] = connect.Int64(n), batch.String(label)
				r := batch.Add(c.topic)
				r.ValueSchema, r.Value = countSchema, row.Value()
			}
			batch.Advance(c.partition, connect.SourceOffset{"last": last})
			return nil
		}
		if err := out.Emit(ctx, 32*int(last-first+1), fill); err != nil {
			return err
		}
	}
	return nil
}

func (*counter) Close() error { return nil }
