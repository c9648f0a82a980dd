package sqlgen

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/internal/table"
)

// lineColumn is the only column of a table that reads JSON files line by line.
const lineColumn = "millrace_line"

// filesTable describes a table's files. It has a field for every name that any version has had.
type filesTable struct {
	location    directory
	format      table.Format
	fields      []*fileField
	byLowerName map[string]*fileField
	// record is the type of a whole record of Parquet or Avro.
	record *fileType
}

// directory says where files are.
type directory struct {
	// url ends in a slash.
	url, extension string
	partitions     []partitionColumn
}

// fileField stands for the fields whose names differ only in letter case.
type fileField struct {
	name string
	// spellings are the names in the files.
	spellings []string
	// Encoding holds the values of JSON files.
	table.Encoding
	hasBooleans bool
	// hasLongFractions means that some values may be JSON numbers that a double would round.
	hasLongFractions bool
	// isMetadata means that the field is no member of an envelope's row.
	isMetadata bool
	// stored is the field's type in Parquet or Avro files.
	stored *fileType
	// isUnscaled means that the field holds Avro decimals of several scales. Spark would give them all the
	// table's scale, so they are read as bytes, and a row's position tells its scale.
	isUnscaled bool
}

func (f *fileField) isAside() bool { return f.name != f.spellings[0] }

// partitionColumn is one level of the directories below the table's.
type partitionColumn struct {
	name string
	// prefix comes before the value in a directory's name, such as "dt=". It may be empty.
	prefix string
	// variable is the name under which the merge job is given a value. Unlike name, it does not depend on the columns.
	variable string
	// hasText means that the values may have any character: they are a field's, or the example is no number or date.
	hasText bool
}

func (p partitionColumn) nameInFiles() string { return p.name }
func (p partitionColumn) nameInLines() string { return p.variable }

func newFilesTable(t *table.Table, options Options) *filesTable {
	files := &filesTable{
		location: directory{url: options.Location, extension: options.Extension},
		format:   table.FormatOf(options.Extension), byLowerName: map[string]*fileField{},
	}
	for _, s := range t.Shards {
		for _, v := range s.Versions {
			for _, f := range v.Fields {
				files.addField(f, t.Shape)
			}
		}
	}
	for _, f := range files.fields {
		f.isUnscaled = f.isUnscaled && f.stored.kind == fileDecimal
		if f.isUnscaled {
			f.stored = &fileType{kind: fileBytes, varies: true}
		}
	}
	for level := range strings.SplitSeq(t.PartitionPath, "/") {
		files.addPartition(level)
	}
	return files
}

// field returns nil if the table has no field of this name.
func (t *filesTable) field(name string) *fileField { return t.byLowerName[strings.ToLower(name)] }

// doubleDigits is how many digits survive a double, through which the engines read a JSON number that has a fraction.
const doubleDigits = 15

func (t *filesTable) addField(f *table.Field, shape table.Shape) {
	landed := t.field(f.RowName)
	if landed == nil {
		landed = &fileField{name: f.RowName, isMetadata: shape.IsEnvelope() && f.Column == nil}
		t.byLowerName[strings.ToLower(f.RowName)] = landed
		t.fields = append(t.fields, landed)
	}
	landed.Encoding, landed.hasBooleans = landed.Widen(f.Encoding), landed.hasBooleans || f.Kind == table.Boolean
	if landed.hasBooleans && landed.Kind != table.Boolean && !landed.Kind.IsNested() {
		landed.Kind = table.Text // Hive's reader takes the number 1 for false, and true for NULL.
	}
	landed.hasLongFractions = landed.hasLongFractions || f.Type.Scale > 0 && f.Type.Precision > doubleDigits
	if t.format != table.JSON {
		stored := fileTypeOf(f.Schema)
		if t.format == table.Avro && stored.kind == fileDate { // Avro's readers give the count, which needs no calendar.
			stored.kind = fileInt
		}
		if t.format == table.Avro && landed.stored != nil && landed.stored.scale != stored.scale {
			landed.isUnscaled = true
		}
		landed.stored = landed.stored.widen(stored)
	}
	if !slices.Contains(landed.spellings, f.Name) {
		landed.spellings = append(landed.spellings, f.Name)
	}
}

func (t *filesTable) dropFields(isUnreadable func(*fileField) bool) {
	t.fields = slices.DeleteFunc(t.fields, func(f *fileField) bool {
		drop := isUnreadable(f)
		if drop {
			delete(t.byLowerName, strings.ToLower(f.name))
		}
		return drop
	})
}

// addPartition takes an example of the next level's directories, such as dt=2026-03-01.
func (t *filesTable) addPartition(level string) {
	levels := t.location.partitions
	p := partitionColumn{variable: "level" + strconv.Itoa(len(levels)+1)}
	name, value, found := strings.Cut(level, "=")
	if found {
		p.prefix, p.variable = name+"=", PlainName(name)
		p.hasText = value == "" || strings.Trim(value, "0123456789-") != "" || t.field(name) != nil
	}
	for slices.ContainsFunc(levels, func(other partitionColumn) bool { return other.variable == p.variable }) {
		p.variable += "_dir"
	}
	p.name = p.variable
	for t.field(p.name) != nil || slices.ContainsFunc(levels, func(other partitionColumn) bool { return other.name == p.name }) {
		p.name += "_dir"
	}
	t.location.partitions = append(t.location.partitions, p)
}

// defaultPartition is Hive's value for a directory of empty or NULL values.
const defaultPartition = "__HIVE_DEFAULT_PARTITION__"

// partitionValues returns false for a path that is no partition of the table.
func (l directory) partitionValues(path string) (values []string, ok bool) {
	values = strings.Split(strings.Trim(path, "/"), "/")
	if len(values) != len(l.partitions) {
		return nil, false
	}
	for i, p := range l.partitions {
		value, hasPrefix := strings.CutPrefix(values[i], p.prefix)
		if !hasPrefix || values[i] == "" {
			return nil, false
		}
		values[i] = cmp.Or(value, defaultPartition) // A metastore takes no empty value.
		decoded, err := url.PathUnescape(values[i])
		if err == nil {
			values[i] = decoded
		}
	}
	return values, true
}
