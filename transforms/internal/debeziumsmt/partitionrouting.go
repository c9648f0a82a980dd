package debeziumsmt

import (
	"fmt"
	"math"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/connectdata"
	"github.com/millrace-cdc/millrace/internal/codec/valuetext"
	"github.com/millrace-cdc/millrace/internal/debezium"
	"github.com/millrace-cdc/millrace/internal/java/javafmt"
	"github.com/millrace-cdc/millrace/transforms/internal/smt"
)

// partitionRouting is Debezium's PartitionRouting.
type partitionRouting struct {
	smt.Stateless
	paths      [][]string
	partitions int
	function   string
	text       []byte
}

func (t *partitionRouting) Define(d *connect.ConfigDef) {
	var fields []string
	smt.RequiredList(d, &fields, "partition.payload.fields",
		"The event's fields to hash, such as source.table. The prefix change, as in change.id, stands for before in a delete, and for after in any other event.")
	d.Int(&t.partitions, "partition.topic.num", "The number of partitions.").Required().Min(1)
	d.String(&t.function, "partition.hash.function", "java or murmur. Anything else counts as java.").Default("java")
	d.Rule(func() {
		t.function = strings.ToLower(t.function)
		for _, field := range fields {
			t.paths = append(t.paths, smt.SplitTrimmed(field, "."))
		}
	})
}

func (t *partitionRouting) UseEnv(env *connect.TaskEnv) {
	if t.function != "java" && t.function != "murmur" {
		env.WarnOnce(fmt.Sprintf("PartitionRouting takes partition.hash.function=%s for java; the only other function is murmur", t.function))
	}
}

func (t *partitionRouting) Apply(_ *connect.Arena, r *connect.Record) (bool, error) {
	event := debezium.ChangeEvent(r)
	if event == nil {
		return true, nil
	}
	changed := debezium.FieldAfter
	switch debezium.Operation(event) {
	case debezium.OpTruncate, debezium.OpMessage:
		return true, nil
	case debezium.OpDelete:
		changed = debezium.FieldBefore
	}
	var sum uint32
	var found bool
	for _, path := range t.paths {
		schema, v := lookUpPath(event, path, changed)
		if v.IsNull() {
			continue
		}
		hash, err := t.hash(schema, v)
		if err != nil {
			return false, connectdata.InField(strings.Join(path, "."), err)
		}
		sum += hash
		found = true
	}
	if found {
		r.Partition = int32(sum & math.MaxInt32 % math.MaxInt32 % uint32(t.partitions))
	}
	return true, nil
}

// lookUpPath returns the field at a path, or null if there is none. The name "change" in a path stands for changed.
func lookUpPath(s *connect.Struct, path []string, changed string) (*connect.Schema, connect.Value) {
	last := len(path) - 1
	for _, name := range path[:last] {
		if name == "change" {
			name = changed
		}
		s = smt.StructOrNil(s.Get(name))
		if s == nil {
			return nil, connect.Value{}
		}
	}
	index := s.Schema.FieldIndex(path[last])
	if index == smt.Absent {
		return nil, connect.Value{}
	}
	// A null is hashed as its default, so that its row keeps the partition that Debezium gives it. The value stays null.
	return s.Schema.Fields[index].Schema, smt.ValueOrDefault(s, index)
}

func (t *partitionRouting) hash(schema *connect.Schema, v connect.Value) (uint32, error) {
	hash, err := hashCode(schema, v)
	switch {
	case t.function != "murmur" || err != nil:
		return hash, err
	case v.Type() == connect.TypeString:
		t.text = append(t.text[:0], v.Text()...)
	case v.Type() == connect.TypeBytes && schema.Name == debezium.Bits: // Debezium hashes a byte[] by its bytes, and only Bits is one.
		t.text = append(t.text[:0], v.Bytes()...)
	default:
		t.text = append(t.text[:0], byte(hash), byte(hash>>8), byte(hash>>16), byte(hash>>24))
	}
	return debeziumMurmur(t.text), nil
}

// hashCode returns the hash code that the value has in Java.
func hashCode(schema *connect.Schema, v connect.Value) (uint32, error) {
	if instant, ok := valuetext.Instant(schema, v); ok {
		return javafmt.LongHash(uint64(instant)), nil
	}
	switch v.Type() {
	case connect.TypeNull:
		return 0, nil
	case connect.TypeInt8, connect.TypeInt16, connect.TypeInt32:
		return uint32(v.Int()), nil
	case connect.TypeInt64:
		return javafmt.LongHash(uint64(v.Int())), nil
	case connect.TypeUint64: // Debezium hashes the same 64 bits
		return javafmt.LongHash(v.Uint()), nil
	case connect.TypeFloat32:
		return math.Float32bits(float32(v.Float())), nil
	case connect.TypeFloat64:
		return javafmt.LongHash(math.Float64bits(v.Float())), nil
	case connect.TypeBoolean:
		if v.Bool() {
			return 1231, nil
		}
		return 1237, nil
	case connect.TypeString:
		return javafmt.StringHash(v.Text()), nil
	case connect.TypeBytes:
		if scale, ok := schema.DecimalScale(); ok {
			return javafmt.DecimalHash(v.Bytes(), scale), nil
		}
		return javafmt.ByteBufferHash(v.Bytes()), nil
	case connect.TypeArray:
		return listHash(schema.Values, v.Elements())
	}
	return 0, fmt.Errorf("%s has no stable hash; list its fields in partition.payload.fields", v.Type())
}

func listHash(schema *connect.Schema, elements []connect.Value) (uint32, error) {
	hash := uint32(1)
	for _, element := range elements {
		next, err := hashCode(schema, element)
		if err != nil {
			return 0, err
		}
		hash = 31*hash + next
	}
	return hash, nil
}
