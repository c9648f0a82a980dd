package warehouse

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/inspect"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
)

// conveyor does to a source's record all that the workers do to it on its way into a file.
type conveyor struct {
	sink          *sink
	before, after spec.Chain
	key, value    crossing
}

// crossing is the way through Kafka. The zero crossing changes nothing.
type crossing struct{ in, out connect.Converter }

// arrival is what became of a record. Its line is nil if nothing lands.
type arrival struct {
	// topic is Kafka's, and record as the sink's transforms left it.
	topic  string
	record connect.Record
	// schema is the last that the value had.
	schema *connect.Schema
	line   []byte
}

func newConveyor(from *source, to *sink) (*conveyor, error) {
	before, beforeErr := spec.NewChain(from.spec.Chain, silence)
	after, afterErr := spec.NewChain(to.spec.Chain, silence)
	failures := errors.Join(beforeErr, afterErr)
	c := &conveyor{
		sink: to, before: before, after: after,
		key: newCrossing(from.spec.Key, to.spec.Key, &failures), value: newCrossing(from.spec.Value, to.spec.Value, &failures),
	}
	return c, failures
}

func silence(plugin any) {
	if user, ok := plugin.(connect.EnvUser); ok {
		user.UseEnv(&connect.TaskEnv{Logger: quiet, Metrics: noMetrics{}})
	}
}

type noMetrics struct{}

func (noMetrics) Counter(string, string, ...string) connect.Counter { return noMetrics{} }
func (noMetrics) Gauge(string, string, ...string) connect.Gauge     { return noMetrics{} }
func (noMetrics) Add(float64)                                       {}
func (noMetrics) Set(float64)                                       {}

func newCrossing(in, out spec.Component[connect.Converter], failures *error) crossing {
	// Avro keeps schema and value, and encoding would register schemas.
	if strings.HasSuffix(in.Class, "AvroConverter") {
		return crossing{}
	}
	return crossing{in.Prepared(silence, failures), out.Prepared(silence, failures)}
}

func (c crossing) carry(arena *connect.Arena, topic string, schema **connect.Schema, v *connect.Value) error {
	if c.in == nil {
		return nil
	}
	data, null, err := c.in.Encode(nil, topic, *schema, *v)
	if null {
		data = nil
	}
	if err == nil {
		*schema, *v, err = c.out.Decode(arena, topic, data)
	}
	return err
}

func transform(chain spec.Chain, arena *connect.Arena, r *connect.Record) (keep bool, err error) {
	keep, failure := chain.Apply(arena, r)
	if failure != nil {
		return false, fmt.Errorf("%s: %w", failure.Setting, failure.Cause)
	}
	return keep, nil
}

// sample conveys a version's sample. A default from 2^63 on goes wrapped if the converters
// cannot carry it, since the source runs for as long as no record holds it.
func (c *conveyor) sample(v *inspect.Version, deleted bool, source map[string]connect.Value) (arrival, error) {
	a, err := c.convey(new(connect.Arena), v.Sample(deleted, source))
	if !errors.Is(err, connect.ErrUint64) {
		return a, err
	}
	wrapped := *v
	wrapped.Columns = slices.Clone(v.Columns)
	for i, column := range v.Columns {
		if column.Fill.Type() == connect.TypeUint64 {
			wrapped.Columns[i].Fill = connect.Int64(int64(column.Fill.Uint()))
		}
	}
	return c.convey(new(connect.Arena), wrapped.Sample(deleted, source))
}

func (c *conveyor) convey(arena *connect.Arena, r connect.Record) (a arrival, err error) {
	if keep, err := transform(c.before, arena, &r); !keep {
		return a, err
	}
	if reads, err := c.sink.spec.Sink.Reads(r.Topic); !reads || err != nil {
		return a, err
	}
	a.topic, a.schema, r.Partition = r.Topic, r.ValueSchema, 0
	if err := errors.Join(c.key.carry(arena, r.Topic, &r.KeySchema, &r.Key), c.value.carry(arena, r.Topic, &r.ValueSchema, &r.Value)); err != nil {
		return a, fmt.Errorf("between the source's converters and the sink's: %w", err)
	}
	if keep, err := transform(c.after, arena, &r); !keep || r.Value.IsNull() {
		return a, err
	}
	a.record = r
	if r.ValueSchema != nil && r.ValueSchema.Type == connect.TypeStruct {
		a.schema = r.ValueSchema
	}
	a.line, err = c.sink.Line(&r)
	return a, err
}
