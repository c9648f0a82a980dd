package smttest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/jsoncodec"
	"github.com/millrace-cdc/millrace/internal/codec/valuetext"
	"github.com/millrace-cdc/millrace/internal/testkit/javatest"
)

// Describer writes records as Oracle.java does.
type Describer struct {
	schemas []string
	// Ordered keeps the order of maps, which are otherwise sorted by key.
	Ordered bool
}

// Record describes r. A schema that was described before is given by its number.
func (d *Describer) Record(r connect.Record) string {
	text, known, encoder := r.Topic, len(d.schemas), jsoncodec.NewEncoder(jsoncodec.Options{})
	if r.Partition != connect.NoPartition {
		text += fmt.Sprint(" partition=", r.Partition)
	}
	if r.Timestamp != connect.NoTimestamp {
		text += fmt.Sprint(" timestamp=", r.Timestamp)
	}
	parts := []connect.Header{{Key: "key", Schema: r.KeySchema, Value: r.Key}, {Key: "value", Schema: r.ValueSchema, Value: r.Value}}
	for _, part := range append(parts, r.Headers...) {
		if !d.Ordered {
			part.Value = sorted(part.Value)
		}
		json, err := encoder.AppendEnvelope(nil, part.Schema, part.Value)
		if err != nil {
			d.schemas = d.schemas[:known]
			return javatest.Failed
		}
		text += " " + part.Key + "=" + d.shorten(string(json))
	}
	return text
}

func (d *Describer) shorten(json string) string {
	if json == `{"schema":null,"payload":null}` {
		return "NULL"
	}
	block, payload, _ := strings.Cut(json, `,"payload":`)
	if seen := slices.Index(d.schemas, block); seen >= 0 {
		return fmt.Sprintf(`{#%d,"payload":%s`, seen, payload)
	}
	d.schemas = append(d.schemas, block)
	return json
}

// sorted orders every map by key, since we keep the order that Java's HashMap loses.
func sorted(v connect.Value) connect.Value {
	each := func(values []connect.Value) (out []connect.Value) {
		for _, v := range values {
			out = append(out, sorted(v))
		}
		return out
	}
	switch v.Type() {
	case connect.TypeStruct:
		return (&connect.Struct{Schema: v.Struct().Schema, Values: each(v.Struct().Values)}).Value()
	case connect.TypeArray:
		return connect.Array(each(v.Elements()))
	case connect.TypeMap:
		return connect.Map(slices.Concat(slices.SortedFunc(slices.Chunk(each(v.Elements()), 2), func(a, b []connect.Value) int {
			return slices.Compare(valuetext.AppendJava(nil, nil, a[0]), valuetext.AppendJava(nil, nil, b[0]))
		})...))
	}
	return v
}
