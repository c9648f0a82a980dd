package sqlgen

import (
	"fmt"
	"regexp"
	"strings"
)

// steps builds a query in which values have names, so that an expression is written and computed once however often
// it is used. The engines share no syntax for that but subqueries. All names are generated, so none is a column's.
//
// The planners of Hive and Spark write a value out at each use when they look at a filter. So the uses along a chain
// of values multiply, and an expression should use its inputs few times.
type steps struct {
	// query is the subquery so far, without the values in layers.
	query string
	// layers holds named values. Each uses only those of earlier layers.
	layers []layer
	// layerOf has the layer of each name in layers.
	layerOf map[string]int
	names   map[string]string
	count   int
}

// layer is one subquery.
type layer struct {
	// values each have their name after them.
	values []string
	// pinned are the expressions that have pinnedNames.
	pinned, pinnedNames []string
}

func newSteps() *steps { return &steps{layerOf: map[string]int{}, names: map[string]string{}} }

var (
	valueName   = regexp.MustCompile(`\bv[0-9]+\b`)
	isValueName = regexp.MustCompile(`^v[0-9]+$`)
)

func (s *steps) newName() string {
	s.count++
	return fmt.Sprint("v", s.count)
}

// start selects the first values, and returns their names.
func (s *steps) start(from string, values ...string) (names []string) {
	list := make([]string, len(values))
	for i, value := range values {
		names = append(names, s.newName())
		list[i] = value + " AS " + names[i]
	}
	s.query = "SELECT " + strings.Join(list, ", ") + "\nFROM " + from
	return names
}

// let returns a name for an expression. The engine may compute it for any row, so it must not fail for any.
func (s *steps) let(expression string) string {
	if isValueName.MatchString(expression) {
		return expression
	}
	if name, found := s.names[expression]; found {
		return name
	}
	name, l := s.place(expression)
	s.names[expression] = name
	l.values = append(l.values, expression+" AS "+name)
	return name
}

// pin returns a name that no planner writes out, since it is the result of a table function of Hive and Spark.
// They compute it even for a query that does not use it.
func (s *steps) pin(expression string) string {
	name, l := s.place(expression)
	l.pinned, l.pinnedNames = append(l.pinned, expression), append(l.pinnedNames, name)
	return name
}

// place returns a new name in the first layer that can compute an expression.
func (s *steps) place(expression string) (string, *layer) {
	at := 0
	for _, used := range valueName.FindAllString(expression, -1) {
		if below, found := s.layerOf[used]; found {
			at = max(at, below+1)
		}
	}
	if at == len(s.layers) {
		s.layers = append(s.layers, layer{})
	}
	name := s.newName()
	s.layerOf[name] = at
	return name, &s.layers[at]
}

// from returns what follows FROM in a query that uses the values so far.
func (s *steps) from() string {
	for _, l := range s.layers {
		s.query = "SELECT " + strings.Join(append([]string{"*"}, l.values...), ",\n  ") + "\nFROM (\n" + s.query + "\n) t"
		if len(l.pinned) > 0 {
			s.query += "\nLATERAL VIEW stack(1, " + strings.Join(l.pinned, ", ") + ") j AS " + strings.Join(l.pinnedNames, ", ")
		}
	}
	s.layers, s.layerOf = nil, map[string]int{}
	return "(\n" + s.query + "\n) t"
}

// extend adds a clause, such as WHERE or a join, that may use the values so far.
func (s *steps) extend(clause string) { s.query = "SELECT * FROM " + s.from() + "\n" + clause }

// selection returns the whole query.
func (s *steps) selection(values []string) string {
	return "SELECT\n  " + strings.Join(values, ",\n  ") + "\nFROM " + s.from()
}
