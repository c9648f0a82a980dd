package datafile

import (
	"fmt"
	"path"
	"strings"

	iceberggo "github.com/apache/iceberg-go"
)

// Partitioner finds the partition of a row. It never changes.
type Partitioner struct{ fields []partitionField }

type partitionField struct {
	spec iceberggo.PartitionField
	// source is nil if the field is always null.
	source, result *Field
	path           []int
	// divisor is set for an hour or a day of a timestamp, which need no call of iceberg-go.
	divisor int64
}

// Partition describes the partition of a file.
type Partition struct {
	// Values are by partition field id, as iceberg-go's manifests take them.
	Values map[int]any
	// Path is the partition's directories, such as day=2026-01-31/region=eu. It is empty if the table has no partitions.
	Path string
}

// NewPartitioner takes a table's partition spec, and the schema of the rows.
func NewPartitioner(spec iceberggo.PartitionSpec, schema *Schema) (*Partitioner, error) {
	var p Partitioner
	for _, described := range spec.Fields() {
		f := partitionField{spec: described}
		if _, void := described.Transform.(iceberggo.VoidTransform); !void {
			err := f.bind(schema)
			if err != nil {
				return nil, err
			}
		}
		p.fields = append(p.fields, f)
	}
	return &p, nil
}

func (f *partitionField) bind(schema *Schema) (err error) {
	transform := f.spec.Transform
	f.source, f.path = schema.Find(f.spec.SourceID())
	_, unknown := transform.(iceberggo.UnknownTransform)
	if f.source == nil || unknown || len(f.spec.SourceIDs) != 1 || !transform.CanTransform(f.source.Type) {
		return fmt.Errorf("the partition field %s, with the transform %s, cannot be computed; remove it from the table's partition spec", f.spec.Name, transform)
	}
	if f.source.Kind.IsTimestamp() {
		switch transform.(type) {
		case iceberggo.DayTransform:
			f.divisor = unitsPerDay(f.source.Kind)
		case iceberggo.HourTransform:
			f.divisor = unitsPerDay(f.source.Kind) / 24
		}
	}
	f.result, err = newField(iceberggo.NestedField{Type: transform.ResultType(f.source.Type)}, f.spec.Name)
	return err
}

// AppendKey adds the row's partition values to dst. Two rows are in one partition if their keys are equal.
func (p *Partitioner) AppendKey(dst, row Row) (_ Row, err error) {
	for i := range p.fields {
		dst, err = p.fields[i].append(dst, row)
		if err != nil {
			return dst, err
		}
	}
	return dst, nil
}

func (f *partitionField) append(dst, row Row) (Row, error) {
	if f.source == nil {
		return dst.AppendNull(), nil
	}
	cell := row.At(f.path)
	if _, identity := f.spec.Transform.(iceberggo.IdentityTransform); identity || cell == nil {
		return dst.AppendCell(cell), nil
	}
	if f.divisor != 0 {
		n := cell.Int()
		return dst.AppendInt(int64(int32(n/f.divisor + (n%f.divisor)>>63))), nil // rounds down
	}
	literal, err := f.source.Literal(cell)
	if err != nil {
		return dst, err
	}
	result := f.spec.Transform.Apply(iceberggo.Optional[iceberggo.Literal]{Val: literal, Valid: true})
	if !result.Valid {
		return dst, fmt.Errorf("the transform %s gives no value for column %s", f.spec.Transform, f.source.Path)
	}
	if n, ok := result.Val.(iceberggo.Int32Literal); ok {
		return dst.AppendInt(int64(n)), nil
	}
	cell, err = f.result.CellOf(result.Val)
	return dst.AppendCell(cell), err
}

// maxPathText keeps a long value from making an object's key too long. Readers take values from manifests, not from paths.
const maxPathText = 64

// Describe takes a key from [Partitioner.AppendKey].
func (p *Partitioner) Describe(key Row) (Partition, error) {
	partition := Partition{Values: make(map[int]any, len(p.fields))}
	for i, f := range p.fields {
		var value any
		text := "null"
		if cell := key.Cell(i); cell != nil {
			literal, err := f.result.Literal(append(Cell{}, cell...))
			if err != nil {
				return Partition{}, err
			}
			value = literal.Any()
			text = f.spec.Transform.ToHumanStrType(f.result.Type, value)
		}
		partition.Values[f.spec.FieldID] = value
		partition.Path = path.Join(partition.Path, pathText(f.spec.Name)+"="+pathText(text))
	}
	return partition, nil
}

// pathText has no percent sign, which some engines would decode in a file's location and others would not.
func pathText(text string) string {
	text = strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '-' || r == '.' {
			return r
		}
		return '_'
	}, text)
	return text[:min(len(text), maxPathText)]
}
