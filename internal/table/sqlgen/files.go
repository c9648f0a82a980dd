package sqlgen

import (
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/internal/table"
)

// filesTable is the SQL table that reads the files as they are. It has a field for every name that any version has had.
type filesTable struct {
	Options
	fields      []*fileField
	byLowerName map[string]*fileField
	partitions  []partitionColumn
}

// fileField stands for the fields whose names differ only in letter case.
type fileField struct {
	name      string
	spellings []string
	storedType
}

// storedType is the type in which a table holds a value, before a view converts it.
type storedType struct {
	table.Encoding
	// hasBooleans means that some of the values are true and false.
	hasBooleans bool
}

var text = storedType{Encoding: table.Encoding{Kind: table.Text}}

// widen holds booleans beside other values as text, since Hive's reader takes the number 1 for false, and true for NULL.
func (t storedType) widen(other table.Encoding) storedType {
	wide := storedType{Encoding: t.Widen(other), hasBooleans: t.hasBooleans || other.Kind == table.Boolean}
	if wide.hasBooleans && wide.Kind != table.Boolean && !wide.Kind.IsNested() {
		wide.Kind = table.Text
	}
	return wide
}

// partitionColumn is one level of the directories below the table's.
type partitionColumn struct {
	name string
	// prefix comes before the value in a directory's name, such as "dt=". It may be empty.
	prefix string
	// variable is the name under which the merge job is given a value.
	variable string
}

func newFilesTable(t *table.Table, options Options, notes *Script) *filesTable {
	files := &filesTable{Options: options, byLowerName: map[string]*fileField{}}
	for _, s := range t.Shards {
		for _, v := range s.Versions {
			for _, f := range v.Fields {
				files.addField(f)
			}
		}
	}
	files.dropUnreadableFields(notes)
	for directory := range strings.SplitSeq(t.PartitionPath, "/") {
		files.addPartition(directory)
	}
	return files
}

// field returns nil if the table has no field of this name.
func (t *filesTable) field(name string) *fileField { return t.byLowerName[strings.ToLower(name)] }

func (t *filesTable) addField(f *table.Field) {
	stored := t.field(f.Name)
	if stored == nil {
		stored = &fileField{name: f.Name}
		t.byLowerName[strings.ToLower(f.Name)] = stored
		t.fields = append(t.fields, stored)
	}
	stored.storedType = stored.widen(f.Encoding)
	if !slices.Contains(stored.spellings, f.Name) {
		stored.spellings = append(stored.spellings, f.Name)
	}
}

func (t *filesTable) dropUnreadableFields(notes *Script) {
	t.fields = slices.DeleteFunc(t.fields, func(f *fileField) bool {
		switch {
		case !t.Dialect.canName(f.name):
			notes.note("the field %q is left out, since Hive cannot have its name; set field.name.adjustment.mode=avro on the source", f.name)
		case t.Dialect.typeOf(f.Encoding) == "":
			notes.note("the field %q is left out, since no one type reads all its values", f.name)
		default:
			return false
		}
		delete(t.byLowerName, strings.ToLower(f.name))
		return true
	})
}

// addPartition takes an example of the next level's directories, such as dt=2026-03-01.
func (t *filesTable) addPartition(directory string) {
	p := partitionColumn{variable: "level" + strconv.Itoa(len(t.partitions)+1)}
	if name, _, found := strings.Cut(directory, "="); found {
		p.prefix, p.variable = name+"=", PlainName(name)
	}
	p.name = p.variable
	for t.field(p.name) != nil || slices.ContainsFunc(t.partitions, func(other partitionColumn) bool { return other.name == p.name }) {
		p.name += "_dir"
	}
	t.partitions = append(t.partitions, p)
}
