package connect

// FieldMover is a transform that renames fields, or moves them within a record. It lets millrace hive and
// millrace verify follow a column from the source to the files. Any other transform is taken to
// leave each field where it is.
type FieldMover interface {
	// MoveField returns the places that Apply would fill from the field at from in r. It returns from itself
	// for a field that stays, and nothing for one that is removed. It must not change r.
	MoveField(r *Record, from FieldPath) []FieldPath
}

// FieldPath is the place of a field in a record.
type FieldPath struct {
	Part RecordPart
	// Names lead from the part down to the field, such as "source" and "pos". For a header it is the header's key.
	Names []string
}

// RecordPart is the key, the value or the headers of a record.
type RecordPart uint8

// The parts of a record.
const (
	InKey RecordPart = iota
	InValue
	InHeaders
)
