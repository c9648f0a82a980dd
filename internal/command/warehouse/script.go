package warehouse

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// script gathers the statements for one table.
type script struct {
	dialect
	*table
	options *HiveOptions
	// location is the table's directory, and extension that of its objects before compression.
	location, extension string
	listPaths           func() ([]string, error)

	stored []*storedField
	// storedByName has them in lower case.
	storedByName map[string]*storedField
	levels       []level
	// shown are the columns that the engine can have.
	shown []*column

	statements, notes []string
	noted             map[string]bool
}

// storedField is a name that any version's rows have had, in any letter case.
type storedField struct {
	name      string
	spellings []string
	encoding
}

// level is one level of directories below a table's.
type level struct {
	// prefix comes before the value, as dt= does.
	prefix           string
	column, variable string
}

var notInNames = regexp.MustCompile(`[^a-z0-9_]`)

func plainName(name string) string { return notInNames.ReplaceAllString(strings.ToLower(name), "_") }

func (s *script) name(identifier string) string { return s.dialect.name(identifier) }

func (s *script) named(suffix string) string { return s.name(plainName(s.table.name) + "_" + suffix) }

func (s *script) add(format string, args ...any) {
	s.statements = append(s.statements, fmt.Sprintf(format, args...))
}

func (s *script) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !s.noted[note] {
		s.notes, s.noted[note] = append(s.notes, note), true
	}
}

func (s *script) storedAs(name string) *storedField { return s.storedByName[strings.ToLower(name)] }

// prepare finds the fields, the levels and the columns.
func (s *script) prepare() error {
	s.noted, s.storedByName = map[string]bool{}, map[string]*storedField{}
	s.findStored()
	for i, directory := range strings.Split(s.path, "/") {
		l := level{variable: "level" + strconv.Itoa(i+1)}
		if name, _, named := strings.Cut(directory, "="); named {
			l.prefix, l.variable = name+"=", plainName(name)
		}
		taken := func(other level) bool { return other.column == l.column }
		for l.column = l.variable; s.storedAs(l.column) != nil || slices.ContainsFunc(s.levels, taken); {
			l.column += "_dir"
		}
		s.levels = append(s.levels, l)
	}
	for _, c := range s.columns {
		switch {
		case s.storedAs(c.name) != nil && s.typeOf(c.encoding) != "":
			s.shown = append(s.shown, c)
			s.review(c)
		case c.isKey:
			return fmt.Errorf("Hive cannot have the key's column %q; rename it, or set field.name.adjustment.mode=avro on the source", c.name)
		}
	}
	return nil
}

func (s *script) findStored() {
	for _, sh := range s.shards {
		for _, v := range sh.versions {
			for _, f := range v.fields {
				held := s.storedAs(f.name)
				if held == nil {
					held = &storedField{name: f.name}
					s.stored, s.storedByName[strings.ToLower(f.name)] = append(s.stored, held), held
				}
				held.encoding = held.store(f.encoding)
				if !slices.Contains(held.spellings, f.name) {
					held.spellings = append(held.spellings, f.name)
				}
			}
		}
	}
	s.stored = slices.DeleteFunc(s.stored, func(f *storedField) bool {
		switch {
		case !s.canName(f.name):
			s.note("the field %q is left out, since Hive cannot have its name; set field.name.adjustment.mode=avro on the source", f.name)
		case s.typeOf(f.encoding) == "":
			s.note("the field %q is left out, since no one type reads all its values", f.name)
		default:
			return false
		}
		delete(s.storedByName, strings.ToLower(f.name))
		return true
	})
}

// doubleDigits survive a double, through which DuckDB reads a JSON number that has a fraction.
const doubleDigits = 15

// review notes what a column cannot show.
func (s *script) review(c *column) {
	switch c.form {
	case base64Decimal:
		s.note("%s holds decimals in base64; set decimal.handling.mode=string on the source", c.name)
	case mixed:
		s.note("the type of %s has changed, and older rows keep their encoding; millrace verify --repair lands them again", c.name)
	}
	for _, sh := range s.shards {
		if f := c.in(sh, sh.today()); s.dialect == (duckDB{}) && f != nil && !f.quoted && f.kind != double && f.column != nil &&
			f.column.Scale > 0 && f.column.Precision > doubleDigits {
			s.note("DuckDB keeps only %d digits of %s; set decimal.handling.mode=string on the source", doubleDigits, c.name)
		}
		if f := sh.first(c.ids[sh.identity]); f != nil && f.column != nil && f.column.FillUnknown && c.in(sh, sh.versions[0]) == nil {
			s.note("rows from before %s was added show NULL for it; millrace verify --repair lands them again", c.name)
		}
	}
}

func (s *script) columnList() string {
	names := make([]string, len(s.shown))
	for i, c := range s.shown {
		names[i] = s.name(c.name)
	}
	return strings.Join(names, ", ")
}

// tables makes the table over the files, and the views.
func (s *script) tables() error {
	if err := s.files(s); err != nil {
		return err
	}
	var values []string
	for _, c := range s.shown {
		value, err := s.valueOf(c)
		if err != nil {
			return err
		}
		values = append(values, s.aliased(value, c))
	}
	for _, l := range s.levels {
		values = append(values, s.name(l.column))
	}
	s.add("CREATE OR REPLACE VIEW %s AS\nSELECT\n  %s\nFROM %s", s.named("changes"), strings.Join(values, ",\n  "), s.named("files"))
	if err := s.checkLatest(); err != nil {
		s.note("there is no view of the latest rows, since %v", err)
		return nil
	}
	if s.order == "" {
		s.note("without source.order, rows are ranked by their position, which is wrong after a failover and within a compressed transaction")
	}
	s.add("CREATE OR REPLACE VIEW %s AS\n%s AND coalesce(CAST(%s AS %s), '') <> %s", s.named("latest"), s.newest(s.named("changes")),
		s.name(s.deleted), s.typeOf(encoding{kind: text}), s.literal(s.deletedText))
	return nil
}

func (s *script) aliased(value string, c *column) string {
	if value == s.name(c.name) {
		return value
	}
	return value + " AS " + s.name(c.name)
}

// newest selects the highest-ranking row of each key and shard. tieBreakers come last in the order.
func (s *script) newest(from string, tieBreakers ...string) string {
	var groups, ranks []string
	for _, c := range s.shown {
		if c.isKey || slices.Contains(s.identity[:], c.name) {
			groups = append(groups, s.name(c.name))
		}
	}
	for _, name := range append(s.ranks(), tieBreakers...) {
		if name == s.file { // binlog.1000000 follows binlog.999999
			ranks = append(ranks, "length("+s.name(name)+") DESC NULLS LAST")
		}
		ranks = append(ranks, s.name(name)+" DESC NULLS LAST")
	}
	return fmt.Sprintf("SELECT %s\nFROM (\n  SELECT *, row_number() OVER (\n    PARTITION BY %s\n    ORDER BY %s\n  ) AS millrace_rank\n  FROM %s\n) ranked\nWHERE millrace_rank = 1",
		s.columnList(), strings.Join(groups, ", "), strings.Join(ranks, ", "), from)
}
