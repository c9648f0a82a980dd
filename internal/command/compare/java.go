package compare

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/debezium"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
)

const (
	contextHeaders = "__debezium.context."
	runHeader      = contextHeaders + "runId"
)

// release is a Debezium version's major and minor number.
type release [2]int

// currentRelease is the one whose records Millrace writes.
var currentRelease = release{3, 7}

// releaseOf takes a version that it cannot read for the current one, which allows the fewest differences.
func releaseOf(version string) (r release) {
	if _, err := fmt.Sscanf(version, "%d.%d", &r[0], &r[1]); err != nil {
		return currentRelease
	}
	return r
}

func (r release) before(other release) bool { return slices.Compare(r[:], other[:]) < 0 }

// inAnotherRun returns the record with other values for all that names the program, the run, or the time at which it read the change.
// The fields that this changes in the message are the ones to ignore, wherever the transforms have put them.
// So are those that the live connector's release lacks.
func inAnotherRun(r connect.Record, live release) connect.Record {
	r = r.Clone()
	for i, header := range r.Headers {
		if header.Key == runHeader || live.before(release{3, 3}) && strings.HasPrefix(header.Key, contextHeaders) {
			r.Headers[i].Value = connect.String("another")
		}
	}
	source := sourceBlock(&r)
	if source == nil {
		return r
	}
	const laterByNanos = ((400*24+1)*3600+61)*1_000_000_000 + 1_001_001 // Each part of a date and time changes.
	delays := map[string]int64{debezium.FieldMillis: laterByNanos / 1_000_000, debezium.FieldMicros: laterByNanos / 1000, debezium.FieldNanos: laterByNanos}
	delay := func(s *connect.Struct, names ...string) {
		for _, name := range names {
			if i := s.Schema.FieldIndex(name); i >= 0 && !s.Values[i].IsNull() {
				s.Values[i] = connect.Int64(s.Values[i].Int() + delays[name])
			}
		}
	}
	delay(r.Value.Struct(), debezium.FieldMillis, debezium.FieldMicros, debezium.FieldNanos)
	source.Values[source.Schema.FieldIndex(debezium.SourceVersion)] = connect.String("another")
	if live.before(release{2, 7}) {
		delay(source, debezium.FieldMicros, debezium.FieldNanos)
	}
	return r
}

// sourceBlock returns that of a change event or a schema change, before the transforms. Any other record has none.
func sourceBlock(r *connect.Record) *connect.Struct {
	if debezium.ChangeEvent(r) == nil && debezium.SchemaChange(r) == nil {
		return nil
	}
	return r.Value.Struct().Get(debezium.FieldSource).Struct()
}

// asInsert turns a delete into an insert of its row. A transform may leave nothing of a delete, and Java's next record can be an insert.
func asInsert(r connect.Record) connect.Record {
	if event := debezium.ChangeEvent(&r); event == nil || debezium.Operation(event) != debezium.OpDelete {
		return r
	}
	r = r.Clone()
	event := r.Value.Struct()
	before, after := event.Schema.FieldIndex(debezium.FieldBefore), event.Schema.FieldIndex(debezium.FieldAfter)
	event.Values[before], event.Values[after] = connect.Value{}, event.Values[before]
	event.Values[event.Schema.FieldIndex(debezium.FieldOperation)] = connect.String(debezium.OpCreate)
	return r
}

var nullDefault = connect.JavaDifference{
	ID: "null-default", Java: "writes the column's default in place of NULL",
	Apply: func(r connect.Record) (connect.Record, bool) {
		return debezium.MapColumns(r, func(schema *connect.Schema, v connect.Value) connect.Value {
			if v.IsNull() {
				return schema.Default
			}
			return v
		})
	},
}

// replacesNulls reports whether Java writes defaults in place of NULLs, because a converter or transform has not been told otherwise.
func replacesNulls(c *spec.Connector) bool {
	const key, avroKey = "replace.null.with.default", "ignore.default.for.nullables"
	if settings := c.Value.Props(); settings.Get(key)+settings.Get(avroKey) == "" {
		return true
	}
	return slices.ContainsFunc(c.Chain, func(step spec.Step) bool {
		return step.Transform.Props().Get(key) == "" && slices.Contains(connect.Names(step.Transform.New()), key)
	})
}
